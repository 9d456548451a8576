// A PDC's work for each packet.
#include "pds/context.hpp"

#include "base/failure.hpp"
#include "pds/delivery.hpp"

namespace uet::pds {
namespace {

using wire::control_type;
using wire::nack_code;

// What UET adds to a packet's size when it counts bytes received: the UDP header, and 40 for the layers below.
constexpr std::size_t nominal_overhead = 8 + 40;

enum class remedy : std::uint8_t { resend_at_once, resend_on_timer, give_up };

remedy remedy_for(nack_code code) {
  switch (code) {
    case nack_code::trimmed:
    case nack_code::trimmed_last_hop:
    case nack_code::trimmed_ack:
    case nack_code::packet_not_received:
    case nack_code::ack_with_data:
    case nack_code::inferred_loss: return remedy::resend_at_once;
    case nack_code::invalid_dpdcid:
    case nack_code::pdc_header_mismatch:
    case nack_code::closing:
    case nack_code::closing_in_error:
    case nack_code::response_unavailable:
    case nack_code::invalid_syn:
    case nack_code::pdc_mode_mismatch:
    case nack_code::unexpected_event:
    case nack_code::experimental_fatal: return remedy::give_up;
    default: return remedy::resend_on_timer;
  }
}

std::size_t parking_cost(const wire::packet& whole) { return sizeof(receiver::parked_packet) + whole.data.size(); }

}  // namespace

void context::heard(wire::pdc_id remote_id) {
  peer_.last_heard = env_.now();
  if (!established() && remote_id != wire::pdc_id::none) {
    id_.remote = remote_id;
    peer_.resume();
  }
}

receiver::trigger context::trigger_of(const wire::sequenced& header, const origin& from) const {
  return {.index = receiver_.index_of(header.psn),
          .arrived = env_.now(),
          .marked = from.marked,
          .resent = header.retx,
          .wants_own_ack = header.ar || header.retx};
}

void context::answer_to(const origin& from) {
  their_port_ = from.path.remote.port;
  our_entropy_ = from.path.entropy;
  asked_on_fabric_ = from.path.fabric;
}

// Deals with every packet that is not new, and returns true for one that is.
bool context::admit(const receiver::trigger& cause, const wire::sequenced& header, const origin& from) {
  const receiver::standing standing = receiver_.classify(cause.index);
  if (standing == receiver::standing::ancient) {
    ++env_.stats.dropped_stray;
    return false;
  }
  if (standing == receiver::standing::beyond_window) {
    refuse(nack_code::psn_outside_window, header, from);
    return false;
  }
  if (peer_.is_stranger && !header.to.syn) peer_.on_address_proven();
  heard(header.spdcid);
  last_request_ = env_.now();
  answer_to(from);
  if (from.path.fabric && !route_.fabric) peer_.review_path();
  if (header.retx && route_.fabric && !from.path.fabric) peer_.on_path_doubt();  // The peer has fallen back.
  if (standing == receiver::standing::duplicate) {
    ++env_.stats.duplicates;
    receiver_.acknowledge_again(cause);
    owe_acks();
    return false;
  }
  if (closed_by_peer_) {
    refuse(nack_code::closing, header, from);
    return false;
  }
  if (header.retx) layer_.share().on_loss(env_.now());
  return true;
}

void context::on_request(const wire::request& header, const wire::packet& whole, const origin& from) {
  if (header.ordered() != id_.ordered) return refuse(nack_code::pdc_mode_mismatch, header, from);
  const receiver::trigger cause = trigger_of(header, from);
  const std::int64_t unanswered = std::max(-header.clear_psn_offset, 1);
  if (cause.index - unanswered < receiver_.next_expected()) receiver_.clear_through(cause.index - unanswered);
  if (!admit(cause, header, from)) return;

  if (!receiver_.may_store_response(cause.index)) return refuse(nack_code::no_resource, header, from);
  const bool must_wait =
      id_.ordered && (cause.index != receiver_.next_expected() || receiver_.next_parked() != nullptr);
  const verdict result =
      must_wait ? verdict{.outcome = verdict::kind::no_room} : layer_.upper().on_request(*this, cause.index, whole);
  if (ended_) return;
  if (result.outcome != verdict::kind::no_room) {
    receiver_.accept(cause, result, from.size + nominal_overhead);
  } else if (id_.ordered && !peer_.is_stranger && reserve_parking(parking_cost(whole))) {
    receiver_.park(cause, whole, from.size + nominal_overhead);
  } else {
    return refuse(nack_code::no_resource, header, from);
  }
  if (receiver_.has_parked()) process_parked();
  const auto on_their_way =
      static_cast<std::uint32_t>(std::max<std::int64_t>(unanswered - receiver_.out_of_order(), 1));
  peer_outstanding_ = on_their_way * cc::packet_cost(from.size - std::min(from.size, layer_.packet_overhead()));
  const wire::ses_request* const message = whole.as_request();
  const bool more_follows = !header.to.syn && (message == nullptr || !message->eom);
  if (!ended_ && (!more_follows || !receiver_.may_defer_ack())) owe_acks();
  if (message == nullptr || message->rendezvous()) return;
  if (message->som && message->eom) return layer_.moderation().on_short_message(env_.now());
  layer_.moderation().expect(message->request_length - std::min(message->message_offset, message->request_length));
}

bool context::reserve_parking(std::size_t bytes) {
  if (peer_.reordering_bytes_ + bytes > delivery::max_reordering_bytes_per_peer ||
      layer_.reordering_bytes_ + bytes > delivery::max_reordering_bytes) {
    return false;
  }
  for (std::size_t* const total : {&parked_bytes_, &peer_.reordering_bytes_, &layer_.reordering_bytes_})
    *total += bytes;
  return true;
}

void context::release_parking(std::size_t bytes) {
  for (std::size_t* const total : {&parked_bytes_, &peer_.reordering_bytes_, &layer_.reordering_bytes_})
    *total -= bytes;
}

void context::process_parked() {
  while (const receiver::parked_packet* const next = receiver_.next_parked()) {
    const verdict result = layer_.upper().on_request(*this, next->cause.index, next->headers);
    if (ended_ || result.outcome == verdict::kind::no_room) return;
    release_parking(parking_cost(next->headers));
    receiver_.unpark(result);
    owe_acks();
  }
}

void context::on_control(const wire::control& packet, const origin& from) {
  receiver::trigger cause = trigger_of(packet, from);
  const std::int64_t payload_index = receiver_.index_of(wire::psn{packet.payload});
  switch (packet.ctl_type) {
    case control_type::ack_request:
      if (receiver_.classify(cause.index) != receiver::standing::duplicate) {
        return refuse(nack_code::packet_not_received, packet, from);
      }
      answer_to(from);
      receiver_.acknowledge_again(cause);
      return owe_acks();
    case control_type::probe:
      cause.index = std::clamp<std::int64_t>(payload_index, 0, receiver_.next_expected() + receiver::window);
      cause.probe = packet.probe_opaque;
      answer_to(from);
      receiver_.acknowledge_again(cause);
      return owe_acks();
    case control_type::clear_command:
      if (payload_index < receiver_.next_expected()) receiver_.clear_through(payload_index);
      return;
    case control_type::clear_request: return sender_.repeat_clear();
    case control_type::credit:
    case control_type::credit_request: ++env_.stats.dropped_stray; return;
    default: return on_sequenced_control(packet, cause, from);
  }
}

void context::on_sequenced_control(const wire::control& packet, const receiver::trigger& cause, const origin& from) {
  const bool is_close = packet.ctl_type == control_type::close_command;
  const bool asks_to_close = packet.ctl_type == control_type::close_request;
  if ((is_close && initiator()) || (asks_to_close && !initiator())) {
    ++env_.stats.dropped_stray;
    return;
  }
  if (!admit(cause, packet, from)) return;
  if (is_close) {
    // The Close has overtaken the answers to read data, and without them that send would never complete.
    if (holds_ != 0) return refuse(nack_code::no_resource, packet, from);
    receiver_.clear_through(cause.index);
    closed_by_peer_ = true;
    changed_.notify();
  }
  receiver_.accept(cause, {}, 0);
  owe_acks();
  if (asks_to_close) retire();
  process_parked();
}

void context::on_ack(const wire::ack& ack, const wire::packet& whole) {
  if (!sender_.plausible(ack)) {
    ++env_.stats.dropped_stray;
    return;
  }
  if (peer_.is_stranger) peer_.on_address_proven();
  heard(ack.spdcid);
  peer_.last_answer = env_.now();
  sender_.on_ack(ack, whole);
  if (ack.req == wire::ack_demand::close && initiator()) retire();
}

void context::on_nack(const wire::nack& nack) {
  if (!sender_.awaits(nack.nack_psn)) {
    ++env_.stats.dropped_stray;
    return;
  }
  ++env_.stats.nacks_received;
  const remedy action = remedy_for(nack.nack_code);
  if (action != remedy::give_up) {
    // What was refused to a stranger may well be taken from one who can name the PDC.
    const bool learnt_name = !established() && nack.spdcid != wire::pdc_id::none;
    heard(nack.spdcid);
    if (action == remedy::resend_at_once || learnt_name) sender_.resend_at_once(nack.nack_psn, nack.nack_code);
    return;
  }
  // A repeated Close draws a NACK when the first one worked and only its ACK was lost.
  const bool was_closing = command_.carrier() != nullptr && command_.kind != control_type::noop;
  if (!was_closing) peer_.on_disowned();
  abort(failure(nack.nack_code == nack_code::closing ? errc::peer_closed : errc::peer_restarted,
                peer_.where().to_string()));
}

void context::refuse(nack_code code, const wire::sequenced& header, const origin& from) {
  const auto expected = static_cast<std::uint32_t>(id_.first_psn + receiver_.next_expected());
  layer_.send_nack(code, header, from, id_.local, id_.ordered ? expected : 0);
}

void context::schedule() {
  if (ended_) return;
  peer_.sending_.push_back_once(*this);
  layer_.schedule(peer_);
}

void context::owe_acks() {
  if (list<context, owes_acks>::linked(*this)) return;
  peer_.owing_.push_back(*this);
  layer_.schedule_acks(peer_);
}

std::size_t context::transmit(std::size_t quantum) {
  if (initiator() && stale()) retire();
  const std::size_t sent = sender_.transmit(quantum);
  if (sent != 0) last_sent_ = env_.now();
  if (!sender_.idle()) peer_.on_waiting();
  return sent;
}

void context::send_clear(wire::psn through) {
  wire::control packet;
  packet.ctl_type = control_type::clear_command;
  packet.spdcid = id_.local;
  packet.to.dpdcid = id_.remote;
  packet.payload = static_cast<std::uint32_t>(through);
  out_.add(route_, {}, packet);
}

void context::send_acks() {
  path back = route_;
  back.fabric &= asked_on_fabric_;  // A peer that has left the fast path may not hear it.
  back.peer_port = route_.remote.port;
  if (!back.fabric) back.remote.port = their_port_;
  back.entropy = back.fabric ? 0 : our_entropy_;
  receiver_.pay_acks(env_.now(), [&](wire::ack ack, const std::optional<wire::ses_response>& response,
                                     std::span<const std::byte> data) {
    ack.spdcid = id_.local;
    ack.dpdcid = id_.remote;
    ack.rcv_cwnd_pend = layer_.share().penalty(peer_.share, peer_outstanding_, env_.now());
    if (response) {
      const detail::const_ranges bytes{data};
      out_.add(back, {&bytes, 0, data.size(), true}, ack, *response);
    } else {
      out_.add(back, {}, ack);
    }
  });
}

}  // namespace uet::pds
