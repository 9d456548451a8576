#pragma once

#include <cstddef>
#include <cstdint>

#include "base/time.hpp"

namespace uet::cc {

/// What a packet counts for in a window: its bytes, and a share of the kernel's bookkeeping for it.
constexpr std::uint32_t packet_cost(std::size_t data_size) { return static_cast<std::uint32_t>(data_size) + 256; }

/// Bounds the bytes in flight to one peer, over all PDCs.
class window {
 public:
  struct feedback {
    std::size_t bytes = 0;  ///< Newly acknowledged.
    bool marked = false;
    std::uint8_t penalty = 0;  ///< The receiver asks for this many 128ths less.
  };

  std::size_t size() const { return size_; }
  std::size_t in_flight() const { return in_flight_; }
  bool open() const { return in_flight_ < size_; }

  void sent(std::size_t cost) {
    in_flight_ += cost;
    if (!open()) filled_ = true;
  }
  /// The packet is no longer in the network, for whatever reason.
  void left(std::size_t cost) { in_flight_ -= cost; }

  void acknowledged(const feedback& ack, time_point now, duration round_trip);
  void lost(std::size_t cost);
  /// Several probes in a row went unanswered.
  void stalled();

 private:
  static constexpr std::size_t smallest = packet_cost(8192);
  static constexpr std::size_t initial = 8 * smallest;
  static constexpr std::size_t largest = std::size_t{4} << 20;

  void shrink_by(std::size_t bytes);

  std::size_t size_ = initial;
  std::size_t doubles_until_ = largest;
  std::size_t in_flight_ = 0;
  time_point next_mark_cut_;
  bool filled_ = false;
};

/// The receiving side's part: shares the socket's buffer among the peers that are sending now.
class receive_share {
 public:
  /// One peer's presence in the count.
  struct sender {
    std::uint64_t period = 0;
  };

  explicit receive_share(std::size_t socket_buffer);

  /// The penalty for a peer that has `outstanding` bytes on their way to us.
  std::uint8_t penalty(sender& from, std::size_t outstanding, time_point now);

 private:
  std::size_t capacity_;
  std::uint64_t period_ = 1;
  time_point period_end_;
  std::size_t senders_ = 0;
  std::size_t senders_before_ = 0;
};

}  // namespace uet::cc
