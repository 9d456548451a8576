#include "cc/receive_share.hpp"

#include <algorithm>
#include <utility>

namespace uet::cc {

// The kernel charges up to twice a packet's size, and a growing window overshoots before the penalty reaches it. But it
// charges little extra for batches, and a small buffer holds too few of those to keep a sender busy.
receive_share::receive_share(std::size_t socket_buffer)
    : safe_capacity_(socket_buffer / 3),
      bold_capacity_(std::clamp(std::size_t{1} << 20, safe_capacity_, 2 * safe_capacity_)) {}

std::uint8_t receive_share::penalty(sender& from, std::size_t outstanding, time_point now) {
  if (now >= period_end_) {
    period_end_ = now + 5ms;
    ++period_;
    senders_before_ = std::exchange(senders_, 0);
  }
  if (std::exchange(from.period, period_) != period_) ++senders_;
  const std::size_t share = (now < bold_from_ ? safe_capacity_ : bold_capacity_) / std::max(senders_, senders_before_);
  if (outstanding <= share) return 0;
  return static_cast<std::uint8_t>(std::min<std::size_t>(128 - 128 * share / outstanding, 127));
}

}  // namespace uet::cc
