#include "tss/association.hpp"

#include <fmt/format.h>

#include "base/failure.hpp"
#include "tss/keyring.hpp"

namespace uet::tss {
namespace {

constexpr duration first_handshake_wait = 2ms;
constexpr duration longest_handshake_wait = 100ms;
/// After this, it takes another packet for the peer to start another handshake.
constexpr duration handshake_patience = 2s;
/// Whoever sees an initiation can forge a refusal, so the true answer is given this long to come.
constexpr duration refusal_grace = 50ms;
/// A forged hint costs a handshake, so none is heeded while a session is this young.
constexpr duration least_session_age = 10ms;

}  // namespace

association::association(keyring& owner, const pairing& ends)
    : owner_(owner),
      ends_(ends),
      renew_after_packets_(owner.limits().renew_after_packets),
      held_(owner.env().timers, owner.held_bytes()),
      answered_(owner.env().timers),
      expiry_(owner.env().timers, *this) {
  expiry_.arm(owner.env().now() + handshake_patience);
}

association::~association() {
  withdraw_offer();
  for (const std::unique_ptr<session>& each : sessions_) {
    if (each) owner_.release_id(each->own_id());
  }
}

void association::expire() {
  negotiating_.running() ? expiry_.arm(owner_.env().now() + handshake_patience) : owner_.erase(*this);
}

session* association::worn_session(time_point now) {
  renew();
  session* const newest = sessions_.front().get();
  const bool usable = newest != nullptr && now < newest->born() + owner_.limits().send_until &&
                      newest->packets_sent() < owner_.limits().max_packets;
  return usable ? newest : nullptr;
}

void association::renew() {
  if (!negotiating_.running() && !owner_.stopped()) negotiating_.start(negotiate());
}

void association::stop() {
  negotiating_.stop();
  withdraw_offer();
}

task::routine association::negotiate() {
  co_await answered_.next_turn();
  heard_ = false;
  for (std::size_t keys_left = owner_.key_count(); keys_left != 0; --keys_left) {
    make_offer();
    duration spent{};  // Not by the clock, so that a pause of our own ends nothing.
    for (duration wait = first_handshake_wait; spent < (refusal_ ? refusal_grace : handshake_patience);
         wait = std::min(2 * wait, longest_handshake_wait)) {
      owner_.out().add_bare(ends_.home(), offer_->packet.bytes);
      spent += wait;
      co_await answered_.sleep(wait);  // Success ends this routine.
    }
    withdraw_offer();
    if (!refusal_) co_return;
    key_index_ = (key_index_ + 1) % owner_.key_count();
  }
  if (refusal_ && !heard_) owner_.report_refusal(ends_.peer, explain(*refusal_));
  held_.clear();
}

void association::make_offer() {
  const std::uint32_t id = owner_.claim_id({.owner = this});
  offer_ = std::make_unique<offer>(
      offer{id, owner_.new_ephemeral(), owner_.opening_state(key_index_), handshake_packet{signal::initiation, id}});
  offer_->state.write_initiation(offer_->ephemeral, handshake_packet::payload_for(id), offer_->packet.message());
  refusal_.reset();
}

void association::withdraw_offer() {
  if (offer_) owner_.release_id(std::exchange(offer_, nullptr)->id);
}

bool association::is_offering(byte_view datagram) const {
  return offer_ && std::ranges::equal(datagram.subspan(wire::tss::size()), offer_->packet.message());
}

bool association::on_response(byte_view message) {
  handshake_packet::payload payload{};
  const std::optional<traffic_keys> keys = handshake{offer_->state}.read_response(offer_->ephemeral, message, payload);
  if (!keys) return false;
  const std::uint32_t id = std::exchange(offer_, nullptr)->id;
  negotiating_.stop();
  const bool nothing_to_say = held_.empty();
  adopt(std::make_unique<session>(ends_, id, handshake_packet::id_in(payload), *keys, owner_.env().now()), true);
  if (nothing_to_say) owner_.out().add_copy(ends_.home(), {});  // The responder uses a session only once we have.
  return true;
}

void association::adopt(std::unique_ptr<session> fresh, bool initiator) {
  const lifetimes& limits = owner_.limits();
  // The responder lets the initiator go first, so that they do not both renew.
  renew_at_ = fresh->born() + limits.renew_after + (initiator ? 0s : (limits.send_until - limits.renew_after) / 4);
  expiry_.arm(fresh->born() + limits.keep_for);
  owner_.on_adopted(*this, *fresh);
  if (sessions_.back()) owner_.release_id(sessions_.back()->own_id());
  std::shift_right(sessions_.begin(), sessions_.end(), 1);
  sessions_.front() = std::move(fresh);
  held_.release(owner_.out());
}

bool association::on_unknown_session(std::uint32_t their_id) {
  const session* const newest = sessions_.front().get();
  if (newest == nullptr || newest->their_id() != their_id) return false;
  if (owner_.env().now() - newest->born() >= least_session_age) renew();
  return true;
}

std::error_code association::explain(signal refusal) const {
  return failure(errc::protection_mismatch,
                 fmt::format("{} has {}; check that both sides use the same key file", ends_.peer.to_string(),
                             refusal == signal::no_key ? "no key" : "a different key"));
}

}  // namespace uet::tss
