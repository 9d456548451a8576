#pragma once

#include "call/parcel.hpp"
#include "ses/peer_operation.hpp"

namespace uet::calls {

/// One `call`: a request, and a receive that only its own reply can match. It destroys itself when it completes.
class call_operation final : public ses::peer_operation, private parcel, private ses::tether {
 public:
  call_operation(rma::initiator& writes, const rma::regions& memory, ses::correspondent& to, std::uint64_t number,
                 handler_id id, ses::cargo&& load, const call_options& options, detail::completion<message>& caller);

 private:
  void proceed() override;
  bool exposed() const override { return delivered_perhaps() && !returned_; }
  void interrupt(std::error_code reason) override;
  void on_cut(std::error_code reason) override { interrupt(reason); }
  void on_dispatched(std::error_code error) override;
  void on_reply(std::error_code error, message reply);
  std::error_code explain(status refusal, std::string_view text) const;
  void finish(std::error_code error);

  const rma::regions& memory_;
  std::uint64_t number_;
  handler_id id_;
  bool returned_ = false;  ///< The server says that no handler ran.
  task::child<call_operation, message> reply_;
};

}  // namespace uet::calls
