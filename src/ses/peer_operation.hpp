#pragma once

#include "ses/correspondent.hpp"
#include "task/operation.hpp"

namespace uet::ses {

/// An operation that may name a peer. If it does, the peer is watched, and its death or restart fails the operation.
class peer_operation : public task::operation, public list_node<awaiting_peer> {
 public:
  peer_operation(task::environment& env, correspondent* peer, detail::pending& caller, time_limit timeout)
      : operation(env, caller, timeout), peer_(peer) {}

  /// Proceeds at once, unless the peer is paused.
  void start() {
    if (peer_.get() == nullptr) return proceed();
    peer_->on_waiting();
    deferred_ = peer_->paused();
    line().push_back(*this);
    deferred_ ? peer_->on_doubt() : proceed();
  }

  void fail(std::error_code reason) { interrupt(reason); }

 protected:
  ~peer_operation() = default;

  correspondent& peer() const { return *peer_; }
  virtual void proceed() = 0;

  void conclude(std::error_code error) {
    if (peer_.get() != nullptr) line().erase(*this);
    complete(error && exposed() ? perhaps_arrived(error) : error);
  }

 private:
  friend class correspondent;

  list<peer_operation, awaiting_peer>& line() const { return deferred_ ? peer_->deferred_ : peer_->started_; }

  void leave_pause() {
    line().erase(*this);
    deferred_ = false;
    line().push_back(*this);
    proceed();
  }

  pin peer_;
  bool deferred_ = false;
};

}  // namespace uet::ses
