// How peers that come to us are let in, and what they may be sent until their address is proven. With a key, the
// handshake has proven it.
#include "peer/directory.hpp"

namespace uet::probe {

std::uint64_t directory::cookie_for(const address& where) const {
  const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>(where.ip.bytes);
  return siphash(secret_, std::array{halves[0], halves[1], std::uint64_t{where.port}});
}

bool directory::vouched(const greeting& theirs, const address& where) const {
  return security != nullptr || theirs.proof == cookie_for(where);
}

record* directory::meet(const address& where, std::size_t received) {
  if (security != nullptr) return find_or_add(where);
  record* peer = find(where);
  if (peer == nullptr) {
    // In a full table, strangers displace idle peers only until they have about a quarter of it.
    const bool may_displace = strangers_.charged / stranger_pool::charge_per_peer <= env_.options.max_peers / 4;
    const bool crowded = strangers_.full() || (records_.size() >= env_.options.max_peers && !may_displace);
    peer = !crowded || evict_stranger() ? add(where) : nullptr;
    if (peer == nullptr) return nullptr;
    peer->begin_as_stranger(strangers_);
    layer_.delivery().out().set_gate(this);
  }
  if (stranger* const account = peer->account()) account->earn(received);
  return peer;
}

bool directory::screen_syn(const address& where, std::size_t size) {
  const record* const peer = closing_ && find(where) == nullptr ? nullptr : meet(where, size);
  if (peer == nullptr) return closing_;  // To be told so.
  if (peer->account() == nullptr) return true;
  if (strangers_.full() && !evict_stranger(peer)) return false;
  peer->account()->charge(stranger_pool::charge_per_packet + size);
  return true;
}

// One with a PDC must stay, or a resent packet could be delivered twice.
bool directory::evict_stranger(const record* spared) {
  for (int looked = 0; looked < 8 && !strangers_.members.empty(); ++looked) {
    stranger& oldest = *strangers_.members.pop_front();
    strangers_.members.push_back(oldest);
    if (&oldest.peer() != spared && oldest.peer().idle()) {
      erase(oldest.peer());
      return true;
    }
  }
  return false;
}

bool directory::admits(const path& to, std::size_t size) {
  if (strangers_.members.empty()) layer_.delivery().out().set_gate(nullptr);  // It costs each packet a look-up.
  const record* const peer = find(to.peer());
  return peer == nullptr || peer->account() == nullptr || peer->account()->spend(size);
}

void directory::hold(const path& to, std::span<const std::byte> packet) { find(to.peer())->hold(to, packet); }

void record::begin_as_stranger(stranger_pool& pool) {
  account_ = std::make_unique<stranger>(*this, pool, env_.timers);
  is_stranger = true;
}

void record::hold(const path& to, std::span<const std::byte> packet) {
  const bool first = account_->held.empty();
  account_->held.add(to, packet);
  if (first && !directory_.shut()) challenge_.arm_soon();
}

// A peer that has not said hello may not answer one, but it will acknowledge a request.
void record::challenge() {
  on_doubt();
  const std::size_t size = layer().delivery().packet_overhead();
  if (!greeted() && probes_out_ == 0 && has_operations() && may_challenge(size)) send_probe(0, 0);
}

bool record::may_challenge(std::size_t size) {
  const duration longest_gap = std::min<duration>(env_.options.peer_timeout.value_or(10s), 10s) / 4;
  return !account_ || account_->allow_challenge(size, wanted(), env_.now(), longest_gap);
}

void record::on_address_proven() {
  if (!std::exchange(is_stranger, false)) return;
  const std::unique_ptr<stranger> closed = std::move(account_);
  challenge_.disarm();
  directory_.change_token(*this, state_.incarnation);
  closed->held.release(layer().delivery().out());
}

}  // namespace uet::probe
