// How a PDC opens, idles and closes.
#include "base/failure.hpp"
#include "pds/context.hpp"
#include "pds/delivery.hpp"

namespace uet::pds {

context::context(delivery& layer, remote& peer, const identity& id, const path& route)
    : layer_(layer),
      env_(layer.env()),
      out_(layer.out()),
      peer_(peer),
      id_(id),
      route_(route),
      their_port_(route.remote.port),
      sender_(*this, peer, env_),
      receiver_(id.first_psn, env_.stats.stored_responses),
      changed_(env_.timers) {
  route_.fabric = peer.path_.fabric;
  route_.peer_port = peer.where().port;
  peer.contexts_.push_back(*this);
  if (!initiator()) ++peer.inbound_contexts_;
  life_.start(initiator() ? live_as_initiator() : live_as_target());
}

// Opening takes no step of its own: packets carry SYN until any answer names the peer's side.
task::routine context::live_as_initiator() {
  co_await changed_.next_turn();
  if (layer_.closing_) retire();
  while (!retired_ || busy()) {
    const auto can_close = [this] { return retired_ && !busy(); };
    if (co_await changed_.until(can_close, deadline_after(env_.now(), env_.options.idle_timeout / 2))) break;
    if (holds_ != 0 && sender_.idle()) co_await perform(wire::control_type::noop);
    if (!busy() && (stale() || !established())) retire();
  }
  if (established()) co_await perform(wire::control_type::close_command);
  end(failure(errc::closed));
}

// Only the initiator can close. The target asks it to when it seems to have forgotten, which is also how a dead
// initiator comes to light.
task::routine context::live_as_target() {
  const duration patience = 2 * std::min<duration>(env_.options.idle_timeout, 24h);
  bool asked = false;
  while (!closed_by_peer_) {
    const time_point since = env_.now();
    co_await changed_.until([this, &asked] { return closed_by_peer_ || (retired_ && !asked); }, since + patience);
    if (closed_by_peer_ || (!retired_ && last_request_ > since)) continue;
    asked = retired_;
    co_await perform(wire::control_type::close_request);
  }
  end(failure(errc::peer_closed));
}

task::routine context::perform(wire::control_type kind) {
  command_.kind = kind;
  sender_.enqueue(command_);
  awaiting_command_ = true;
  co_await changed_.until([this] { return command_.carrier() == nullptr || closed_by_peer_; });
  awaiting_command_ = false;
}

// The peer may have dropped a PDC that has been silent for long, as it will be after this process was busy elsewhere.
bool context::stale() const { return last_sent_ != never && env_.now() - last_sent_ >= env_.options.idle_timeout; }

void context::release() {
  --holds_;
  check_drained();
}

void context::retire() {
  if (std::exchange(retired_, true)) return;
  changed_.notify();
  if (!id_.lane) return;
  peer_.lanes_[static_cast<std::size_t>(*id_.lane)] = nullptr;
  if (layer_.closing_) return;  // A successor would only have to close too.
  list<outbound> unstarted = sender_.withdraw_movable();
  while (outbound* const message = unstarted.pop_front()) {
    if (context* const successor = peer_.context_for(*id_.lane)) {
      successor->sender_.enqueue(*message);
    } else {
      message->settled(failure(errc::too_many_peers));
    }
  }
}

void context::abort(std::error_code reason) {
  if (ended_) return;
  life_.stop();
  end(reason);
}

void context::end(std::error_code reason) {
  ended_ = true;
  send_acks();
  release_parking(parked_bytes_);
  if (id_.lane && !retired_) peer_.lanes_[static_cast<std::size_t>(*id_.lane)] = nullptr;
  retired_ = true;
  if (!initiator()) --peer_.inbound_contexts_;
  peer_.contexts_.erase(*this);
  peer_.sending_.erase(*this);
  peer_.owing_.erase(*this);
  layer_.bury(*this);
  sender_.abandon(reason);
  if (upper) upper->context_ended(reason);
  peer_.resume();
  if (peer_.has_contexts()) return;
  peer_.ports.reset();
  peer_.on_last_context_ended();
}

}  // namespace uet::pds
