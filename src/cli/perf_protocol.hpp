#pragma once

#include <endian.h>

#include <array>
#include <cstring>
#include <span>
#include <stdexcept>
#include <uet/message.hpp>
#include <vector>

// What the two sides of `uet perf` say to each other.
namespace uet::cli {

/// A client sends `begin` and gets `ready`, whose immediate data names its channel or handler and whose bytes are the
/// descriptor of its region; after its run it sends `end` and gets `tally`.
enum tag : std::uint8_t { begin_tag = 2, ready_tag = 4, data_tag = 6, end_tag = 7, tally_tag = 8 };
/// Makes a receive for data take `end` too, in its place in the queue.
inline constexpr std::uint64_t data_or_end = data_tag ^ end_tag;

/// What the server does with the data.
enum class service : std::uint8_t { echo, sink, stream, calls, memory };

/// The start of a region is for atomics.
inline constexpr std::size_t counter_room = 64;

/// Control messages are a few 64-bit numbers.
template <std::size_t Count>
message pack(std::array<std::uint64_t, Count> numbers) {
  for (std::uint64_t& each : numbers) each = htobe64(each);
  return message{numbers};
}

template <std::size_t Count>
std::array<std::uint64_t, Count> unpack(const message& packed) {
  std::array<std::uint64_t, Count> numbers{};
  if (packed.size() != sizeof numbers) throw std::runtime_error{"the other side is not this version of `uet perf`"};
  std::memcpy(numbers.data(), packed.data(), sizeof numbers);
  for (std::uint64_t& each : numbers) each = be64toh(each);
  return numbers;
}

/// The bytes of message `number` under --verify. Each word depends on the message and on its place.
class pattern {
 public:
  static void fill(std::span<std::byte> bytes, std::uint64_t number) {
    for (std::size_t at = 0; at < bytes.size(); at += 8) {
      const std::uint64_t value = word(number, at);
      std::memcpy(&bytes[at], &value, std::min<std::size_t>(8, bytes.size() - at));
    }
  }
  static bool matches(std::span<const std::byte> bytes, std::uint64_t number) {
    for (std::size_t at = 0; at < bytes.size(); at += 8) {
      const std::uint64_t value = word(number, at);
      if (std::memcmp(&bytes[at], &value, std::min<std::size_t>(8, bytes.size() - at)) != 0) return false;
    }
    return true;
  }

 private:
  static std::uint64_t word(std::uint64_t number, std::size_t at) {
    return htole64((number + 1) * 0x9e37'79b9'7f4a'7c15 + at * 0xbf58'476d'1ce4'e5b9);
  }
};

}  // namespace uet::cli
