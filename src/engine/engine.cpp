// The scheduler's turn, and the way in for packets.
#include "engine/engine.hpp"

#include "tss/signals.hpp"
#include "wire/crc.hpp"
#include "wire/padding.hpp"

namespace uet::core {
namespace {

// One turn's work is bounded, so that the application's other handlers run and ACKs are read in time.
constexpr std::size_t timers_per_turn = 1024;
constexpr std::size_t bytes_per_turn = std::size_t{192} << 10;
/// While no short messages are coming in. Going round costs as much as sending 20 KiB.
constexpr std::size_t bytes_per_bulk_turn = std::size_t{512} << 10;

bool is_for_channel(const pds::context& on, const wire::ses_request& header) {
  return header.resource_index == ses::channel_index || (on.id().ordered && channels::acceptor::owns(on));
}

}  // namespace

engine::engine(const endpoint_options& options, const tss::shared_keys& keys, packet_sink& network,
               const link_facts& link, task::random_source random, std::error_code aborted)
    : env_(options, std::move(random), aborted),
      local_(link.local),
      out_(network, link.local.port, options.crc, env_.stats,
           [this](const outgoing_batch& refused) {
             if (probe::record* const peer = peers_.find(refused.path.peer())) peer->on_send_error(refused);
           }),
      progress_(env_.timers),
      delivery_(env_, network, out_, *this, link.receive_buffer),
      semantics_(env_, delivery_, progress_),
      peers_(semantics_),
      regions_(semantics_),
      remote_memory_(semantics_),
      dispatcher_(semantics_, peers_, regions_, remote_memory_),
      acceptor_(env_),
      last_call_(env_.random()) {
  if (keys.empty()) return;
#if UET_WITH_OPENSSL
  security_ = tss::make_security(env_, out_, local_.port, keys, [this](const address& where, std::error_code reason) {
    if (probe::record* const peer = peers_.find(where)) peer->on_key_refused(reason);
  });
  out_.seal_with(*security_);
  peers_.security = security_.get();
#else
  throw std::logic_error{"a key was given to a build without OpenSSL"};
#endif
}

engine::~engine() {
  abort();
  while (detail::pending* const handler = pop_ready()) handler->discard();
}

std::size_t engine::receive(const incoming_batch& batch) {
  if (batch.trimmed) {
    if (!closed() && !security_)
      delivery_.on_trimmed(batch.bytes, {batch.path, batch.congestion_mark, batch.bytes.size()});
    return 1;
  }
  std::size_t packets = 0;
  std::span<const std::byte> rest = batch.bytes;
  do {  // NOLINT(*-avoid-do-while): an empty datagram is a packet too, and is counted
    const std::size_t size = std::min(rest.size(), batch.segment_size);
    if (!closed()) on_arrival(rest.first(size), batch);
    rest = rest.subspan(size);
    ++packets;
  } while (!rest.empty());
  ++env_.stats.batches_received;
  env_.stats.packets_received += packets;
  if (batch.congestion_mark) env_.stats.ecn_marks += packets;
  return packets;
}

void engine::on_arrival(std::span<const std::byte> datagram, const incoming_batch& batch) {
  const path& from = batch.path;
  if (out_.framing_size() != 0) {
    if (security_) return on_sealed(datagram, batch);
    if (!wire::crc_trailer::verify(from.remote, {.ip = from.local, .port = from.own_port(local_.port)}, datagram)) {
      return on_unreadable(datagram, from, env_.stats.dropped_crc);
    }
  }
  on_packet(datagram.first(datagram.size() - out_.framing_size()), from, batch.congestion_mark);
}

[[gnu::noinline]] void engine::on_sealed(std::span<const std::byte> datagram, const incoming_batch& batch) {
  const std::optional<wire::tss> header = wire::tss::parse(datagram);
  if (!header) return on_unreadable(datagram, batch.path, env_.stats.dropped_unauthenticated);
  path from = batch.path;
  const std::span<const std::byte> packet = security_->open(*header, datagram, from);
  packet.empty() ? progress_.notify() : on_packet(packet, from, batch.congestion_mark);
}

// A peer whose protection differs from ours must still learn why it is ignored.
[[gnu::noinline]] void engine::on_unreadable(std::span<const std::byte> datagram, const path& from,
                                             std::uint64_t& counter) {
  const bool has_key_unlike_us = !security_ && tss::refuse_for_lack_of_key(out_, from, datagram);
  ++(has_key_unlike_us ? env_.stats.dropped_unauthenticated : counter);
  const auto theirs = wire::decode(datagram, packet_) ? probe::greeting::parse(packet_) : std::nullopt;
  if (!theirs) return;
  if (security_) {
    if (theirs->command == probe::command::hello) theirs->demand_key(out_, from);
  } else if (theirs->protection != probe::protection::crc && theirs->command != probe::command::goodbye) {
    peers_.on_greeting(*theirs, from, datagram.size());  // Such a greeting only ever leads to an error.
  }
}

void engine::on_packet(std::span<const std::byte> bytes, const path& from, bool marked) {
  if (!wire::decode(bytes, packet_)) {
    on_unreadable(bytes, from, env_.stats.dropped_malformed);
  } else if (std::holds_alternative<wire::uud>(packet_.pds)) {
    on_datagram(from, bytes.size());
  } else if (!wire::consistent(packet_) && (wire::strip_padding(packet_) == 0 || !wire::consistent(packet_))) {
    ++env_.stats.dropped_malformed;
  } else if (!std::holds_alternative<wire::rudi>(packet_.pds)) {
    delivery_.on_packet(packet_, {from, marked, bytes.size() + out_.framing_size()});
  } else if (packet_.as_request() != nullptr) {
    on_stateless_request(from, marked, bytes.size());
  } else {
    remote_memory_.on_stateless_response(packet_, from);
  }
}

// It needs no state, but the answer to a read is far larger than the question.
void engine::on_stateless_request(const path& from, bool marked, std::size_t size) {
  const wire::ses_request& header = *packet_.as_request();
  const bool draws_data =
      header.opcode == wire::opcode::read && semantics_.exposed().find(header.match_bits) != nullptr;
  const bool on_account = draws_data || (peers_.has_strangers() && peers_.find(from.peer()) != nullptr);
  if (on_account && peers_.meet(from.peer(), size) == nullptr) {
    ++env_.stats.dropped_stray;
    return;
  }
  delivery_.moderation().on_short_message(env_.now());
  regions_.on_stateless(packet_, from, marked);
}

void engine::on_datagram(const path& from, std::size_t size) {
  const std::optional<probe::greeting> theirs = probe::greeting::parse(packet_);
  // These leave from the port that names the peer, so a NAT has given it another, and with that a new name.
  if (from.peer() != from.remote &&
      (!theirs || (theirs->command == probe::command::hello && !theirs->from_side_port))) {
    security_->disown(from);
    if (theirs) return;
  }
  if (theirs) return peers_.on_greeting(*theirs, from, size);
  const wire::ses_request* const header = packet_.as_request();
  if (!wire::consistent(packet_) || !header->eager_send() || !header->som || !header->eom || header->ie) {
    ++env_.stats.dropped_malformed;
    return;
  }
  const bool for_us = phase_ == phase::open && header->resource_index == env_.options.resource_index &&
                      semantics_.check_address(*header) == wire::return_code::ok;
  probe::record* const sender = for_us ? peers_.meet(from.peer(), size) : nullptr;
  if (sender == nullptr) {
    ++env_.stats.dropped_datagrams;
    return;
  }
  sender->answer_from(from.local);
  delivery_.moderation().on_short_message(env_.now());
  semantics_.datagrams().on_arrival(*sender, semantics_.describe(*sender, *header), packet_.data);
}

// A stranger's SYN from a side port is refused, and resent after a hello that proves it.
pds::remote* engine::find_peer(const ip_address& ip, std::uint32_t initiator) {
  probe::record* const known = peers_.find(ip, initiator);
  return known != nullptr && !known->is_stranger ? known : nullptr;
}

pds::remote* engine::admit_peer(const path& from, const wire::packet& first) {
  probe::record* const peer = peers_.find_or_add(from.peer());
  return peer != nullptr && peer->admits(first.as_request(), from) ? peer : nullptr;
}

// Strangers get a share of each thing that runs out, and no memory on their word alone.
[[gnu::noinline]] bool engine::affords_stranger(const pds::context& on, const wire::packet& whole) {
  const wire::ses_request& header = *whole.as_request();
  if (is_for_channel(on, header)) {
    return whole.data.empty() && !acceptor_.half_full();
  }
  if (header.resource_index == ses::probe_index) return true;
  if (header.resource_index == ses::request_index && dispatcher_.calls() > env_.options.max_handlers / 2) return false;
  if (!header.eager_send() && !header.rendezvous()) return true;
  const std::size_t cost = ses::mailbox::cost_of(header.request_length);
  return semantics_.charges().fits(static_cast<const probe::record&>(on.peer()), cost) &&
         env_.stats.unexpected_bytes + cost <= env_.options.total_budget / 4;
}

pds::verdict engine::on_request(pds::context& on, std::int64_t index, const wire::packet& whole) {
  if (whole.as_request() == nullptr) return ses::semantics::on_read_data(on, whole);
  const wire::ses_request& header = *whole.as_request();
  if (std::optional<pds::verdict> refusal = semantics_.screen(on, header)) return *refusal;
  // The NACK names the PDC, so a true peer's resend proves its address.
  if (on.peer().is_stranger && !affords_stranger(on, whole)) return {.outcome = pds::verdict::kind::no_room};

  if (is_for_channel(on, header)) {
    return acceptor_.on_packet(on, header, whole.data);
  }
  if (header.resource_index == ses::probe_index) {
    if (header.match_bits == probe::connected_tag) static_cast<probe::record&>(on.peer()).on_path_proven();
  } else if (header.opcode == wire::opcode::write && !header.ie) {
    return regions_.on_write(header, whole.data);
  } else if ((header.opcode == wire::opcode::atomic || header.opcode == wire::opcode::fetching_atomic) && !header.ie) {
    return regions_.on_atomic(header, std::get<wire::atomic_extension>(whole.extension), whole.data);
  }
  return semantics_.on_request(on, index, whole);
}

std::size_t engine::fire_timers(time_point read_at) {
  ++env_.stats.turns;
  return env_.timers.fire_due(read_at, timers_per_turn);
}

void engine::transmit() {
  if (semantics_.datagrams().has_work()) {
    semantics_.datagrams().transmit();
    progress_.notify();
  }
  delivery_.transmit(delivery_.moderation().interactive(env_.now()) ? bytes_per_turn : bytes_per_bulk_turn);
  out_.flush();
}

// A packet waits out about a turn at the sender and one at the receiver, and its ACK one more.
void engine::turn_took(duration time) {
  env_.host_delay += (std::min(3 * time, 2 * env_.host_delay + 100us) - env_.host_delay) / 8;
}

// A sender that has asked for an ACK may be waiting for it.
duration engine::take_pause() {
  const duration pause = delivery_.moderation().take_pause(env_.now());
  return pause == duration::zero() || has_work() ? duration::zero() : pause;
}

bool engine::has_work() const {
  return !env_.ready.empty() || delivery_.has_work() || semantics_.datagrams().has_work() || !out_.empty() ||
         next_deadline() <= env_.now();
}

endpoint_stats engine::stats() const {
  endpoint_stats snapshot = env_.stats;
  snapshot.peers = peers_.size();
  snapshot.handlers = dispatcher_.calls();
  snapshot.contexts = delivery_.context_count();
  return snapshot;
}

peer_stats engine::stats(const peer& whom) {
  probe::record* const known = owns(whom) && !closed() ? peers_.find_or_add(whom.address()) : nullptr;
  if (known == nullptr) return {};
  return {.round_trip = known->round_trip.smoothed(),
          .window = known->window.size(),
          .in_flight = known->window.in_flight(),
          .payload_mtu = known->max_payload(),
          .source_ports = known->ports.proven(),
          .retransmissions = known->retransmissions,
          .unexpected_bytes = known->unexpected_bytes,
          .relayed_bytes = known->relayed_bytes,
          .queued_bytes = known->queued_bytes,
          .on_verbs = known->route().fabric,
          .path_reason =
              known->fast_path() != nullptr ? known->fast_path()->reason() : "this endpoint has no verbs device"};
}

}  // namespace uet::core
