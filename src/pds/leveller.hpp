#pragma once

#include <algorithm>
#include <bit>

#include "pds/outbound.hpp"
#include "wire/padding.hpp"

namespace uet::pds {

/// Pads the packets of one burst to a common length. A GSO batch holds packets of one size, and another batch costs as
/// much CPU as copying many kilobytes.
class leveller {
 public:
  /// What a network that has no bandwidth to spare can still afford.
  static constexpr std::uint32_t slight_padding = 32;
  static constexpr std::uint32_t full_padding = wire::longest_padding.size();

  leveller(std::uint32_t most_padding, std::uint32_t payload_mtu)
      : most_padding_(most_padding), widest_class_(std::min(payload_mtu, full_padding)) {}

  std::uint16_t padding_for(const piece& part, bool ends_burst) {
    const std::uint32_t length = part.length;
    if (length == level_) {
      narrow_run_ = 0;
      return 0;
    }
    narrow_run_ = length <= level_ / 2 ? narrow_run_ + 1 : 0;
    if (!part.may_be_padded || level_ == none || narrow_run_ > longest_narrow_run) {
      set_level(length);
    } else if (length > level_ || level_ - length > most_padding_) {
      // Sizes vary, so leave room for those to come.
      const std::uint32_t wider = std::clamp(widest_class_, length, std::bit_ceil(length));
      set_level(ends_burst || wider - length > most_padding_ ? length : wider);
    }
    return static_cast<std::uint16_t>(level_ - length);
  }

 private:
  static constexpr std::uint32_t none = ~std::uint32_t{0};
  /// One long packet must not make all that follow it long.
  static constexpr unsigned longest_narrow_run = 16;

  void set_level(std::uint32_t length) {
    level_ = length;
    narrow_run_ = 0;
  }

  std::uint32_t most_padding_;
  std::uint32_t widest_class_;
  std::uint32_t level_ = none;
  unsigned narrow_run_ = 0;
};

}  // namespace uet::pds
