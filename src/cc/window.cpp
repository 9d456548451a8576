#include "cc/window.hpp"

#include <algorithm>
#include <utility>

namespace uet::cc {
namespace {

// NSCC's constants are given for this network, and scaled to others.
constexpr double reference_pipe = 150'000;
constexpr duration reference_delay = 12us;

constexpr double proportional_gain = 4;
constexpr double fair_gain = 5;
constexpr double steady_gain = 0.15;
constexpr double fast_gain = 0.25;
constexpr double decrease_gain = 0.8;
constexpr double deepest_decrease = 0.5;
constexpr double pipes_at_most = 1.5;
constexpr double quick_adapt_gate = 1.0 / 8;

// Shares of recent packets that were marked.
constexpr double stray_marks = 0.125;
constexpr double tolerated_marks = 0.5;
constexpr double saturated_marks = 0.9;
constexpr double mark_gain = 0.5;
constexpr double contended_gain = 2;

// For networks that only drop.
constexpr double large_decrease_after_drop = 0.25;
constexpr double small_decrease_after_drop = 0.375;
constexpr duration time_to_gain_a_packet = 35us;
constexpr double packets_to_forget_a_drop = 128;
constexpr double stray_loss_rate = 1.0 / 64;
constexpr double stray_loss_burst = 8;
constexpr double packets_in_a_large_window = 16;

double ratio(duration part, duration whole) {
  return static_cast<double>(part.count()) / static_cast<double>(whole.count());
}

}  // namespace

void window::acknowledged(const feedback& ack, time_point now) {
  const auto bytes = static_cast<double>(ack.bytes);
  const std::optional<double> period_bytes = path_.take(ack, size_, now);
  const bool was_filled = in_flight_ == 0 ? std::exchange(filled_, false) : filled_;
  marked_share_ += ((ack.marked ? 1 : 0) - marked_share_) * std::min(bytes / size_, 0.125);
  bytes_since_drop_ += bytes;
  bytes_to_ignore_ -= bytes;
  stray_loss_allowance_ = std::min(stray_loss_allowance_ + bytes * stray_loss_rate, stray_loss_burst * packet_);

  if (ack.penalty != 0 || (ack.restore && before_penalties_ != 0)) return obey_receiver(ack);
  if (!path_.ready() || (period_bytes && adapt_quickly(*period_bytes))) return;
  if (ack.marked) {
    on_signal(now);
    if (bytes_to_ignore_ <= 0) on_mark(now);
  } else if (was_filled) {  // A window that is not being filled has proven nothing about a larger one.
    const double gain = increase_for(bytes);
    resize(std::min(size_ + (signalled(now) ? gain : std::min(gain, increase_after_drops(bytes))), ceiling()));
  }
}

void window::obey_receiver(const feedback& ack) {
  if (ack.penalty == 0) return resize(std::exchange(before_penalties_, 0));
  if (before_penalties_ == 0) before_penalties_ = size_;
  doubles_until_ = 0;
  const auto bytes = static_cast<double>(ack.bytes);
  resize(std::min(size_, static_cast<double>(in_flight_) + bytes) - bytes * ack.penalty / 128);
}

// When far less gets through than was sent, what did get through is the best guess at our share.
bool window::adapt_quickly(double period_bytes) {
  if (!std::exchange(overloaded_, false) || bytes_to_ignore_ > 0) return false;
  if (period_bytes >= ceiling() * quick_adapt_gate) return false;
  resize(std::min(size_, period_bytes));
  bytes_to_ignore_ = static_cast<double>(in_flight_);
  return true;
}

// A few marks are for the choice of path to deal with. Delay sets the decrease only once nearly every packet is marked,
// which is where NSCC's target lies on switches set up for it. Short of that, marks do: a sender that came late to a
// standing queue takes it for part of the path, and would not yield.
void window::on_mark(time_point now) {
  if (marked_share_ <= tolerated_marks) return;
  undelayed_bytes_ = doubles_until_ = 0;
  double share = mark_gain * (marked_share_ - tolerated_marks);
  const duration target = path_.target();
  const duration average = path_.average_delay();
  if (marked_share_ > saturated_marks && std::min(path_.delay(), average) > target) {
    share = std::max(share, decrease_gain * ratio(average - target, average));
    overloaded_ |= path_.delay() > 4 * target;
  }
  decrease(share, now);
}

void window::decrease(double share, time_point now) {
  if (now < next_decrease_) return;
  next_decrease_ = now + path_.unloaded() + path_.average_delay();
  resize(std::min(size_, ceiling()) * (1 - std::min(share, deepest_decrease)));
}

double window::increase_for(double bytes) {
  const duration delay = path_.delay();
  const duration target = path_.target();
  const bool contended = marked_share_ > stray_marks;
  if (delay >= target || contended) doubles_until_ = 0;
  if (size_ < doubles_until_) return bytes;

  // A sender sees only its own share of the rate, so a smaller scale would favour whoever has most.
  const double scale = std::max(path_.pipe() / reference_pipe, 1.0);
  undelayed_bytes_ = delay < target / 2 && !contended ? undelayed_bytes_ + bytes : 0;
  if (undelayed_bytes_ > size_) return bytes * std::min(fast_gain * scale, 1.0);

  double packets_per_window = contended ? contended_gain : fair_gain;
  if (delay < target && !contended) {
    // NSCC lets this grow with the target. Beyond twice the reference, one round trip would overshoot.
    const double patience = std::min(ratio(target, reference_delay), 2.0);
    packets_per_window = proportional_gain * patience * ratio(target - delay, target);
  }
  return (packets_per_window + steady_gain) * scale * packet_ * bytes / size_;
}

// With no marks, each packet gained must be paid for by one dropped. So the longer the queue makes a round trip, the
// less is gained in it. The restraint wears off as packets go by without a drop.
double window::increase_after_drops(double bytes) const {
  const double packets_per_window =
      std::min(ratio(time_to_gain_a_packet, path_.unloaded() + path_.average_delay()), 1.0);
  const double forgotten = bytes_since_drop_ / (packets_to_forget_a_drop * packet_);
  return packets_per_window * (1 + forgotten * forgotten) * packet_ * bytes / size_;
}

void window::trimmed(std::size_t cost, time_point now) {
  const auto bytes = static_cast<double>(cost);
  on_signal(now);
  path_.trimmed(bytes / size_);
  overloaded_ = true;
  undelayed_bytes_ = doubles_until_ = 0;
  if (bytes_to_ignore_ <= 0) resize(size_ - bytes);
  bytes_to_ignore_ -= bytes;
}

void window::lost(std::size_t cost, time_point now) {
  const auto bytes = static_cast<double>(cost);
  const bool large = size_ >= packets_in_a_large_window * packet_;
  const bool stray = large && stray_loss_allowance_ >= bytes && path_.average_delay() < path_.target();
  if (stray) {
    stray_loss_allowance_ -= bytes;
    return;
  }
  if (unconfirmed_losses_++ == 0) before_losses_ = size_;
  overloaded_ |= signalled(now);
  undelayed_bytes_ = doubles_until_ = bytes_since_drop_ = 0;
  // A full queue drops just the packet that was gained, so without a cut no sender would ever yield to another. A small
  // window that gave up the lost packet as well would be starved by TCP.
  const bool cuts = !signalled(now) && path_.ready();
  if (bytes_to_ignore_ <= 0 && (large || !cuts)) resize(size_ - bytes);
  if (cuts) decrease(large ? large_decrease_after_drop : small_decrease_after_drop, now);
  bytes_to_ignore_ -= bytes;
}

void window::loss_was_mistaken() {
  if (unconfirmed_losses_ == 0) return;
  if (--unconfirmed_losses_ != 0) return;
  bytes_since_drop_ = long_ago;
  resize(std::max(size_, before_losses_));
}

void window::stalled() {
  doubles_until_ = std::max({doubles_until_ / 2, size_ / 2, initial / 2});
  bytes_since_drop_ = long_ago;
  resize(0);
}

void window::on_signal(time_point now) { signals_expire_ = now + 64 * path_.unloaded(); }

double window::ceiling() const { return std::max({initial, pipes_at_most * path_.pipe(), 2 * path_.lump()}); }

void window::resize(double bytes) { size_ = std::clamp(bytes, packet_, largest); }

}  // namespace uet::cc
