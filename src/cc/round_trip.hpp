#pragma once

#include "base/time.hpp"

namespace uet::cc {

/// What has been measured of the delay to one peer, and the waits that follow from it.
class round_trip {
 public:
  void sample(duration measured, time_point now);
  /// A packet was answered `late` after one that was sent behind it would have been.
  void reordered(duration late);
  /// Packets were given up for lost. Unless they turn up, the allowance for reordering is larger than it need be.
  void lost();

  duration smoothed() const { return smoothed_; }
  /// How long a packet may trail a later one before it counts as lost.
  duration reorder_window() const;
  /// How long to wait for any answer, after `timeouts` such waits in vain.
  duration timeout(unsigned timeouts) const;

 private:
  duration smoothed_{};
  duration variation_{};
  duration reordering_{};
  duration last_outlier_{};  ///< Zero unless the last sample was one.
  time_point last_outlier_at_;
};

}  // namespace uet::cc
