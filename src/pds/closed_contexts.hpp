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

    std::size_t hash() const { return mix(peer.hash(), static_cast<std::uint32_t>(first_psn)); }
    friend bool operator==(const name&, const name&) = default;
  };

  bool contains(const name& context) const { return names_.contains(context); }

  void remember(const name& context) {
    if (order_.size() == limit) {
      names_.erase(order_.front());
      order_.pop_front();
    }
    order_.push_back(context);
    names_.insert(context);
  }

 private:
  static constexpr std::int64_t limit = 65536;

  tsl::robin_set<name, salted_hasher> names_;
  ring<name> order_;
};

}  // namespace uet::pds
