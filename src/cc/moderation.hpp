#pragma once

#include <algorithm>
#include <utility>

#include "base/time.hpp"

namespace uet::cc {

/// Says how long a receiver should leave its socket alone, as a NIC moderates its interrupts. One that takes each batch
/// of a long message the moment it lands slows a sender on the same host, with which it then shares cache lines.
class moderation {
 public:
  explicit moderation(std::size_t socket_buffer) : most_bytes_(std::min(socket_buffer / 4, most_bytes)) {}

  /// So much more is on its way, and its sender needs nothing from us yet.
  void expect(std::size_t bytes) { expected_ = bytes; }
  /// Someone is waiting for each of these.
  void on_short_message(time_point now) { resumes_ = now + memory; }
  bool interactive(time_point now) const { return now < resumes_; }

  /// For after a read. The pause ends before one core can have sent what is expected.
  duration take_pause(time_point now) {
    const std::size_t bytes = std::min(std::exchange(expected_, 0), most_bytes_);
    if (bytes < fewest_bytes || interactive(now)) return 0ns;
    // Pauses lengthen slowly, for the sender's window and timeout to keep up.
    longest_ = now - std::exchange(last_pause_, now) > memory ? first_pause
                                                              : std::min<duration>(longest_ + longest_ / 16, 1ms);
    return std::min(longest_, duration{bytes / bytes_per_nanosecond});
  }

 private:
  static constexpr std::size_t fewest_bytes = std::size_t{256} << 10;
  static constexpr std::size_t most_bytes = std::size_t{1} << 20;
  static constexpr std::size_t bytes_per_nanosecond = 8;
  static constexpr duration first_pause = 10us;
  static constexpr duration memory = 10ms;

  std::size_t most_bytes_;
  std::size_t expected_ = 0;
  duration longest_{};
  time_point last_pause_;
  time_point resumes_;
};

}  // namespace uet::cc
