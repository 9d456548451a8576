#include "cc/window.hpp"

#include <algorithm>
#include <utility>

namespace uet::cc {

void window::acknowledged(const feedback& ack, time_point now, duration round_trip) {
  if (ack.penalty != 0) {
    shrink_by(ack.bytes * ack.penalty / 128);
  } else if (ack.marked) {
    if (now < next_mark_cut_) return;
    next_mark_cut_ = now + round_trip;
    shrink_by(size_ / 5);
  } else if (filled_) {  // A window that is not being filled has proven nothing about a larger one.
    size_ = std::min(size_ + (size_ < doubles_until_ ? ack.bytes : ack.bytes * smallest / size_), largest);
  }
  if (in_flight_ == 0) filled_ = false;
}

// Each loss takes off only its own size. Overflow loses many packets and cuts deep; stray loss barely slows us.
void window::lost(std::size_t cost) { shrink_by(cost); }

void window::stalled() {
  doubles_until_ = std::max({doubles_until_ / 2, size_ / 2, initial});
  size_ = smallest;
}

void window::shrink_by(std::size_t bytes) {
  size_ = std::max(size_ - std::min(bytes, size_), smallest);
  doubles_until_ = size_;
}

// The kernel charges up to twice a packet's size, and a growing window overshoots before the penalty reaches it.
receive_share::receive_share(std::size_t socket_buffer) : capacity_(socket_buffer / 3) {}

std::uint8_t receive_share::penalty(sender& from, std::size_t outstanding, time_point now) {
  if (now >= period_end_) {
    period_end_ = now + 5ms;
    ++period_;
    senders_before_ = std::exchange(senders_, 0);
  }
  if (std::exchange(from.period, period_) != period_) ++senders_;
  const std::size_t share = capacity_ / std::max(senders_, senders_before_);
  if (outstanding <= share) return 0;
  return static_cast<std::uint8_t>(std::min<std::size_t>(128 - 128 * share / outstanding, 127));
}

}  // namespace uet::cc
