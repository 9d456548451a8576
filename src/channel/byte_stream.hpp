#pragma once

#include "base/message_access.hpp"
#include "base/ring.hpp"

namespace uet::channels {

/// The bytes of a channel that are not acknowledged yet, by their offset in the stream.
class byte_stream {
 public:
  std::uint64_t end() const { return end_; }

  void append(std::span<const std::byte> bytes) {
    while (!bytes.empty()) {
      if (room_.empty()) {
        message fresh = message_access::allocate({.length = chunk_size});
        room_ = fresh.bytes();
        add_chunk(std::move(fresh));
      }
      const std::size_t count = std::min(bytes.size(), room_.size());
      std::memcpy(room_.data(), bytes.data(), count);
      room_ = room_.subspan(count);
      bytes = bytes.subspan(count);
      end_ += count;
    }
  }

  /// Takes a message as it is. Packets do not span chunks, so only a large one is worth the two short packets.
  void adopt(message whole) {
    const std::size_t length = whole.size();
    room_ = {};
    add_chunk(std::move(whole));
    end_ += length;
  }
  static constexpr std::size_t worth_adopting = std::size_t{64} << 10;

  /// As many bytes from `offset` as lie together, `most` at most.
  std::span<const std::byte> at(std::uint64_t offset, std::size_t most) {
    std::int64_t low = chunks_.first();
    for (std::int64_t high = chunks_.end(); high - low > 1;) {
      const std::int64_t middle = low + (high - low) / 2;
      (chunks_[middle].start <= offset ? low : high) = middle;
    }
    return chunks_[low].memory.bytes().subspan(offset - chunks_[low].start, std::min(most, end_of(low) - offset));
  }

  void release_before(std::uint64_t offset) {
    for (; !chunks_.empty() && end_of(chunks_.first()) <= offset; chunks_.pop_front()) chunks_.front().memory = {};
    if (chunks_.empty()) room_ = {};
  }

 private:
  static constexpr std::size_t chunk_size = std::size_t{224} << 10;  // Four full batches of the largest packets.

  struct chunk {
    std::uint64_t start = 0;
    message memory;
  };

  void add_chunk(message memory) { chunks_.push_back({end_, std::move(memory)}); }
  std::uint64_t end_of(std::int64_t index) { return index + 1 == chunks_.end() ? end_ : chunks_[index + 1].start; }

  ring<chunk> chunks_;
  std::span<std::byte> room_;
  std::uint64_t end_ = 0;
};

}  // namespace uet::channels
