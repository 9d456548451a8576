#pragma once

#include <cstring>
#include <uet/message.hpp>

#include "base/copy_bytes.hpp"

namespace uet {

/// What the library, but not its users, may do to a message.
struct message_access {
  /// `info.length` bytes that are not initialised.
  static message allocate(const message_info& info);
  static message copy(const message_info& info, std::span<const std::byte> bytes) {
    message made = allocate(info);
    copy_bytes(bytes, made.data());
    return made;
  }
  static message_info& info(message& whole) { return whole.block_->info; }
  /// Hides the trailer of a call or reply, and keeps what it said in its place, which must be large enough.
  static void turn_into_call(message& whole, std::size_t trailer_size, const arguments& numbers,
                             std::optional<std::span<std::byte>> placed);
  /// The memory that a message of `length` bytes takes.
  static std::size_t footprint(std::size_t length) { return detail::block_size(sizeof(message::block) + length); }
};

inline void copy_in(const detail::mutable_ranges& to, std::size_t offset, std::span<const std::byte> from) {
  to.for_each(offset, from.size(), [&from](std::span<std::byte> part) {
    std::memcpy(part.data(), from.data(), part.size());
    from = from.subspan(part.size());
  });
}

template <class Byte>
void copy_out(const detail::byte_ranges<Byte>& from, std::size_t offset, std::span<std::byte> to) {
  from.for_each(offset, to.size(), [&to](std::span<Byte> part) {
    std::memcpy(to.data(), part.data(), part.size());
    to = to.subspan(part.size());
  });
}

}  // namespace uet
