#include "cc/round_trip.hpp"

#include <algorithm>
#include <utility>

namespace uet::cc {
namespace {

constexpr duration first_timeout = 1ms;
constexpr duration least_timeout = 40us;  // Below this, a peer that is merely waking up draws a probe.
constexpr duration longest_backoff = 100ms;
constexpr duration most_reordering = 50ms;

}  // namespace

void round_trip::sample(duration measured, time_point now) {
  measured = std::max(measured, 1ns);
  if (smoothed_ == duration::zero()) {
    smoothed_ = measured;
    variation_ = measured / 2;
    return;
  }
  // One pause of either process must not slow recovery for long afterwards. But two in a row are a queue, and every
  // resend that is timed from too short an estimate makes it longer.
  const bool outlier = measured > 2 * timeout(0);
  const duration previous = std::exchange(last_outlier_, outlier ? measured : duration::zero());
  if (outlier && now - last_outlier_at_ > measured / 2) smoothed_ = std::max(smoothed_, std::min(measured, previous));
  if (outlier) last_outlier_at_ = now;
  measured = std::min(measured, 2 * timeout(0));
  variation_ += (std::chrono::abs(measured - smoothed_) - variation_) / 4;
  smoothed_ += (measured - smoothed_) / 8;
}

void round_trip::reordered(duration late) { reordering_ = std::clamp(late + late / 4, reordering_, most_reordering); }

void round_trip::lost() { reordering_ -= reordering_ / 16; }

duration round_trip::reorder_window() const { return std::max(smoothed_ / 4, reordering_); }

duration round_trip::timeout(unsigned timeouts) const {
  const duration base = smoothed_ == duration::zero()
                            ? first_timeout
                            : std::max(smoothed_ + std::max(4 * variation_, smoothed_) + reordering_, least_timeout);
  return std::max(base, std::min(base * (1 << std::min(timeouts, 16U)), longest_backoff));
}

}  // namespace uet::cc
