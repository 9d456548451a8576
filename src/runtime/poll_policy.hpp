#pragma once

#include <algorithm>
#include <utility>

#include "base/time.hpp"

namespace uet::runtime {

/// Decides between polling and sleeping, from whether polling has paid.
///
/// Polling starts after a run of short gaps between events. Each further one earns what a sleep would have cost, and
/// that is spent on waiting out the long gaps of a peer that has been interrupted. If polling stops before it has paid,
/// the run needed doubles. So sparse traffic never polls, and short bursts soon cease to.
class poll_policy {
 public:
  explicit poll_policy(polling mode) : mode_(mode) {}

  /// A turn found something to do.
  void on_activity(time_point started, time_point ended) {
    const duration gap = started - std::exchange(last_activity_, ended);
    if (gap > window + credit_) {
      end_run();
    } else if (gap > window) {
      credit_ -= gap - window;
    } else if (++short_gaps_ > run_needed_) {
      credit_ = std::min(credit_ + cost_of_a_sleep, most_credit);
    }
  }

  /// Asked when there is nothing to do.
  bool keep_polling(time_point now) {
    if (mode_ != polling::adaptive) return mode_ == polling::always;
    if (short_gaps_ < run_needed_) return false;
    if (now - last_activity_ <= window + credit_) return true;
    end_run();
    return false;
  }

  /// Whether to offer the core to other threads. A peer that shares it cannot answer while we spin.
  bool should_yield(time_point now) const {
    return now >= next_yield_ && (core_is_shared_ || now - last_activity_ >= overdue);
  }
  void on_yield(time_point started, time_point ended) {
    const duration away = ended - started;
    core_is_shared_ = away > idle_yield && away < time_slice;
    // A thread that computes keeps the core for its whole slice, so there yielding only loses our share.
    if (away >= time_slice) next_yield_ = ended + std::min<duration>(32 * away, 1s);
  }
  bool core_is_shared() const { return core_is_shared_; }

 private:
  /// Long enough to outlast a peer's wake-up, or the recovery of a lost packet.
  static constexpr duration window = 200us;
  static constexpr duration cost_of_a_sleep = 10us;
  static constexpr duration most_credit = 4ms;
  static constexpr std::uint64_t gaps_to_pay = window / cost_of_a_sleep;
  static constexpr std::uint64_t shortest_run = 4;
  static constexpr std::uint64_t longest_run = 128;

  static constexpr duration overdue = 20us;
  static constexpr duration idle_yield = 3us;
  static constexpr duration time_slice = 700us;

  void end_run() {
    if (short_gaps_ >= run_needed_) {
      const bool paid = short_gaps_ - run_needed_ >= gaps_to_pay;
      run_needed_ = paid ? shortest_run : std::min(2 * run_needed_, longest_run);
    }
    short_gaps_ = 0;
    credit_ = {};
  }

  polling mode_;
  time_point last_activity_;
  duration credit_{};
  std::uint64_t short_gaps_ = 0;
  std::uint64_t run_needed_ = shortest_run;
  time_point next_yield_;
  bool core_is_shared_ = false;
};

}  // namespace uet::runtime
