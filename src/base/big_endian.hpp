#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace uet {

// Numbers of up to 8 bytes.
inline std::uint64_t load_big_endian(std::span<const std::byte> bytes) {
  std::uint64_t value = 0;
  for (const std::byte each : bytes) value = value << 8 | std::to_integer<std::uint64_t>(each);
  return value;
}

inline void store_big_endian(std::uint64_t value, std::span<std::byte> bytes) {
  for (auto each = bytes.rbegin(); each != bytes.rend(); ++each, value >>= 8) *each = static_cast<std::byte>(value);
}

}  // namespace uet
