#pragma once

#include <memory>

#include "pds/receiver.hpp"
#include "pds/sender.hpp"
#include "task/event.hpp"
#include "task/routine.hpp"

namespace uet::pds {

/// Where a packet came from, and what the network did to it.
struct origin {
  const uet::path& path;
  bool marked;
  std::size_t size;
};

/// State that the layer above keeps with a PDC.
class attachment : public cached {
 public:
  attachment() = default;
  attachment(const attachment&) = delete;
  attachment& operator=(const attachment&) = delete;
  virtual ~attachment() = default;

  virtual void context_ended(std::error_code reason) = 0;
};

/// A packet delivery context (PDC): one reliable association with a peer, with a sequence space in each direction.
class context final : public cached,
                      public list_node<of_peer>,
                      public list_node<has_data>,
                      public list_node<owes_acks> {
 public:
  struct identity {
    wire::pdc_id local{};
    wire::pdc_id remote{};  ///< None while an initiator is still sending SYN.
    wire::psn first_psn{};
    bool ordered = false;
    std::optional<pds::lane> lane;  ///< Set on the initiator's side only.
  };

  context(delivery& layer, remote& peer, const identity& id, const path& route);

  remote& peer() const { return peer_; }
  const identity& id() const { return id_; }
  wire::psn first_psn() const { return id_.first_psn; }
  bool initiator() const { return id_.lane.has_value(); }
  bool established() const { return id_.remote != wire::pdc_id::none; }
  bool closed_by_peer() const { return closed_by_peer_; }
  bool ended() const { return ended_; }
  bool busy() const { return !sender_.idle() || holds_ != 0; }
  const path& route() const { return route_; }
  sender& outgoing() { return sender_; }
  const receiver& incoming() const { return receiver_; }

  /// Keeps the PDC open, and checks that the peer still knows it, while an exchange goes on with no packet in flight.
  void hold() { ++holds_; }
  void release();
  /// Starts an orderly close. New messages go to another PDC.
  void retire();
  /// Ends it at once, without a word to the peer.
  void abort(std::error_code reason);

  void on_request(const wire::request& header, const wire::packet& whole, const origin& from);
  void on_control(const wire::control& packet, const origin& from);
  void on_ack(const wire::ack& ack, const wire::packet& whole);
  void on_nack(const wire::nack& nack);

  /// Offers the layer above the packets of an ordered PDC that it had no room for.
  void process_parked();

  std::size_t transmit(std::size_t quantum);
  void send_acks();

  std::unique_ptr<attachment> upper;

 private:
  friend class remote;
  friend class sender;

  /// A control packet that takes a PSN.
  class command final : public outbound {
   public:
    wire::control_type kind{};

   private:
    piece next_piece(context& /*on*/) override { return piece{}; }
    void write(const piece& /*part*/, framer& frame) override { frame.control(kind); }
  };

  task::routine live_as_initiator();
  task::routine live_as_target();
  task::routine perform(wire::control_type kind);
  bool stale() const;
  void end(std::error_code reason);

  void heard(wire::pdc_id remote_id);
  receiver::trigger trigger_of(const wire::sequenced& header, const origin& from) const;
  void answer_to(const origin& from);
  bool admit(const receiver::trigger& cause, const wire::sequenced& header, const origin& from);
  void on_sequenced_control(const wire::control& packet, const receiver::trigger& cause, const origin& from);
  void refuse(wire::nack_code code, const wire::sequenced& header, const origin& from);
  void owe_acks();
  bool reserve_parking(std::size_t bytes);
  void release_parking(std::size_t bytes);

  wire::outbox& out() const { return out_; }
  void send_clear(wire::psn through);
  void schedule();
  void check_drained() {
    if (retired_ || awaiting_command_) changed_.notify();
  }

  delivery& layer_;
  task::environment& env_;
  wire::outbox& out_;
  remote& peer_;
  identity id_;
  path route_;
  /// ACKs go back by the ports that the last request came by, and so tell of its path.
  std::uint16_t their_port_;
  std::uint16_t our_entropy_ = 0;
  sender sender_;
  receiver receiver_;
  command command_;

  std::size_t parked_bytes_ = 0;
  time_point last_sent_ = never;
  time_point last_request_;
  std::uint32_t holds_ = 0;
  std::uint32_t peer_outstanding_ = 0;  ///< About how many bytes the peer has on their way to us.
  bool retired_ = false;
  bool awaiting_command_ = false;
  bool asked_on_fabric_ = false;
  bool closed_by_peer_ = false;
  bool ended_ = false;

  task::event changed_;
  task::routine life_;
};

}  // namespace uet::pds
