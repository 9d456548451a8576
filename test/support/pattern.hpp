#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <vector>

namespace uet::test {

using bytes = std::vector<std::byte>;

inline constexpr std::size_t kib = 1024;
inline constexpr std::size_t mib = 1024 * kib;

inline bytes from_hex(const std::string& text) {
  bytes data;
  for (std::size_t at = 0; at < text.size(); at += 2) {
    data.push_back(static_cast<std::byte>(std::stoul(text.substr(at, 2), nullptr, 16)));
  }
  return data;
}

/// Bytes in which any change, shift or mix-up with another seed's shows.
inline bytes patterned(std::size_t size, std::uint64_t seed = 0) {
  bytes made(size + 8);
  std::byte* const out = made.data();
  for (std::size_t at = 0; at < size; at += 8) {
    const std::uint64_t word = (seed + 1) * 0x9e37'79b9'7f4a'7c15 + at * 0xbf58'476d'1ce4'e5b9;
    std::memcpy(out + at, &word, sizeof word);
  }
  made.resize(size);
  return made;
}

inline bool same(std::span<const std::byte> a, std::span<const std::byte> b) {
  return a.size() == b.size() && (a.empty() || std::memcmp(a.data(), b.data(), a.size()) == 0);
}

inline bool all_zero(std::span<const std::byte> memory) { return same(memory, bytes(memory.size())); }

}  // namespace uet::test
