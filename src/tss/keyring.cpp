#include "tss/keyring.hpp"

namespace uet::tss {
namespace {

/// Both sides must mean the same by their packets, or the handshake fails.
constexpr std::string_view noise_prologue = "uet tss 1";

}  // namespace

std::unique_ptr<security> make_security(task::environment& env, wire::outbox& out, std::uint16_t local_port,
                                        const shared_keys& keys, security::refusal_handler on_refusal,
                                        const lifetimes& limits) {
  return std::make_unique<keyring>(env, out, local_port, keys, std::move(on_refusal), limits);
}

keyring::keyring(task::environment& env, wire::outbox& out, std::uint16_t local_port, const shared_keys& keys,
                 refusal_handler on_refusal, const lifetimes& limits)
    : env_(env),
      out_(out),
      local_port_(local_port),
      on_refusal_(std::move(on_refusal)),
      limits_(limits),
      answer_expiry_(env.timers, *this),
      plain_(wire::outbox::max_packet) {
  for (const secret& key : keys) openings_.emplace_back(std::as_bytes(std::span{noise_prologue}), key);
}

keyring::~keyring() {
  while (by_age_.pop_front() != nullptr) {}
}

void keyring::stop() {
  stopped_ = true;
  for (association& each : by_age_) each.stop();
}

key_pair keyring::new_ephemeral() const {
  secret fresh;
  for (std::size_t at = 0; at < fresh.bytes.size(); at += sizeof(std::uint64_t)) {
    const std::uint64_t bits = env_.random();
    std::memcpy(&fresh.bytes[at], &bits, sizeof bits);
  }
  return key_pair{fresh};
}

std::uint32_t keyring::claim_id(const holder& meaning) {
  for (;;) {
    if (const auto id = static_cast<std::uint32_t>(env_.random() >> 32); ids_.emplace(id, meaning).second) return id;
  }
}

keyring::holder keyring::find(std::uint32_t id) const {
  const auto entry = ids_.find(id);
  return entry != ids_.end() ? entry->second : holder{};
}

association& keyring::find_or_add(const pairing& ends) {
  if (last_found_ != nullptr && last_found_->ends() == ends) return *last_found_;
  if (const auto entry = associations_.find(ends); entry != associations_.end()) {
    return *(last_found_ = entry->second.get());
  }
  last_found_ = associations_.emplace(ends, std::make_unique<association>(*this, ends)).first->second.get();
  by_age_.push_back(*last_found_);
  return *last_found_;
}

void keyring::erase(association& gone) {
  last_found_ = nullptr;
  by_age_.erase(gone);
  associations_.erase(pairing{gone.ends()});
}

void keyring::on_adopted(association& owner, session& fresh) {
  ids_[fresh.own_id()] = {&owner, &fresh};
  by_age_.erase(owner);
  by_age_.push_back(owner);
  ++env_.stats.handshakes;
  // A peer whose keys are dropped only has to shake hands again.
  while (associations_.size() > spare_associations &&
         associations_.size() - spare_associations > env_.options.max_peers) {
    erase(*by_age_.front());
  }
}

bool keyring::admits(const path& to, std::size_t /*size*/) {
  admitted_ = find_or_add(pairing::of(to)).for_sending(env_.now());
  return admitted_ != nullptr;
}

void keyring::hold(const path& to, byte_view packet) { find_or_add(pairing::of(to)).hold(to, packet); }

void keyring::seal(std::span<std::byte> datagram, std::size_t written, const wire::data_view& rest) {
  admitted_->seal(datagram, written, rest);
}

// A session is found by the number in the header. The source port only picks a path, so it plays no part.
byte_view keyring::open(const wire::tss& header, byte_view datagram, path& from) {
  if (header.sdi != traffic_domain || datagram.size() > plain_.size()) {
    if (!on_signal(header, datagram, from)) ++env_.stats.dropped_unauthenticated;
    return {};
  }
  const holder known = find(header.ssi);
  if (known.keys == nullptr || known.keys->ends().peer.ip != from.remote.ip) {
    on_unknown(header.ssi, from);
    return {};
  }
  if (const session::verdict result = known.keys->open(header, datagram, plain_.data());
      result != session::verdict::authentic) {
    ++(result == session::verdict::replayed ? env_.stats.dropped_replayed : env_.stats.dropped_unauthenticated);
    return {};
  }
  last_opened_ = header.ssi;
  const pairing& ends = known.keys->ends();
  from.peer_port = ends.peer.port;
  from.remote.scope = ends.peer.scope;
  (known.owner != nullptr ? *known.owner : confirm(*known.keys)).on_authentic_packet();
  return byte_view{plain_}.first(datagram.size() - wire::tss::size() - wire::tss::tag_size);
}

// This is how a peer learns within a round trip that we have restarted. One hint does for a whole batch.
void keyring::on_unknown(std::uint32_t id, const path& from) {
  ++env_.stats.dropped_unauthenticated;
  const std::pair hint{id, env_.now()};
  if (std::exchange(last_hint_, hint) != hint) send_hint(out_, from, signal::unknown_session, id);
}

bool keyring::on_signal(const wire::tss& header, byte_view datagram, const path& from) {
  if (header.sdi != signal_domain) return false;
  const auto kind = static_cast<signal>(header.epoch);
  const bool has_message = kind == signal::initiation || kind == signal::response;
  if (datagram.size() != (has_message ? handshake_packet::size : wire::tss::size())) return false;
  if (kind == signal::initiation) return !stopped_ && on_initiation(header, datagram, from);
  if (kind == signal::unknown_session) {
    const auto entry = associations_.find(pairing::of(from));
    return entry != associations_.end() && entry->second->on_unknown_session(header.ssi);
  }
  const holder asker = find(header.ssi);
  if (asker.owner == nullptr || asker.keys != nullptr || asker.owner->ends().peer.ip != from.remote.ip) return false;
  if (kind == signal::response) return asker.owner->on_response(datagram.subspan(wire::tss::size()));
  if (kind == signal::wrong_key || kind == signal::no_key) asker.owner->on_refusal(kind);
  return false;
}

bool keyring::on_initiation(const wire::tss& header, byte_view datagram, const path& from) {
  const byte_view message = datagram.subspan(wire::tss::size());
  public_key their_ephemeral{};
  std::ranges::copy(message.first(their_ephemeral.size()), their_ephemeral.begin());
  if (const auto given = answer_by_ephemeral_.find(their_ephemeral); given != answer_by_ephemeral_.end()) {
    const bool same_asker = given->second->keys->ends() == pairing::of(from);
    if (same_asker) out_.add_bare(from, given->second->packet.bytes);
    return same_asker;
  }
  for (handshake state : openings_) {
    handshake_packet::payload payload{};
    if (!state.read_initiation(message, payload)) continue;
    const std::uint32_t their_id = handshake_packet::id_in(payload);
    return !is_reflected(their_id, datagram, from) && respond(state, their_ephemeral, their_id, from);
  }
  send_hint(out_, from, signal::wrong_key, header.ssi);
  return false;
}

// If we answered our own initiation, sent back to us, we would take our own packets for the peer's.
bool keyring::is_reflected(std::uint32_t id, byte_view datagram, const path& from) const {
  const association* const asker = find(id).owner;
  if (asker == nullptr || !asker->is_offering(datagram)) return false;
  const address& meant_for = asker->ends().peer;
  return meant_for.ip != from.local || meant_for.port != local_port_;
}

bool keyring::respond(handshake& state, const public_key& their_ephemeral, std::uint32_t their_id, const path& from) {
  const std::uint32_t id = claim_id({});
  handshake_packet packet{signal::response, their_id};
  const std::optional<traffic_keys> keys =
      state.write_response(new_ephemeral(), handshake_packet::payload_for(id), packet.message());
  if (!keys) {
    release_id(id);
    return false;
  }
  if (unconfirmed_.size() == max_unconfirmed) drop_oldest_answer();
  const auto given = unconfirmed_.insert(
      unconfirmed_.end(),
      {their_ephemeral, std::make_unique<session>(pairing::of(from), id, their_id, *keys, env_.now()), packet});
  ids_[id].keys = given->keys.get();
  answer_by_ephemeral_.emplace(their_ephemeral, given);
  answer_by_id_.emplace(id, given);
  out_.add_bare(from, packet.bytes);
  expire_answers();
  return true;
}

// Or whoever withholds a session's packets could hand them in, or read them with stolen keys, at any later time.
void keyring::expire_answers() {
  const auto end_of_oldest = [this] {
    return unconfirmed_.empty() ? never : unconfirmed_.front().keys->born() + limits_.keep_for;
  };
  while (end_of_oldest() <= env_.now()) drop_oldest_answer();
  answer_expiry_.arm(end_of_oldest());
}

association& keyring::confirm(const session& used) {
  association& owner = find_or_add(used.ends());
  owner.adopt(take_answer(answer_by_id_.at(used.own_id())), false);
  return owner;
}

std::unique_ptr<session> keyring::take_answer(answer_list::iterator given) {
  std::unique_ptr<session> keys = std::move(given->keys);
  answer_by_ephemeral_.erase(given->their_ephemeral);
  answer_by_id_.erase(keys->own_id());
  unconfirmed_.erase(given);
  return keys;
}

}  // namespace uet::tss
