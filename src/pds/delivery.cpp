#include "pds/delivery.hpp"

namespace uet::pds {
namespace {

using wire::nack_code;

/// The bytes that one PDC sends before the next has its turn: about one full GSO batch.
constexpr std::size_t bytes_per_visit = std::size_t{56} << 10;

constexpr std::size_t burst_of_contexts = 256;

bool names_peer_side(const context& known, wire::pdc_id remote_id) {
  return !known.established() || known.id().remote == remote_id;
}

}  // namespace

delivery::delivery(task::environment& env, packet_sink& network, wire::outbox& out, client& upper,
                   std::size_t socket_buffer)
    : env_(env), network_(network), out_(out), upper_(upper), share_(socket_buffer), moderation_(socket_buffer) {}

std::size_t delivery::packet_overhead() const {
  return wire::request{}.size() + wire::ses_request{}.size() + out_.framing_size();
}

context* delivery::open(remote& peer, lane kind) {
  if (contexts_.size() == max_contexts) return nullptr;
  return &create(peer,
                 {.first_psn = wire::psn{static_cast<std::uint32_t>(env_.random())},
                  .ordered = kind == lane::channel,
                  .lane = kind},
                 peer.route());
}

context& delivery::create(remote& peer, context::identity id, const path& route) {
  auto number = static_cast<std::uint16_t>(env_.random() >> 48);  // Only the peer is to know it.
  while (number == 0 || contexts_.contains(number)) ++number;
  id.local = wire::pdc_id{number};
  return *contexts_.emplace(number, std::make_unique<context>(*this, peer, id, route)).first->second;
}

void delivery::bury(context& ended) {
  if (!ended.initiator()) closed_.remember({ended.peer().where(), ended.id().remote, ended.first_psn()});
  const auto entry = contexts_.find(static_cast<std::uint16_t>(ended.id().local));
  buried_.push_back(std::move(entry.value()));
  contexts_.erase(static_cast<std::uint16_t>(ended.id().local));
  upper_.on_context_ended();
}

void delivery::forget(remote& peer) {
  sending_.erase(peer);
  owing_.erase(peer);
}

void delivery::close_all() {
  closing_ = true;
  std::vector<context*> open;  // Retiring one may open another, and move the table.
  open.reserve(contexts_.size());
  for (const auto& [id, each] : contexts_) open.push_back(each.get());
  for (context* each : open) each->retire();
}

void delivery::transmit(std::size_t budget) {
  for (std::size_t sent = 0; sent < budget && !sending_.empty();) {
    remote& peer = *sending_.pop_front();
    sent += peer.transmit(bytes_per_visit);
    peer.send_acks();  // Straight after the data, where an ACK can be the short last segment of the same batch.
  }
  while (remote* const peer = owing_.pop_front()) peer->send_acks();
  if (buried_.empty()) return;
  most_contexts_ = std::max(most_contexts_, contexts_.size() + buried_.size());
  buried_.clear();
  // Or a burst of connections would go on costing memory after its peers had gone idle.
  if (most_contexts_ >= burst_of_contexts && contexts_.size() < most_contexts_ / 4) {
    most_contexts_ = contexts_.size();
    detail::release_spare_blocks();
  }
}

void delivery::on_packet(const wire::packet& whole, const origin& from) {
  if (const auto* request = std::get_if<wire::request>(&whole.pds)) {
    context* const target = request->to.syn ? find_or_open(*request, request->ordered(), whole, from)
                                            : find_addressed(*request, from, true);
    if (target != nullptr) target->on_request(*request, whole, from);
  } else if (const auto* ack = std::get_if<wire::ack>(&whole.pds)) {
    if (ack->spdcid == wire::pdc_id::none) {
      ++env_.stats.dropped_malformed;
    } else if (context* const target = find_answered(ack->dpdcid, ack->spdcid, from)) {
      target->on_ack(*ack, whole);
    }
  } else if (const auto* control = std::get_if<wire::control>(&whole.pds)) {
    on_control(*control, whole, from);
  } else if (const auto* nack = std::get_if<wire::nack>(&whole.pds); nack != nullptr && !nack->nt) {
    if (context* const target = find_answered(nack->dpdcid, nack->spdcid, from)) target->on_nack(*nack);
  } else {
    ++env_.stats.dropped_stray;
  }
}

// It opens no PDC and changes none.
void delivery::on_trimmed(std::span<const std::byte> bytes, const origin& from) {
  ++env_.stats.trimmed;
  const std::optional<wire::request> header = wire::decode_trimmed(bytes);
  if (header) send_nack(nack_code::trimmed, *header, from);
}

void delivery::on_control(const wire::control& packet, const wire::packet& whole, const origin& from) {
  using enum wire::control_type;
  const bool may_open = packet.ctl_type == noop || packet.ctl_type == negotiation;
  if (packet.to.syn && !may_open) {
    ++env_.stats.dropped_malformed;
    return;
  }
  const bool awaits_answer = may_open || packet.ctl_type == ack_request || packet.ctl_type == close_command ||
                             packet.ctl_type == close_request;
  context* const target =
      packet.to.syn ? find_or_open(packet, packet.isrod, whole, from) : find_addressed(packet, from, awaits_answer);
  if (target != nullptr) target->on_control(packet, from);
}

context* delivery::find(wire::pdc_id id) {
  const auto entry = contexts_.find(static_cast<std::uint16_t>(id));
  return entry != contexts_.end() ? entry->second.get() : nullptr;
}

// An open PDC is known by its identifiers and the IP address. The source port only picks a path.
context* delivery::find_answered(wire::pdc_id id, wire::pdc_id remote_id, const origin& from) {
  context* const known = find(id);
  if (known != nullptr && known->route().remote.ip == from.path.remote.ip &&
      (remote_id == wire::pdc_id::none || names_peer_side(*known, remote_id))) {
    return known;
  }
  ++env_.stats.dropped_stray;
  return nullptr;
}

context* delivery::find_addressed(const wire::sequenced& header, const origin& from, bool deserves_nack) {
  context* const known = find(header.to.dpdcid);
  if (known != nullptr && known->route().remote.ip == from.path.remote.ip && names_peer_side(*known, header.spdcid)) {
    return known;
  }
  ++env_.stats.dropped_stray;
  if (deserves_nack)
    send_nack(known == nullptr ? nack_code::invalid_dpdcid : nack_code::pdc_header_mismatch, header, from);
  return nullptr;
}

context* delivery::find_or_open(const wire::sequenced& header, bool ordered, const wire::packet& whole,
                                const origin& from) {
  const auto refuse = [&](nack_code code, wire::pdc_id own = {}) -> context* {
    send_nack(code, header, from, own);
    return nullptr;
  };
  if (header.spdcid == wire::pdc_id::none) {
    ++env_.stats.dropped_malformed;
    return nullptr;
  }
  const wire::psn first_psn = header.psn + -std::int64_t{header.to.psn_offset};
  path home = from.path;
  home.remote = from.path.peer();
  if ((header.to.pdc_info & wire::destination::from_side_port) != 0 && home.peer_port == 0) {
    const wire::ses_request* const request = whole.as_request();
    const remote* const sender = request != nullptr ? upper_.find_peer(home.remote.ip, request->initiator) : nullptr;
    if (sender == nullptr) return refuse(nack_code::no_pdc_available);  // Its resend will follow a hello.
    home.remote = sender->where();
  }
  if (!upper_.screen_syn(home.remote, from.size)) return refuse(nack_code::no_pdc_available);
  if (const remote* const known = upper_.find_peer(home.remote)) {
    for (context& each : known->contexts_) {
      if (each.initiator() || each.id().remote != header.spdcid) continue;
      return each.first_psn() == first_psn ? &each : refuse(nack_code::invalid_syn, each.id().local);
    }
  }
  if (closed_.contains({home.remote, header.spdcid, first_psn})) return refuse(nack_code::invalid_syn);
  if (closing_) return refuse(nack_code::closing);
  remote* const peer = contexts_.size() < max_inbound_contexts ? upper_.admit_peer(home, whole) : nullptr;
  if (peer == nullptr || peer->inbound_contexts_ == max_inbound_contexts_per_peer) {
    return refuse(nack_code::no_pdc_available);
  }
  return &create(*peer, {.remote = header.spdcid, .first_psn = first_psn, .ordered = ordered}, home);
}

void delivery::send_nack(nack_code code, const wire::sequenced& refused, const origin& from, wire::pdc_id own,
                         std::uint32_t payload) {
  wire::nack nack;
  nack.m = from.marked;
  nack.retx = refused.retx;
  nack.nack_code = code;
  nack.nack_psn = refused.psn;
  nack.spdcid = own;
  nack.dpdcid = refused.spdcid;
  nack.payload = payload;
  ++env_.stats.nacks_sent;
  out_.add(from.path, {}, nack);
}

}  // namespace uet::pds
