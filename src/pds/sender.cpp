// Queueing and transmission. What happens when answers come, or fail to, is in recovery.cpp.
#include "pds/sender.hpp"

#include "base/inlining.hpp"
#include "pds/context.hpp"

namespace uet::pds {

sender::sender(context& owner, remote& peer, task::environment& env)
    : context_(owner),
      peer_(peer),
      env_(env),
      message_id_(static_cast<std::uint16_t>(owner.first_psn())),
      timer_(env.timers, *this) {}

void sender::enqueue(outbound& message) {
  assert(message.carrier_ == nullptr || message.carrier_ == &context_);
  message.carrier_ = &context_;
  queue_.push_back_once(message);
  context_.schedule();
}

void sender::withdraw(outbound& message) {
  queue_.erase(message);
  if (message.unanswered_ == 0) message.carrier_ = nullptr;
  context_.check_drained();
}

list<outbound> sender::withdraw_movable() {
  list<outbound> taken;
  for (outbound& each : queue_) {
    if (each.unanswered_ != 0 || !each.movable()) continue;
    withdraw(each);
    taken.push_back(each);
  }
  return taken;
}

void sender::release(outbound& owner, std::error_code error) {
  if (owner.unanswered_ != 0 || owner.queued()) return;
  owner.carrier_ = nullptr;
  owner.settled(error);
}

void sender::abandon(std::error_code reason) {
  timer_.disarm();
  lost_.clear();
  clear_wanted_ = -1;
  while (!packets_.empty()) {
    sent_packet& packet = packets_.front();
    packets_.pop_front();
    if (packet.state == fate::answered) continue;
    leave_network(packet, fate::answered);
    --packet.owner->unanswered_;
    release(*packet.owner, reason);
  }
  while (outbound* const message = queue_.pop_front()) release(*message, reason);
}

std::int64_t sender::index_of(wire::psn number) const {
  return packets_.first() + (number - (context_.first_psn() + packets_.first()));
}

bool sender::held_back() const { return peer_.unverified && !context_.established(); }

// A PDC with nothing in flight may always send, so that a small message never waits for a bulk transfer's window.
bool sender::window_open() const {
  if (in_flight_ == 0 || probing_) return true;
  return peer_.window.open() &&
         (context_.established() || peer_.ports.proven() > 1 || peer_.window.in_flight() < opening_burst);
}

bool sender::can_send() const {
  return (!lost_.empty() || (!queue_.empty() && may_number())) && window_open() && !held_back();
}

std::size_t sender::transmit(std::size_t quantum) {
  std::size_t sent = 0;
  const bool pads = peer_.takes_padding && !context_.route().fabric;  // The fast path has no batches to fill.
  leveller burst = pads ? leveller{peer_.window, peer_.mtu} : leveller{};
  // Running over the quantum to fill a batch is cheaper than starting another next time.
  while (can_send() && (sent < quantum || context_.out().last_batch_has_room())) {
    if (lost_.empty()) {
      sent += send_new(burst);
    } else {
      const std::int64_t index = lost_.front();
      lost_.pop_front();
      sent += resend(index);
    }
  }
  if (owes_clear()) {
    clear_told_ = packets_.first() - 1;
    context_.send_clear(context_.first_psn() + clear_told_);
  }
  if (sent != 0) {
    quiet_since_ = env_.now();
    if (!timer_.armed()) rearm();
  }
  return sent;
}

UET_FLATTEN std::size_t sender::send_new(leveller& burst) {
  outbound& message = *queue_.front();
  const piece part = message.next_piece(context_);
  if (part.last) queue_.erase(message);
  if (!part.exists) {
    release(message, {});
    context_.check_drained();
    return 0;
  }
  ++message.unanswered_;
  const std::int64_t index = packets_.end();
  sent_packet& packet = packets_.emplace_back();
  packet.owner = &message;
  packet.first_sent = env_.now();
  packet.part = part;
  const std::uint16_t padding = burst.padding_for(part, queue_.empty());
  packet.cost = static_cast<std::uint16_t>(cc::packet_cost(std::size_t{part.length} + padding));
  const bool ends_burst = queue_.empty() || !may_number() || !peer_.window.has_room(2 * std::size_t{packet.cost});
  // Asking a few times in each window keeps it sliding, without the cost of an ACK for every batch.
  since_ack_request_ += packet.cost;
  emit(index, packet, ends_burst || since_ack_request_ >= std::min(peer_.window.size() / 4, ack_interval), padding);
  return packet.cost;
}

std::size_t sender::resend(std::int64_t index) {
  if (!packets_.holds(index) || packets_[index].state != fate::lost) return 0;
  sent_packet& packet = packets_[index];
  peer_.window.loss_confirmed();
  check_size(packet);
  packet.resends = static_cast<std::uint8_t>(std::min(packet.resends + 1, 255));
  ++env_.stats.retransmissions;
  ++peer_.retransmissions;
  emit(index, packet, true);
  return packet.cost;
}

// A path that silently drops large packets shows as one packet vanishing again and again while the peer answers others.
void sender::check_size(sent_packet& packet) {
  const std::uint32_t length = packet.part.length;
  if (length <= payload_mtu::harmless || packet.ever_arrived || peer_.path_in_doubt) return;
  if (peer_.mtu.delivered_since(length, packet.last_sent)) {
    packet.strikes = 0;  // It is not cleared for good: the path may have narrowed just behind that packet.
  } else if (peer_.last_answer > packet.last_sent) {
    ++packet.strikes;
  }
  if (length <= peer_.mtu.get() && packet.strikes < payload_mtu::strikes_for(length)) return;
  peer_.reduce_payload_below(length);
  packet.owner->too_large(packet.part);
  packet.part.length = 0;
}

// Short packets and ordered ones keep to one path.
void sender::choose_port(sent_packet& packet) {
  if (packet.resends != 0 || in_flight_ == 0) run_ = {};
  if (packet.resends != 0) peer_.ports.end_visit();
  packet.leads_run = false;
  if (context_.route().fabric) {
    packet.port = 0;
  } else if (packet.part.length >= payload_mtu::bulky && !context_.id().ordered) {
    packet.leads_run = peer_.ports.extend(run_, packet.part.length);
    packet.port = run_.port;
  } else if (run_.packets != 0 && packet.part.length != 0 && context_.out().last_batch_has_room()) {
    packet.port = run_.port;  // As the short end of the run's batch, it costs nothing.
  } else {
    packet.port = peer_.ports.steady();
    if (packet.port != 0) peer_.ports.survey();  // Our own port may have healed.
  }
  context_.route_.entropy = peer_.ports.entropy_of(packet.port);
}

void sender::emit(std::int64_t index, sent_packet& packet, bool wants_ack, std::uint16_t padding) {
  // A Linux router queues and drops a batch whole, which a window of a few packets cannot afford.
  if (peer_.window.size() < fewest_to_batch * packet.cost && context_.out().last_batch_has_room())
    context_.out().flush();
  choose_port(packet);
  packet.state = fate::in_flight;
  packet.last_sent = env_.now();
  packet.serial = transmissions_.end();
  transmissions_.push_back(index);
  peer_.window.sent(packet.cost);
  ++in_flight_;
  probing_ = false;
  if (wants_ack) since_ack_request_ = 0;
  clear_told_ = packets_.first() - 1;

  const context::identity& id = context_.id();
  const wire::destination to{.syn = !context_.established(),
                             .dpdcid = id.remote,
                             .pdc_info = packet.port != 0 ? wire::destination::from_side_port : std::uint8_t{},
                             .psn_offset = static_cast<std::uint16_t>(index)};
  framer frame{
      context_.out(),
      context_.route(),
      {.retx = packet.resends != 0, .ar = wants_ack, .psn = id.first_psn + index, .spdcid = id.local, .to = to},
      id.ordered,
      static_cast<std::int16_t>(clear_told_ - index),
      padding};
  packet.owner->write(packet.part, frame);
}

void sender::repeat_clear() {
  clear_told_ = -1;
  clear_wanted_ = packets_.first() - 1;
  context_.schedule();
}

}  // namespace uet::pds
