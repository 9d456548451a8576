#pragma once

#include <array>
#include <optional>
#include <span>

#include "wire/packet.hpp"

// UET has no padding. Between our own kind, a packet that states the length of its data may be filled out behind it.
namespace uet::wire {

/// Any padding is the start of this. No packet begins with its first byte, so a captured batch can still be split.
inline constexpr std::array<std::byte, 1024> longest_padding{std::byte{0x80}};

/// The length of its data, if it is a packet that may be padded.
std::optional<std::size_t> unpadded_length(const packet& decoded);
/// How many bytes at the front could be padding.
std::size_t padding_run(std::span<const std::byte> bytes);
/// Takes the padding off the packet's data, and returns how much there was.
std::size_t strip_padding(packet& decoded);

}  // namespace uet::wire
