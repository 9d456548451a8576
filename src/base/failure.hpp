#pragma once

#include <string>
#include <string_view>
#include <uet/error.hpp>

namespace uet {

/// A code for `cause`, saying that nothing arrived.
std::error_code failure(errc cause) noexcept;
/// The same, with particulars that its `message()` will show.
[[gnu::cold, gnu::noinline]] std::error_code failure(errc cause, const std::string& particulars);
/// Marks a code so that `may_have_arrived` is true, unless its cause rules that out.
std::error_code perhaps_arrived(std::error_code code) noexcept;
/// `reason`, for an operation of which nothing was sent. The host's own code for cancellation cannot say that.
std::error_code unsent(std::error_code reason);
[[gnu::cold, gnu::noinline]] std::error_code too_large_error(std::size_t size);

/// Quotes text from a user or a peer, with control characters escaped.
std::string quoted(std::string_view text);

}  // namespace uet
