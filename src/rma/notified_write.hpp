#pragma once

#include "ses/semantics.hpp"
#include "ses/send_operation.hpp"
#include "task/child.hpp"

namespace uet::rma {

/// A write, and then an empty message. Sending that only once the write is acknowledged is what keeps it from
/// overtaking a packet that was lost. It destroys itself when it completes.
class notified_write final : public ses::peer_operation {
 public:
  /// Returns the completion to start the write with.
  static detail::completion<>& begin(ses::correspondent& to, const write_options& options, detail::pending& caller) {
    auto* const whole = new notified_write{to, options, caller};
    whole->start();
    return whole->step_.start(*whole, &notified_write::on_written);
  }

 private:
  notified_write(ses::correspondent& to, const write_options& options, detail::pending& caller)
      : peer_operation(to.layer().env(), &to, caller, options.timeout),
        notice_{.resource_index = env().options.resource_index,
                .tag = options.notify.value_or(0),
                .immediate = options.immediate} {
    to.layer().work_began();
  }

  void proceed() override {}
  bool exposed() const override { return exposed_ || step_.running(); }

  void on_written(std::error_code error) {
    exposed_ = may_have_arrived(error);
    if (error) return finish(error);
    written_ = true;
    ses::send_operation::start(peer(), notice_, {}, step_.start(*this, &notified_write::finish), std::nullopt);
  }

  void interrupt(std::error_code reason) override {
    const std::error_code step_result = step_.cancel();
    exposed_ |= may_have_arrived(step_result);
    finish(written_ && !step_result ? step_result : reason);
  }

  void finish(std::error_code error) {
    peer().layer().work_ended();
    conclude(exposed() ? error : unsent(error));
    delete this;
  }

  ses::envelope notice_;
  task::child<notified_write> step_;
  bool written_ = false;
  bool exposed_ = false;
};

}  // namespace uet::rma
