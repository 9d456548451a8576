#pragma once

#include <tsl/robin_set.h>

#include <uet/address.hpp>

#include "base/ring.hpp"
#include "wire/codes.hpp"

namespace uet::pds {

/// The inbound PDCs that ended most recently. A late SYN for one would otherwise open it again and deliver twice.
/// They are forgotten by count, not age, so that an idle endpoint needs no timer.
class closed_contexts {
 public:
  struct name {
    address peer;
    wire::pdc_id id{};
    wire::psn first_psn{};
  };

  bool contains(const name& context) const { return names_.contains(digest(context)); }

  void remember(const name& context) {
    if (order_.size() == limit) {
      names_.erase(order_.front());
      order_.pop_front();
    }
    names_.insert(order_.push_back(digest(context)));
  }

 private:
  static constexpr std::int64_t limit = 65536;

  /// A new PDC's name is random, so the chance that it is mistaken for one of these is 1 in 2^48.
  static std::uint64_t digest(const name& context) {
    return mix(mix(context.peer.hash(), static_cast<std::uint32_t>(context.first_psn)),
               static_cast<std::uint16_t>(context.id));
  }

  tsl::robin_set<std::uint64_t, salted_hasher> names_;
  ring<std::uint64_t> order_;
};

}  // namespace uet::pds
