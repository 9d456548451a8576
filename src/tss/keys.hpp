#pragma once

#include <array>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

namespace uet::tss {

/// 256 bits that are wiped when they go.
struct secret {
  secret() = default;
  secret(const secret&) = default;
  secret& operator=(const secret&) = default;
  ~secret() { explicit_bzero(bytes.data(), bytes.size()); }

  std::array<std::byte, 32> bytes{};
};

/// The keys that a cluster shares, the preferred one first.
using shared_keys = std::vector<secret>;

/// Each key costs a little for every stranger that knocks.
inline constexpr std::size_t max_shared_keys = 4;

/// Reads the text of a key file. Throws std::invalid_argument, saying what is wrong but quoting nothing.
shared_keys parse_keys(std::string_view text);
/// One line of a key file.
std::string format_key(const secret& key);

}  // namespace uet::tss
