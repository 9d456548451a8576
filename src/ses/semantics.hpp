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
  /// `progress` is notified when the last work ends.
  semantics(task::environment& env, pds::delivery& delivery, task::event& progress);

  task::environment& env() const { return env_; }
  pds::delivery& delivery() const { return delivery_; }
  budget& charges() { return charges_; }
  exposure_table& exposed() { return exposed_; }
  mailbox& messages() { return messages_; }
  mailbox& requests() { return requests_; }
  mailbox& replies() { return replies_; }
  ses::datagrams& datagrams() { return datagrams_; }
  const ses::datagrams& datagrams() const { return datagrams_; }
  list<flow>& flows() { return flows_; }

  /// Counts the operations that closing waits for.
  void work_began() { ++work_; }
  void work_ended() {
    if (--work_ == 0) note_progress();
  }
  bool working() const { return work_ != 0 || datagrams_.has_work(); }
  void note_progress() { progress_.notify(); }

  /// The answer to a request that is not for this endpoint, or is in the wrong place.
  std::optional<pds::verdict> screen(const pds::context& on, const wire::ses_request& header) const;
  /// Takes sends, reads and void packets that have passed the screen.
  pds::verdict on_request(pds::context& on, std::int64_t index, const wire::packet& whole);
  static pds::verdict on_read_data(pds::context& on, const wire::packet& whole);
  /// Whether a request is for this endpoint, or else why not.
  wire::return_code check_address(const wire::ses_request& header) const;
  message_info describe(const correspondent& from, const wire::ses_request& header) const;
  /// The error for a peer's refusal.
  std::error_code explain(correspondent& peer, wire::return_code code) const;

  /// Takes no more messages or calls, and fails the receives that wait for one. Replies still come in.
  void stop_receiving(std::error_code reason);
  void discard_held();

 private:
  pds::verdict on_send(pds::context& on, std::int64_t index, const wire::packet& whole, wire::return_code refusal);
  mailbox& mailbox_at(std::uint16_t resource_index);
  wire::return_code take_whole(mailbox& box, correspondent& from, const wire::ses_request& header,
                               std::span<const std::byte> data);

  task::environment& env_;
  pds::delivery& delivery_;
  task::event& progress_;
  budget charges_;
  exposure_table exposed_;
  mailbox messages_;
  mailbox requests_;
  mailbox replies_;
  ses::datagrams datagrams_;
  list<flow> flows_;
  std::size_t work_ = 0;
  std::uint8_t generation_;
};

}  // namespace uet::ses
