#include "peer/directory.hpp"

namespace uet::probe {

directory::~directory() {
  if (security == nullptr) layer_.delivery().out().set_gate(nullptr);
  while (by_age_.pop_front() != nullptr) {}
}

[[gnu::noinline]] record* directory::add(const address& where) {
  if (records_.size() >= env_.options.max_peers && !evict_stranger() && !evict_one()) return nullptr;
  record& fresh = *records_.emplace(where, std::make_unique<record>(*this, layer_, where)).first->second;
  by_age_.push_back(fresh);
  return &fresh;
}

// A handle names an address, so it outlives the eviction of its peer. Busy peers go to the back, to bound the search.
bool directory::evict_one() {
  for (int looked = 0; looked < 64; ++looked) {
    record& oldest = *by_age_.pop_front();
    by_age_.push_back(oldest);
    if (oldest.idle()) {
      erase(oldest);
      return true;
    }
  }
  return false;
}

void directory::erase(record& peer) {
  last_found_ = nullptr;
  change_token(peer, 0);
  by_age_.erase(peer);
  records_.erase(address{peer.where()});
}

void directory::change_token(record& peer, std::uint64_t incarnation) {
  const auto token_of = [&peer](std::uint64_t life) { return token(peer.where().ip, ses::initiator_of(life)); };
  const auto old = by_token_.find(token_of(peer.state().incarnation));
  if (old != by_token_.end() && old->second == &peer) by_token_.erase(old);
  if (incarnation == 0) return;
  // Anyone can learn a peer's incarnation, and claim it from another port.
  record*& holder = by_token_[token_of(incarnation)];
  if (holder == nullptr || !peer.is_stranger) holder = &peer;
}

record* directory::find(const ip_address& ip, std::uint32_t initiator) const {
  const auto entry = by_token_.find(token(ip, initiator));
  return entry != by_token_.end() && entry->second->where().ip == ip ? entry->second : nullptr;
}

void directory::on_hello(const greeting& theirs, const path& from, record* peer, std::size_t size) {
  greeting own = greeting::from(env_, command::reply);
  if (own.compatible_with(theirs)) {
    if (peer == nullptr && !closing_ && !theirs.from_side_port) {
      peer = vouched(theirs, from.peer()) ? add(from.peer()) : meet(from.peer(), size);
    }
    if (peer != nullptr) return peer->on_hello(theirs, from);
    if (closing_ || theirs.from_side_port || vouched(theirs, from.peer())) {
      ++env_.stats.dropped_stray;
      return;
    }
    own.cookie = cookie_for(from.peer());
  }
  // We keep nothing. It learns why it cannot work with us, or how to get in past the strangers.
  own.answers = theirs.command;
  own.number = theirs.number;
  own.send(layer_.delivery().out(), from);
}

void directory::on_greeting(const greeting& theirs, const path& from, std::size_t size) {
  const bool by_token = theirs.from_side_port && security == nullptr;
  record* const peer = by_token ? find(from.remote.ip, ses::initiator_of(theirs.incarnation)) : find(from.peer());
  if (peer != nullptr && peer->account() != nullptr) peer->account()->earn(size);
  if (theirs.command == command::hello) {
    return on_hello(theirs, from, peer, size);
  } else if (peer != nullptr && theirs.command == command::reply) {
    return peer->on_reply(theirs);
  } else if (peer != nullptr && theirs.command == command::goodbye) {
    return peer->on_goodbye(theirs);
  } else if (peer != nullptr && theirs.command == command::port_probe) {
    return peer->on_port_probe(theirs, from);
  } else if (peer != nullptr && theirs.command == command::port_echo) {
    if (peer->ports.on_echo(from.entropy, theirs.number)) return;
  } else if (peer != nullptr && from.fabric && theirs.command == command::probe) {
    return peer->fast_path()->on_probe(theirs, from);
  } else if (peer != nullptr && from.fabric && theirs.command == command::echo) {
    return peer->fast_path()->on_echo(theirs);
  }
  ++env_.stats.dropped_stray;
}

void directory::announce(const peer_notice& notice) {
  if (task::waiter<peer_notice>* const first = notice_waiters_.front()) {
    last_notice_taken_ = env_.now();
    return first->finish({}, notice);
  }
  if (notices_.size() == max_notices) {
    notices_.pop_front();
    ++env_.stats.dropped_events;
  }
  notices_.push_back(notice);
}

void directory::await_notice(detail::completion<peer_notice>& caller, time_limit timeout) {
  task::waiter<peer_notice>::add(notice_waiters_, env_, caller, timeout);
  last_notice_taken_ = env_.now();
  if (!notices_.empty()) {
    notice_waiters_.front()->finish({}, notices_.front());
    notices_.pop_front();
  }
  if (std::exchange(watching_, true)) return;
  for (record& each : by_age_) {
    if (each.state().status == peer_status::connected) each.on_waiting();
  }
}

void directory::check_watchers() {
  if (notice_waiters_.empty() && env_.now() - last_notice_taken_ >= 1s) watching_ = false;
}

void directory::stop_watching(std::error_code reason) {
  closing_ = true;
  watching_ = false;
  task::waiter<peer_notice>::finish_all(notice_waiters_, reason, {});
  while (connect_operation* const each = connects_.front()) each->finish(reason);
  for (record& each : by_age_) each.stop_watching(reason);
}

void directory::shut_down(std::error_code reason) {
  shut_ = true;
  stop_watching(reason);
  for (record& each : by_age_) each.shut_down(reason);
}

}  // namespace uet::probe
