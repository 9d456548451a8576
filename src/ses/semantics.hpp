#pragma once

#include "pds/delivery.hpp"
#include "ses/addressing.hpp"
#include "ses/datagrams.hpp"
#include "ses/exposure.hpp"
#include "ses/mailbox.hpp"
#include "task/event.hpp"

namespace uet::ses {

class flow;

/// The semantic sublayer of one endpoint: checks each request's address, and takes it to where it belongs.
class semantics {
 public:
  /// `progress` is notified when the last send ends.
  semantics(task::environment& env, pds::delivery& delivery, task::event& progress);

  task::environment& env() const { return env_; }
  pds::delivery& delivery() const { return delivery_; }
  budget& charges() { return charges_; }
  exposure_table& exposed() { return exposed_; }
  mailbox& messages() { return messages_; }
  ses::datagrams& datagrams() { return datagrams_; }
  const ses::datagrams& datagrams() const { return datagrams_; }
  list<flow>& flows() { return flows_; }

  void send(correspondent& to, letter&& content, detail::completion<>& caller, time_limit timeout);
  void send_began() { ++sends_; }
  void send_ended(bool delivered) {
    env_.stats.messages_sent += delivered ? 1 : 0;
    if (--sends_ == 0) progress_.notify();
  }
  bool sending() const { return sends_ != 0 || datagrams_.has_work(); }

  pds::verdict on_request(pds::context& on, std::int64_t index, const wire::packet& whole);
  /// Whether a request is for this endpoint, or else why not.
  wire::return_code check_address(const wire::ses_request& header) const;
  message_info describe(const correspondent& from, const wire::ses_request& header) const;
  /// The error for a peer's refusal.
  std::error_code explain(correspondent& peer, wire::return_code code) const;

  /// Takes no more messages, and fails the receives that wait for one.
  void stop_receiving(std::error_code reason);

 private:
  pds::verdict on_send(pds::context& on, std::int64_t index, const wire::packet& whole, wire::return_code refusal);
  wire::return_code take_whole(correspondent& from, const wire::ses_request& header, std::span<const std::byte> data);

  task::environment& env_;
  pds::delivery& delivery_;
  task::event& progress_;
  budget charges_;
  exposure_table exposed_;
  mailbox messages_;
  ses::datagrams datagrams_;
  list<flow> flows_;
  std::size_t sends_ = 0;
  std::uint8_t generation_;
  bool receiving_ = true;
};

}  // namespace uet::ses
