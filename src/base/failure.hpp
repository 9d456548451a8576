#pragma once

#include <string>
#include <string_view>
#include <uet/error.hpp>

namespace uet {

/// A code for `cause`, saying that nothing arrived.
std::error_code failure(errc cause) noexcept;
/// The same, with particulars that its `message()` will show.
std::error_code failure(errc cause, const std::string& particulars);
/// Marks a code so that `may_have_arrived` is true, unless its cause rules that out.
std::error_code perhaps_arrived(std::error_code code) noexcept;

/// Quotes text from a user or a peer, with control characters escaped.
std::string quoted(std::string_view text);

}  // namespace uet
