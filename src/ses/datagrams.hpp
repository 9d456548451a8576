#pragma once

#include "ses/mailbox.hpp"
#include "ses/send_operation.hpp"

namespace uet::ses {

/// Unreliable datagrams (UUD): one packet each, with no PDC and no answer.
class datagrams {
 public:
  datagrams(task::environment& env, wire::outbox& out) : env_(env), out_(out), box_(env, nullptr) {}

  mailbox& box() { return box_; }

  /// Frames one datagram. Long data must stay put until the outbox is flushed.
  static void write(wire::outbox& out, const path& to, wire::ses_request header, const detail::const_ranges& bytes);

  void send(correspondent& to, const envelope& label, cargo&& load, detail::completion<>& caller, time_limit timeout);
  void on_arrival(correspondent& from, const message_info& info, std::span<const std::byte> data);
  bool has_work() const { return !unsent_.empty(); }
  void transmit();
  void fail_unsent(std::error_code reason);

 private:
  class operation;

  /// Nothing pushes back on their senders, so beyond this they are dropped.
  static constexpr std::size_t max_held_bytes = std::size_t{4} << 20;
  static constexpr std::size_t per_turn = 64;

  task::environment& env_;
  wire::outbox& out_;
  mailbox box_;
  list<operation> unsent_;
};

}  // namespace uet::ses
