#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

namespace uet {

/// Returns the byte after the copy. For data, since g++ 12 makes a slow loop of `std::ranges::copy` from a span.
inline std::byte* copy_bytes(std::span<const std::byte> from, std::byte* to) {
  return std::copy_n(from.data(), from.size(), to);
}

}  // namespace uet
