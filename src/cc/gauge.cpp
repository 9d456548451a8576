#include "cc/gauge.hpp"

#include <algorithm>
#include <utility>

namespace uet::cc {
namespace {

/// Routes change, so the least round trip is forgotten after one to two of these.
constexpr duration base_lifetime = 5s;
// What is left of each peak after a period.
constexpr double rate_memory = 63.0 / 64;
constexpr double lump_memory = 7.0 / 8;

}  // namespace

std::optional<double> gauge::take(const sample& ack, double window, time_point now) {
  const auto bytes = static_cast<double>(ack.bytes);
  host_delay_ = ack.host_delay;
  if (ack.round_trip) time(*ack.round_trip, bytes / window, now);
  lump_ = bytes + (std::exchange(last_ack_, now) == now ? lump_ : 0);
  largest_lump_ = std::max(largest_lump_, lump_);
  period_bytes_ += bytes;

  const duration elapsed = now - period_start_;
  const duration period = unloaded() + target();
  if (!ready() || elapsed < period) return std::nullopt;
  const double rate = std::exchange(period_bytes_, 0) / static_cast<double>(elapsed.count());
  rate_ = std::max(rate, rate_ * rate_memory);
  largest_lump_ *= lump_memory;
  const bool first = std::exchange(period_start_, now) == time_point{};
  return first ? std::nullopt : std::optional{rate * static_cast<double>(period.count())};
}

void gauge::time(duration round_trip, double share_of_window, time_point now) {
  round_trip = std::max(round_trip, 1ns);
  if (now >= base_expiry_) {
    base_expiry_ = now + base_lifetime;
    base_ = std::exchange(next_base_, unknown);
  }
  base_ = std::min(base_, round_trip);
  next_base_ = std::min(next_base_, round_trip);
  delay_ = std::max(round_trip - unloaded(), 0ns);
  // One pause of a process must not pass for a long queue.
  average_in(std::min(delay_, 2 * average_delay_ + 4 * target()), share_of_window);
}

void gauge::trimmed(double share_of_window) {
  trims_ = true;
  if (ready()) average_in(unloaded(), share_of_window);
}

// Over about one window, or four packets if that is more.
void gauge::average_in(duration delay, double share_of_window) {
  average_delay_ += std::chrono::duration_cast<duration>((delay - average_delay_) * std::min(share_of_window, 0.25));
}

}  // namespace uet::cc
