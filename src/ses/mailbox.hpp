#pragma once

#include "ses/arrival_queue.hpp"
#include "ses/budget.hpp"
#include "ses/posted_receives.hpp"

namespace uet::ses {

/// The matching engine: brings receives and messages together, whichever comes first.
class mailbox {
 public:
  /// Messages held here are charged to their senders, unless `charges` is null.
  mailbox(task::environment& env, budget* charges, bool keeps_unexpected = true)
      : env_(env), charges_(charges), keeps_unexpected_(keeps_unexpected) {}
  mailbox(const mailbox&) = delete;
  mailbox& operator=(const mailbox&) = delete;
  ~mailbox() { discard_held(); }

  task::environment& env() const { return env_; }
  static selector selector_for(const recv_options& options, const correspondent* from) {
    return {options.tag & ~options.ignore, options.ignore, from};
  }
  /// If not, a message that no receive is waiting for will never be wanted.
  bool keeps_unexpected() const { return keeps_unexpected_; }
  bool closed() const { return static_cast<bool>(closed_); }
  std::uint64_t next_rank() { return ++receives_; }

  /// The oldest whole message that matches, without the cost of an operation.
  std::optional<message> take(const selector& wanted);
  /// Takes a new receive, or one whose message fell through.
  void post(receive_operation& receive);
  void withdraw(receive_operation& receive) { posted_.erase(receive); }
  receive_operation* find_receive(std::uint64_t tag, const correspondent& from) const {
    return posted_.find(tag, from);
  }
  /// Whether some other message is waiting for what `receive` asks.
  bool has_rival_for(const receive_operation& receive);

  /// Gives a whole message to a receive, or holds it whatever the budget.
  void deliver(correspondent& from, message whole);
  void hold(correspondent& from, message whole);
  /// The memory that holding a message takes.
  static std::size_t cost_of(std::size_t length);
  std::size_t held_bytes() const { return held_bytes_; }

  /// Fails the posted receives, and from now on those that nothing held can satisfy.
  void close(std::error_code reason);
  void discard_held();

  /// Transfers under way in memory of their own, which a receive with buffers may take over.
  arrival_queue filling;
  /// Rendezvous heads that wait for a receive.
  arrival_queue heads;

 private:
  struct held_message;

  message release(arrival& held);
  bool attach_to_transfer(receive_operation& receive);

  task::environment& env_;
  budget* charges_;
  bool keeps_unexpected_;
  posted_receives posted_;
  arrival_queue whole_;
  std::size_t held_bytes_ = 0;
  std::uint64_t receives_ = 0;
  std::error_code closed_;
};

}  // namespace uet::ses
