#pragma once

#include <algorithm>

#include "base/time.hpp"

namespace uet::runtime {

/// Decides between polling and sleeping, from whether polling has paid.
///
/// Polling starts after a run of short gaps between events, and stops at the first long one. If it stops before it has
/// earned its cost, the run needed doubles. So sparse traffic never polls, and neither does a process whose peer shares
/// its core and cannot answer while we spin.
class poll_policy {
 public:
  explicit poll_policy(polling mode) : mode_(mode) {}

  /// A turn found something to do.
  void on_activity(time_point started, time_point ended) {
    short_gaps_ = started - last_activity_ <= window ? short_gaps_ + 1 : 0;
    last_activity_ = ended;
  }

  /// Asked when there is nothing to do.
  bool keep_polling(time_point now) {
    if (mode_ != polling::adaptive) return mode_ == polling::always;
    if (short_gaps_ < run_needed_) return false;
    if (now - last_activity_ <= window) return true;
    const bool paid = short_gaps_ - run_needed_ >= gaps_to_pay;
    run_needed_ = paid ? shortest_run : std::min(2 * run_needed_, longest_run);
    short_gaps_ = 0;
    return false;
  }

 private:
  /// Long enough to outlast a peer's wake-up, or the recovery of a lost packet.
  static constexpr duration window = 200us;
  static constexpr std::uint64_t gaps_to_pay = 32;
  static constexpr std::uint64_t shortest_run = 4;
  static constexpr std::uint64_t longest_run = 1024;

  polling mode_;
  time_point last_activity_;
  std::uint64_t short_gaps_ = 0;
  std::uint64_t run_needed_ = shortest_run;
};

}  // namespace uet::runtime
