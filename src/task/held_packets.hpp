#pragma once

#include "base/ring.hpp"
#include "task/timer.hpp"
#include "wire/outbox.hpp"

namespace uet::task {

/// Packets for one peer that wait out the round trip which will let them leave, so that first contact loses nothing.
/// Those that do not fit, or wait too long, are lost as they might be on the network.
class held_packets {
 public:
  static constexpr std::size_t max_bytes_per_peer = std::size_t{2} << 20;
  static constexpr std::size_t max_bytes = std::size_t{16} << 20;
  static constexpr duration max_wait = 250ms;

  /// `total` counts the bytes held for all peers.
  held_packets(timer_queue& timers, std::size_t& total) : timers_(timers), total_(total), expiry_(timers, *this) {}
  ~held_packets() { total_ -= bytes_; }

  void add(const path& to, std::span<const std::byte> packet);
  /// Offers them to the outbox again.
  void release(wire::outbox& out);
  void clear();
  bool empty() const { return packets_.empty(); }

 private:
  struct entry {
    path to;
    time_point expires;
    std::vector<std::byte> bytes;
  };

  static std::size_t cost_of(std::size_t size) { return size + 2 * sizeof(entry); }
  entry take_oldest();
  void drop_expired();

  timer_queue& timers_;
  std::size_t& total_;
  std::size_t bytes_ = 0;
  ring<entry> packets_;
  member_timer<held_packets, &held_packets::drop_expired> expiry_;
};

}  // namespace uet::task
