#pragma once

#include <algorithm>
#include <bit>
#include <utility>

#include "base/network.hpp"
#include "base/time.hpp"

namespace uet::pds {

/// The most data bytes that a packet to one peer may carry.
class payload_mtu {
 public:
  /// The standard stops at 1024. Smaller sizes serve only paths that have refused it.
  static constexpr std::uint32_t smallest = 256;
  static constexpr std::uint32_t smallest_standard = 1024;
  /// Packets with this much data are sprayed, and a timeout for one counts as a sign of congestion.
  static constexpr std::uint32_t bulky = 512;
  /// A packet with this little data is never blamed on its size.
  static constexpr std::uint32_t harmless = 64;

  std::uint32_t get() const { return size_; }

  /// The data bytes in each packet of a request. A short last packet would end its GSO batch, and keep out the ACK and
  /// the next message, so those of a short request are made nearly equal.
  std::uint32_t stride_for(std::size_t length) const {
    if (length <= size_ || !any_size_) return size_;
    if (length < outgoing_batch::max_bytes) return equal_share(length, size_);
    return size_ > eighth_of_a_batch ? jumbo_stride_for(length) : size_;
  }
  /// Seven of the largest packets leave nearly enough room in a batch for an eighth.
  static std::uint32_t jumbo_stride_for(std::size_t length) {
    return (equal_share(length, eighth_of_a_batch) + 7) / 8 * 8;
  }

  /// `room` is what the route leaves for data, or 0 if there is no route.
  void fit(std::size_t room, std::uint32_t ceiling) {
    room_ =
        static_cast<std::uint32_t>(room == 0 ? smallest_standard : std::clamp<std::size_t>(room, smallest, ceiling));
    size_ = std::min(any_size_ ? room_ / 64 * 64 : std::bit_floor(room_), limit_);
    retry_larger_ = never;
  }

  /// The standard's sizes are powers of two, which leave over a quarter of an Ethernet frame empty.
  void allow_any_size() {
    if (!std::exchange(any_size_, true) && retry_larger_ == never) fit(room_, room_);
  }

  /// Whatever the route allows. The size need not be a standard one, as only our own kind have a fast path.
  void limit_to(std::size_t room) {
    limit_ = static_cast<std::uint32_t>(std::max<std::size_t>(room / 8 * 8, harmless));
    size_ = std::min(size_, limit_);
  }

  /// Returns whether the size changed.
  bool step_below(std::size_t refused, time_point now) {
    if (refused > size_ || refused <= smallest) return false;
    size_ = static_cast<std::uint32_t>(std::bit_floor(refused - 1));
    retry_larger_ = now + 5min;
    return true;
  }
  /// Paths heal, and heavy loss can look like a small MTU.
  bool worth_retrying(time_point now) const { return now >= retry_larger_; }

  void delivered(std::uint32_t length, time_point now, duration round_trip) {
    if (length == size_) full_size_delivered_ = now;
    if (length <= harmless || (length < longest_ && now - longest_delivered_ < round_trip)) return;
    longest_ = length;
    longest_delivered_ = now;
  }
  std::uint32_t longest_lately_delivered() const { return std::min(longest_, size_); }
  /// Whether a packet at least so long is known to have got through since `time`.
  bool delivered_since(std::uint32_t length, time_point time) const {
    return full_size_delivered_ > time || (longest_delivered_ > time && longest_ >= length);
  }

  /// How often a packet must vanish, while smaller ones are answered, before its size gets the blame.
  static unsigned strikes_for(std::uint32_t length) { return length > smallest_standard ? 8 : 32; }

 private:
  /// It allows for headers and encryption.
  static constexpr std::uint32_t eighth_of_a_batch = 8096;

  static std::uint32_t equal_share(std::size_t length, std::size_t most) {
    const std::size_t count = (length + most - 1) / most;
    return static_cast<std::uint32_t>((length + count - 1) / count);
  }

  std::uint32_t size_ = smallest_standard;
  std::uint32_t room_ = smallest_standard;
  bool any_size_ = false;
  std::uint32_t limit_ = ~std::uint32_t{0};
  time_point retry_larger_ = never;
  time_point full_size_delivered_;
  time_point longest_delivered_;
  std::uint32_t longest_ = 0;  ///< Of about the last round trip.
};

}  // namespace uet::pds
