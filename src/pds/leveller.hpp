#pragma once

#include <algorithm>
#include <bit>

#include "cc/window.hpp"
#include "pds/outbound.hpp"
#include "pds/payload_mtu.hpp"
#include "wire/padding.hpp"

namespace uet::pds {

/// Pads the packets of one burst to a common length. A GSO batch holds packets of one size, and another batch costs as
/// much CPU as copying many kilobytes.
class leveller {
 public:
  /// It pads nothing.
  leveller() = default;
  // Padding trades the wire's time for the host's, so the rate that the path has shown sets how much is affordable.
  // A guess beyond what has lately got through could vanish unblamed, since its resend has no padding.
  leveller(const cc::window& path, const payload_mtu& mtu)
      : always_affordable_(slight_padding),
        most_padding_(std::min<double>(path.bytes_carried_in(longest_delay), wire::longest_padding.size())),
        costliest_packet_(path.bytes_carried_in(slowest_packet)),
        widest_guess_(std::min<std::uint32_t>(mtu.longest_lately_delivered(), wire::longest_padding.size())) {}

  std::uint16_t padding_for(const piece& part, bool ends_burst) {
    const std::uint32_t length = part.length;
    if (length == level_) {
      narrow_run_ = 0;
      return 0;
    }
    narrow_run_ = length <= level_ / 2 ? narrow_run_ + 1 : 0;
    if (!part.may_be_padded || level_ == none || narrow_run_ > longest_narrow_run) {
      set_level(length);
    } else if (length > level_ || !affords(length, level_)) {
      // Sizes vary, so leave room for those to come.
      const std::uint32_t wider = std::clamp(widest_guess_, length, std::bit_ceil(length));
      set_level(!ends_burst && affords(length, wider) ? wider : length);
    }
    return static_cast<std::uint16_t>(level_ - length);
  }

 private:
  static constexpr std::uint32_t none = ~std::uint32_t{0};
  static constexpr std::uint32_t slight_padding = 32;
  /// About half of what a batch costs the host.
  static constexpr duration longest_delay = 1500ns;
  /// Packets that take the wire longer than this hold the sender back, however few its batches.
  static constexpr duration slowest_packet = 4us;
  /// One long packet must not make all that follow it long.
  static constexpr unsigned longest_narrow_run = 16;

  bool affords(std::uint32_t length, std::uint32_t padded) const {
    return padded - length <= always_affordable_ ||
           (padded - length <= most_padding_ && cc::packet_cost(padded) <= costliest_packet_);
  }
  void set_level(std::uint32_t length) {
    level_ = length;
    narrow_run_ = 0;
  }

  std::uint32_t always_affordable_ = 0;
  double most_padding_ = 0;
  double costliest_packet_ = 0;
  std::uint32_t widest_guess_ = 0;
  std::uint32_t level_ = none;
  unsigned narrow_run_ = 0;
};

}  // namespace uet::pds
