#pragma once

#include <cstdint>

// How UET's address fields are put to use beyond what the standard says.
namespace uet::ses {

/// Resource indices from here up are the library's own.
inline constexpr std::uint16_t first_reserved_index = 0xff0;
inline constexpr std::uint16_t channel_index = 0xffc;
inline constexpr std::uint16_t reply_index = 0xffd;
inline constexpr std::uint16_t request_index = 0xffe;
inline constexpr std::uint16_t probe_index = 0xfff;

/// Every request's `initiator` tells which life of its sender it comes from.
constexpr std::uint32_t initiator_of(std::uint64_t incarnation) {
  return static_cast<std::uint32_t>(incarnation >> 32);
}

/// Every request's `ri_generation` tells which life of its receiver it is meant for. 0 means any.
constexpr std::uint8_t generation_of(std::uint64_t incarnation) {
  return static_cast<std::uint8_t>(1 + initiator_of(incarnation) % 255);
}

}  // namespace uet::ses
