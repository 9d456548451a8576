#pragma once

#include <cstdint>

namespace uet {

/// Whether [offset, offset + length) lies within `size` bytes, without overflow.
constexpr bool lies_within(std::uint64_t offset, std::uint64_t length, std::uint64_t size) {
  return offset <= size && length <= size - offset;
}

}  // namespace uet
