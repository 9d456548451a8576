// The sender's handling of answers and of their absence. Loss is judged by time, never by a count of later packets.
#include <bit>

#include "pds/context.hpp"
#include "pds/sender.hpp"

namespace uet::pds {

bool sender::plausible(const wire::ack& ack) const {
  const std::int64_t cumulative = index_of(ack.cack_psn);
  if (cumulative < -1 || cumulative >= packets_.end()) return false;
  if (!ack.p && cumulative + ack.ack_psn_offset >= packets_.end()) return false;
  const auto sack_length = static_cast<std::int64_t>(std::bit_width(ack.sack_bitmap));
  return sack_length == 0 || cumulative + ack.sack_psn_offset + sack_length <= packets_.end();
}

void sender::on_ack(const wire::ack& ack, const wire::packet& whole) {
  const std::int64_t cumulative = index_of(ack.cack_psn);
  const std::int64_t oldest = packets_.first();
  const std::int64_t newest_before = newest_arrival_;
  cc::window::feedback feedback{{.host_delay = env_.host_delay}, ack.m, ack.rcv_cwnd_pend, ack.restore_cwnd};
  if (ack.type != wire::pds_type::ack) {
    psn_window_ = ack.mpr == 0 ? receiver::window : std::min(128 * std::int64_t{ack.mpr}, receiver::window);
  }

  // The explicit response comes first, since CACK would take it for a success.
  if (const std::int64_t named = cumulative + ack.ack_psn_offset; !ack.p) {
    const std::optional<duration> took = time_ack(named, ack.retx);
    const duration service = ack.service_time * service_time_unit;
    if (took && service < *took && ack.service_time != 0xffff) feedback.round_trip = *took - service;
    if (took && peer_.ports.outdated(packets_[named].last_sent)) {
      feedback.round_trip.reset();
      feedback.marked = false;
    }
    if (ack.req == wire::ack_demand::clear) {
      clear_wanted_ = std::max(clear_wanted_, named);
      clear_told_ = std::min(clear_told_, named - 1);
    }
    const wire::ses_response* response = whole.as_response();
    if (packets_.holds(named) && response != nullptr && response->opcode == wire::response_opcode::no_response) {
      packets_[named].result_pending = !context_.id().ordered;  // In order, CACK passes only what is processed.
      feedback.bytes += arrived(packets_[named], ack.m);
    } else if (packets_.holds(named)) {
      feedback.bytes += answered(packets_[named], ack.m, &whole);
    }
  }
  for (std::int64_t index = oldest; index <= cumulative && packets_.holds(index); ++index) {
    if (!packets_[index].result_pending) feedback.bytes += answered(packets_[index], ack.m, nullptr);
  }
  while (!packets_.empty() && packets_.front().state == fate::answered) packets_.pop_front();
  feedback.bytes += apply_sack(cumulative + ack.sack_psn_offset, ack.sack_bitmap, ack.m);

  if (feedback.bytes != 0 || packets_.first() != oldest) {
    peer_.window.acknowledged(feedback, env_.now());
    quiet_since_ = env_.now();
    timeouts_ = 0;
    rearm();
    context_.check_drained();
  } else if (newest_arrival_ != newest_before) {
    rearm();
  }
  if (has_work()) context_.schedule();
  peer_.resume();
}

// The echoed RETX flag tells which copy of a packet an ACK is for.
std::optional<duration> sender::time_ack(std::int64_t index, bool for_resend) {
  if (!packets_.remembers(index)) return std::nullopt;
  sent_packet& packet = packets_[index];
  if (packet.resends != 0 && !for_resend) {
    ++env_.stats.spurious_retransmissions;
    const duration took = env_.now() - packet.first_sent;
    if (packet.overtaken) peer_.round_trip.reordered(took - newest_round_trip_);
    packet.overtaken = false;
    if (packet.state != fate::answered) peer_.round_trip.sample(took, env_.now());
    return std::nullopt;
  }
  // A SACK bit may have told of a resent packet already, but not of which copy.
  const bool known = packet.state == fate::answered || packet.state == fate::arrived;
  if (known && (packet.resends == 0 || packet.serial <= newest_arrival_)) return std::nullopt;
  const duration took = env_.now() - packet.last_sent;
  if (packet.serial > newest_arrival_) {
    newest_arrival_ = packet.serial;
    newest_round_trip_ = took;
  } else if (packet.resends == 0) {
    peer_.round_trip.reordered(took - newest_round_trip_);
  }
  // A timeout alone may be a pause of the peer. That the probe was the first copy to be answered shows a loss.
  if (!known && packet.timed_out && packet.part.length >= payload_mtu::bulky) tell_window_of_loss(packet);
  if (known || packet.resends > 1) return std::nullopt;
  peer_.round_trip.sample(took, env_.now());
  return took;
}

void sender::leave_network(sent_packet& packet, fate next) {
  if (std::exchange(packet.state, next) != fate::in_flight) return;
  peer_.window.left(packet.cost);
  --in_flight_;
}

std::size_t sender::arrived(sent_packet& packet, bool marked) {
  if (packet.state == fate::arrived || packet.state == fate::answered) return 0;
  if (packet.overtaken && packet.resends == 0) peer_.window.loss_was_mistaken();
  leave_network(packet, fate::arrived);
  if (packet.leads_run) peer_.ports.delivered(packet.port, marked);
  if (packet.ever_arrived) return 0;  // It was a probe for a response, and shows no progress.
  packet.ever_arrived = true;
  peer_.mtu.delivered(packet.part.length, env_.now(), peer_.round_trip.smoothed());
  if (packet.resends == 0 && packet.serial > newest_arrival_) {
    newest_arrival_ = packet.serial;
    newest_round_trip_ = env_.now() - packet.last_sent;
  }
  return packet.cost;
}

std::size_t sender::answered(sent_packet& packet, bool marked, const wire::packet* ack) {
  if (packet.state == fate::answered) return 0;
  const std::size_t bytes = arrived(packet, marked);
  packet.state = fate::answered;
  outbound& owner = *packet.owner;
  owner.answered(packet.part, ack);
  --owner.unanswered_;
  release(owner, {});
  return bytes;
}

// A SACK bit stops resends but completes nothing: the packet's response may have been an error whose ACK was lost.
std::size_t sender::apply_sack(std::int64_t base, std::uint64_t bits, bool marked) {
  std::size_t bytes = 0;
  for (; bits != 0; bits &= bits - 1) {
    if (const std::int64_t index = base + std::countr_zero(bits); packets_.holds(index))
      bytes += arrived(packets_[index], marked);
  }
  return bytes;
}

void sender::tell_window_of_loss(const sent_packet& packet) {
  if (!peer_.ports.outdated(packet.last_sent)) peer_.window.lost(packet.cost, env_.now());
}

void sender::mark_lost(std::int64_t index) {
  packets_[index].timed_out = false;
  leave_network(packets_[index], fate::lost);
  lost_.push_back(index);
  context_.schedule();
}

void sender::resend_at_once(wire::psn number, wire::nack_code cause) {
  const std::int64_t index = index_of(number);
  const sent_packet& packet = packets_[index];
  if (packet.state != fate::in_flight) return;
  if (cause == wire::nack_code::trimmed || cause == wire::nack_code::trimmed_last_hop) {
    if (!peer_.ports.outdated(packet.last_sent)) peer_.window.trimmed(packet.cost, env_.now());
    if (packet.leads_run && cause == wire::nack_code::trimmed) peer_.ports.trimmed(packet.port);
    packets_[index].strikes = 0;  // Its size was not to blame.
    quiet_since_ = env_.now();
  } else {
    tell_window_of_loss(packet);
  }
  mark_lost(index);
}

// Returns when the next packet that has been overtaken will have used up its allowance.
time_point sender::detect_losses() {
  // The queues on two paths may differ by a few base round trips before any packet has shown it.
  const duration spread = peer_.ports.active() ? 3 * peer_.window.base_round_trip() : duration::zero();
  const duration allowance = newest_round_trip_ + std::max(peer_.round_trip.reorder_window(), spread);
  bool any_lost = false;
  time_point next = never;
  for (; !transmissions_.empty(); transmissions_.pop_front()) {
    const std::int64_t index = transmissions_.front();
    if (!packets_.holds(index)) continue;
    sent_packet& packet = packets_[index];
    if (packet.state != fate::in_flight || packet.serial != transmissions_.first()) continue;
    if (packet.serial > newest_arrival_) break;
    if (packet.last_sent + allowance > env_.now()) {
      next = packet.last_sent + allowance;
      break;
    }
    packet.overtaken = true;
    any_lost = true;
    tell_window_of_loss(packet);
    if (packet.leads_run) peer_.ports.lost(packet.port);
    mark_lost(index);
  }
  if (any_lost) peer_.round_trip.lost();
  return next;
}

// The timer may run early, as sending moves `quiet_since_` without touching it. `on_timer` checks.
void sender::rearm() {
  const time_point next_loss = detect_losses();
  timer_.arm(packets_.empty() ? never : std::min(next_loss, quiet_since_ + peer_.round_trip.timeout(timeouts_)));
}

void sender::on_timer() {
  if (packets_.empty()) return;
  detect_losses();
  if (env_.now() < quiet_since_ + peer_.round_trip.timeout(timeouts_)) {
    rearm();
    return;
  }
  if (lost_.empty()) {
    const std::int64_t index = probe_candidate();
    const bool might_be_too_large = timeouts_ != 0 && packets_[index].part.length > payload_mtu::harmless;
    mark_lost(index);
    ++env_.stats.timeouts;
    packets_[index].timed_out = true;
    if (peer_.guards_syn) {
      peer_.unverified |= !context_.established();
      if (!context_.established() || might_be_too_large) peer_.on_doubt();
    }
  }
  if (timeouts_ != 0 && !context_.route().fabric) peer_.ports.silent(peer_.round_trip.timeout(timeouts_));
  if (timeouts_ != 0 && context_.route().fabric) peer_.on_path_doubt();
  if (++timeouts_ == 4 && peer_.last_answer < quiet_since_) peer_.window.stalled();
  probing_ = true;
  quiet_since_ = env_.now();
  context_.schedule();
  rearm();
}

// The answer to the newest packet exposes every loss before it. With none in flight, a response has gone missing.
std::int64_t sender::probe_candidate() {
  for (std::int64_t serial = transmissions_.end(); serial-- > transmissions_.first();) {
    const std::int64_t index = transmissions_[serial];
    if (packets_.holds(index) && packets_[index].state == fate::in_flight) return index;
  }
  return packets_.first();
}

}  // namespace uet::pds
