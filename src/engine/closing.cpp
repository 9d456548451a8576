// The end of an endpoint's life.
#include "engine/engine.hpp"

namespace uet::core {
namespace {

/// How long to go on answering peers that have not closed their PDCs, in case our last ACKs were lost.
constexpr duration linger = 250ms;

}  // namespace

void engine::close(detail::completion<>& caller, time_limit timeout) {
  if (closed()) return env_.ready.push(caller, {});
  // Whatever ends the wait, the endpoint ends with it.
  task::waiter<>::add(close_waiters_, env_, caller, timeout, [this] { cut_closing_short(); });
  if (std::exchange(phase_, phase::closing) == phase::open) closing_.start(close_in_order());
}

task::routine engine::close_in_order() {
  semantics_.stop_receiving(failure(errc::closed));
  acceptor_.close(failure(errc::closed));
  peers_.stop_watching(failure(errc::closed));
  co_await progress_.next_turn();
  co_await progress_.until([this] { return !semantics_.working() && !dispatcher_.draining(); });
  delivery_.close_all();
  co_await progress_.until([this] { return delivery_.context_count() == 0 && !(security_ && security_->holding()); },
                           env_.now() + linger);
  say_goodbye();  // Nobody answers it, so it is said twice.
  co_await progress_.sleep(200us);
  finish_closing(failure(errc::closed));
}

void engine::say_goodbye() {
  if (security_) security_->stop();  // A peer whose keys have expired has long had no dealings with us.
  for (probe::record& each : peers_.all()) each.say_goodbye();
}

void engine::finish_closing(std::error_code reason) {
  if (std::exchange(phase_, phase::closed) == phase::closed) return;
  semantics_.stop_receiving(reason);
  semantics_.datagrams().fail_unsent(reason);
  acceptor_.close(reason);
  dispatcher_.shut_down();
  peers_.shut_down(reason);  // Each PDC pays its ACKs as it ends.
  say_goodbye();
  delivery_.transmit(0);
  out_.flush();
  task::waiter<>::finish_all(close_waiters_, reason == errc::closed ? std::error_code{} : reason);
}

void engine::cut_closing_short() {
  closing_.stop();
  finish_closing(env_.aborted);
}

void engine::abort() {
  cut_closing_short();
  semantics_.discard_held();
  acceptor_.discard_unaccepted();
}

}  // namespace uet::core
