#pragma once

#include "rma/initiator.hpp"
#include "task/child.hpp"

namespace uet::rma {

/// A one-packet read or write of an idempotent region, by RUDI: repeated until it is answered, with no PDC. If a few
/// tries get no answer it takes a PDC after all, which can cope with congestion and with a small MTU.
/// It destroys itself when it completes.
class stateless_operation final : public ses::peer_operation {
 public:
  stateless_operation(initiator& owner, ses::correspondent& to, const placement& where, ses::cargo&& load,
                      detail::pending& caller, time_limit timeout);
  stateless_operation(initiator& owner, ses::correspondent& from, const placement& where,
                      detail::mutable_ranges&& buffers, detail::pending& caller, time_limit timeout);

  /// False if it cannot be the answer.
  bool on_response(const wire::ses_response& response, std::span<const std::byte> data, const path& from);

 private:
  static constexpr unsigned most_tries = 4;

  void proceed() override { repeat_.arm_soon(); }
  bool exposed() const override { return tries_ != 0 && !buffers_; }
  void interrupt(std::error_code reason) override;
  void send();
  void fall_back();

  initiator& owner_;
  std::uint32_t packet_id_;
  placement where_;
  ses::cargo load_;
  ses::pin relayed_from_;
  std::optional<detail::mutable_ranges> buffers_;  ///< Set for a read.
  unsigned tries_ = 0;
  time_point sent_;
  task::member_timer<stateless_operation, &stateless_operation::send> repeat_;
  task::child<stateless_operation> reliable_;
};

}  // namespace uet::rma
