#pragma once

#include <optional>

#include "base/time.hpp"

namespace uet::cc {

/// Measures what NSCC expects to be told of a path: its rate, its unloaded round trip, and the delay in its queues.
class gauge {
 public:
  struct sample {
    std::size_t bytes = 0;  ///< Newly acknowledged.
    /// With the receiver's service time taken off. Empty if it is unknown which copy of a packet was answered.
    std::optional<duration> round_trip;
    /// What the software at both ends adds to any round trip, and is therefore no sign of a queue.
    duration host_delay{};
  };

  /// Returns the bytes acknowledged in a period, if this ACK ends one. A period is a round trip at the target delay.
  std::optional<double> take(const sample& ack, double window, time_point now);
  /// A trimmed packet stands for a full queue.
  void trimmed(double share_of_window);

  bool ready() const { return base_ != unknown; }
  duration base() const { return base_; }
  duration unloaded() const { return base_ + host_delay_; }
  duration target() const { return trims_ ? unloaded() * 3 / 4 : unloaded(); }
  duration delay() const { return delay_; }
  duration average_delay() const { return average_delay_; }
  /// At the best rate lately seen.
  double bytes_carried_in(duration time) const { return rate_ * static_cast<double>(time.count()); }
  /// The bytes in flight that fill the path.
  double pipe() const { return bytes_carried_in(unloaded()); }
  /// The most bytes lately acknowledged at one instant. A receiver that is busy elsewhere answers in such lumps.
  double lump() const { return largest_lump_; }

 private:
  static constexpr duration unknown = 1h;

  void time(duration round_trip, double share_of_window, time_point now);
  void average_in(duration delay, double share_of_window);

  duration base_ = unknown;
  duration next_base_ = unknown;
  time_point base_expiry_;
  duration host_delay_{};
  duration delay_{};
  duration average_delay_{};

  double rate_ = 0;  ///< Bytes per nanosecond.
  double period_bytes_ = 0;
  time_point period_start_;
  double lump_ = 0;
  double largest_lump_ = 0;
  time_point last_ack_;
  bool trims_ = false;
};

}  // namespace uet::cc
