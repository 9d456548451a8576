// What each piece of news does to a peer's state.
#include "peer/record.hpp"

#include "peer/connect_operation.hpp"
#include "peer/directory.hpp"

namespace uet::probe {

record::record(directory& owner, ses::semantics& layer, const address& where)
    : correspondent(layer, where),
      directory_(owner),
      env_(layer.env()),
      replied_(env_.timers),
      proving_(env_.timers),
      tick_(env_.timers),
      reclaim_(env_.timers, *this),
      challenge_(env_.timers, *this) {
  if (fabric* const fast = layer.delivery().network().fast_path())
    fabric_ = std::make_unique<fabric_path>(*this, *fast);
  reclaim_.arm(env_.now() + retention);
}

bool record::idle() const {
  return !pinned() && !has_contexts() && !watched && !greeting_.running() && !establishing_.running();
}

bool record::wanted() const {
  return has_operations() || !attempts_.empty() || !watchers_.empty() || (announced_ && directory_.watches_everyone());
}

void record::reclaim() { idle() ? directory_.erase(*this) : reclaim_.arm(env_.now() + retention); }

void record::await_change(peer_state last_seen, detail::completion<peer_state>& caller, time_limit timeout) {
  task::waiter<peer_state>::add(watchers_, env_, caller, timeout);
  state_ != last_seen ? watchers_.back()->finish({}, state_) : on_waiting();
}

void record::change_state(peer_state next, bool restarted) {
  if (next.incarnation != state_.incarnation) directory_.change_token(*this, next.incarnation);
  if (next == std::exchange(state_, next)) return;
  const bool gone = next.status == peer_status::unreachable || next.status == peer_status::closed;
  next.status == peer_status::connected ? reclaim_.disarm() : reclaim_.arm(env_.now() + retention);
  task::waiter<peer_state>::finish_all(watchers_, {}, next);

  const auto announce = [&](peer_change change) { directory_.announce({env_.handle_for(where()), change, next}); };
  if (announced_ && (gone || restarted)) {
    announced_ = !gone;
    announce(gone ? peer_change::gone : peer_change::restarted);
  } else if (!announced_ && next.status == peer_status::connected) {
    announced_ = true;
    env_.log.note(log_level::info, where(), "is connected");
    announce(peer_change::came);
    if (wanted()) on_waiting();
  }
}

greeting record::own_greeting(command kind) {
  greeting own = greeting::from(env_, kind);
  own.connecting = !attempts_.empty() && !proven_;
  own.stream = own_stream_;
  own.cookie = directory_.cookie_for(where());
  own.proof = their_cookie_;
  if (fabric_) own.fabric = fabric_->own_address();
  return own;
}

// Returns whether this is a new life of a peer that we had dealings with.
bool record::adopt(const greeting& theirs) {
  const bool restarted = greeted() ? theirs.incarnation != state_.incarnation
                                   : claimed_initiator_ && claimed_initiator_ != ses::initiator_of(theirs.incarnation);
  if (restarted) {
    ++env_.stats.peer_restarts;
    env_.log.note(log_level::warning, where(), "has restarted");
    const std::error_code reason = failure(errc::peer_restarted, where().to_string());
    abort_contexts(reason);
    fail_operations(reason, false);
    proven_ = false;
  }
  last_heard = env_.now();
  send_error_ = {};
  guards_syn = true;
  allow_any_payload();
  takes_padding = (theirs.features & greeting::takes_padding) != 0;
  their_cookie_ = theirs.cookie;
  address_incarnation(theirs.incarnation);
  details_.version = std::min(theirs.newest_version, greeting::current_version);
  details_.features = theirs.features;
  details_.stream = theirs.stream;
  if (fabric_) fabric_->learn(theirs.fabric, restarted);

  const bool was_connected = state_.status == peer_status::connected && !restarted;
  const bool proof_to_come = !was_connected && (theirs.connecting || own_greeting(command::hello).connecting);
  change_state({proof_to_come ? peer_status::connecting : peer_status::connected, theirs.incarnation}, restarted);
  return restarted;
}

// Without proof a hello may be forged, so it must disturb nothing that is in use.
bool record::may_adopt_unvouched() const {
  return !has_contexts() && !exchange_ && !(greeted() && state_.status == peer_status::connected);
}

// A hello may be an old one, delayed. Only the reply to a hello of our own can replace the life that we know.
void record::on_hello(const greeting& theirs, const path& from) {
  const bool vouched = directory_.vouched(theirs, where());
  heard_hello_ = true;
  if (vouched) on_address_proven();
  if (greeted() && theirs.incarnation != state_.incarnation) {
    if (!has_contexts() || vouched) answer_from(from.local);
    on_doubt();
  } else if (state_.status == peer_status::closed) {
    // It is an old one of the life that has left.
  } else if (vouched || may_adopt_unvouched()) {
    answer_from(from.local);
    adopt(theirs);
  } else if (!greeted() ? !exchange_
                        : theirs.stream != details_.stream || (fabric_ && fabric_->is_news(theirs.fabric))) {
    on_doubt();
  }
  greeting reply = own_greeting(command::reply);
  reply.answers = theirs.command;
  reply.number = theirs.number;
  reply.send(layer().delivery().out(), from);
}

void record::on_reply(const greeting& theirs) {
  const bool already_left = state_.status == peer_status::closed && theirs.incarnation == state_.incarnation;
  if (!exchange_ || theirs.answers != command::hello || theirs.number != exchange_->number || already_left) {
    ++env_.stats.dropped_stray;
    return;
  }
  const exchange asked = *std::exchange(exchange_, std::nullopt);
  replied_.notify();
  on_address_proven();
  last_answer = env_.now();
  if (asked.sent_once_at) round_trip.sample(env_.now() - *asked.sent_once_at, env_.now());

  if (const std::error_code conflict = own_greeting(command::hello).conflict_with(theirs, where())) {
    return turn_away(conflict);
  }
  const bool restarted = adopt(theirs);
  if (asked.clears_syn) unverified = false;
  if (asked.clears_pause || restarted) unpause();
  resume();
  ++replies_;
  proving_.notify();
}

void record::on_key_refused(std::error_code reason) {
  exchange_.reset();
  replied_.notify();
  turn_away(reason);
}

// A conflict says that nothing arrived, which is not so of what an earlier life of the peer was sent.
void record::turn_away(std::error_code conflict) {
  if (greeted() || (directory_.security != nullptr && ever_heard())) {
    const std::error_code reason = failure(errc::peer_restarted, conflict.message());
    abort_contexts(reason);
    fail_operations(reason, false);
  }
  lose(conflict, peer_status::unreachable);
  pause();
  while (connect_attempt* const each = attempts_.front()) each->finish(conflict);
}

void record::on_goodbye(const greeting& theirs) {
  const bool same_life = greeted() ? theirs.incarnation == state_.incarnation
                                   : claimed_initiator_ == ses::initiator_of(theirs.incarnation);
  if (!same_life || !directory_.vouched(theirs, where())) {
    ++env_.stats.dropped_stray;
  } else if (state_.status != peer_status::closed) {
    directory_.change_token(*this, theirs.incarnation);
    state_.incarnation = theirs.incarnation;
    lose(failure(errc::peer_closed, where().to_string()), peer_status::closed);
  }
}

void record::lose(std::error_code reason, peer_status status) {
  if (status != state_.status) {
    status == peer_status::closed ? env_.log.note(log_level::info, where(), "has closed")
                                  : env_.log.note(log_level::warning, where(), "is given up", reason);
  }
  abort_contexts(reason);
  fail_operations(reason, true);
  if (greeted()) pause();
  proven_ = false;
  forget_route();
  answer_from({});
  change_state({status, state_.incarnation});
}

bool record::admits(const wire::ses_request* first, const path& from) {
  answer_from(from.local);
  if (account_) account_->charge(stranger_pool::charge_per_context);
  if (first != nullptr && layer().check_address(*first) == wire::return_code::bad_job_id)
    return true;  // To be told so.
  if (greeted() && (state_.status == peer_status::closed ||
                    (first != nullptr && first->initiator != ses::initiator_of(state_.incarnation)))) {
    on_doubt();
    return false;
  }
  if (first == nullptr) return true;
  if (!greeted()) {
    if (!claimed_initiator_) claimed_initiator_ = first->initiator;
    // Other implementations may vary it, but for one that says hello this is another life.
    if (heard_hello_ && claimed_initiator_ != first->initiator) {
      on_doubt();
      return false;
    }
    if (first->ri_generation != 0) on_doubt();  // It has greeted us before, and will not do so again unasked.
  }
  if (!greeting_.running()) unpause();
  if (first->resource_index != ses::probe_index) on_path_proven();
  return true;
}

void record::on_path_proven() { change_state({peer_status::connected, state_.incarnation}); }

void record::on_send_error(const outgoing_batch& refused) {
  if (refused.path.fabric && refused.error == std::errc::network_down) {
    if (fabric_) fabric_->test();
    return;
  }
  if (refused.error != std::errc::message_size) {
    if (send_error_ != refused.error) env_.log.note(log_level::warning, where(), "cannot be sent to", refused.error);
    send_error_ = refused.error;
    return;
  }
  const std::size_t overhead = layer().delivery().packet_overhead();
  if (refused.segment_size > overhead) reduce_payload_below(refused.segment_size - overhead);
}

void record::on_disowned() {
  if (!greeted()) return;
  pause();
  on_doubt();
}

// Much may happen to a peer while we have no PDC with it.
void record::on_last_context_ended() {
  unverified = false;
  tick_.notify();
  if (account_) account_->refund_contexts();
  if (greeted()) pause();
}

void record::say_goodbye() {
  const bool may_know_us = state_.status != peer_status::closed && (greeted() || exchange_);
  if (!may_know_us) return;
  greeting goodbye = greeting::from(env_, command::goodbye);
  goodbye.proof = their_cookie_;
  goodbye.send(layer().delivery().out(), route());
}

void record::stop_watching(std::error_code reason) { task::waiter<peer_state>::finish_all(watchers_, reason, state_); }

void record::shut_down(std::error_code reason) {
  stop_watching(reason);
  abort_contexts(reason);
  fail_operations(reason, true);
  greeting_.stop();
  establishing_.stop();
  supervising_.stop();
  use_fabric(false);
  fabric_.reset();  // The link goes before we do.
  reclaim_.disarm();
  challenge_.disarm();
  trim();
}

}  // namespace uet::probe
