#pragma once

#include <uet/message.hpp>

#include "ses/arrival_queue.hpp"
#include "ses/mailbox.hpp"

namespace uet::ses {

/// A message that arrives in pieces. They go straight into a receive's buffers when there are some, and otherwise into
/// memory of its own; it can move either way at any time, which is why cancelling a receive loses nothing.
class transfer : public arrival {
 public:
  transfer(mailbox& box, correspondent& from, const message_info& info, bool relayed);

  const mailbox& destination() const { return box_; }

  /// Takes over the buffers of a receive, unless they are too small.
  bool move_into_buffers(receive_operation& receive);
  /// Lets go of the receive, keeping what has arrived.
  void move_out_of_buffers();

 protected:
  ~transfer();

  /// Finds it room within the rules of the budget, given the receive that matches it, if any.
  bool admit(receive_operation* receive, bool may_truncate);
  /// A receive is waiting for it, and must not be kept from other messages if it stalls.
  void watch_progress();
  /// The bytes that must arrive: all, or as many as the receive can take.
  std::size_t needed() const;
  bool complete() const { return received_ == needed(); }
  /// Each byte must be placed once at most.
  void place(std::size_t offset, std::span<const std::byte> bytes);
  /// Hands over the complete message. Only destruction may follow.
  void hand_over();
  /// Gives up. Only destruction may follow.
  void abandon();

  /// More bytes are needed than before.
  virtual void on_buffers_lost() {}
  /// There is no memory for it. It must be abandoned, and its sender must fail.
  virtual void on_out_of_memory() = 0;

  mailbox& box_;
  message_info info_;

 private:
  bool allocate();
  void bind(receive_operation& receive);
  receive_operation* leave();
  void check_progress();
  void repost_waiting_receive();

  bool relayed_;
  bool over_budget_ = false;
  std::size_t charge_ = 0;
  message storage_;
  receive_operation* receive_ = nullptr;
  std::size_t received_ = 0;
  std::size_t received_at_check_ = 0;
  std::size_t extent_ = 0;  ///< Nothing has been placed beyond this.
  task::member_timer<transfer, &transfer::check_progress> progress_;
};

}  // namespace uet::ses
