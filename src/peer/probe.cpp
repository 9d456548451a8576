// The probe protocol: hello and reply, the burst that proves a path, and the watch for silence.
#include <fmt/format.h>

#include "peer/connect_operation.hpp"
#include "peer/directory.hpp"
#include "peer/record.hpp"

namespace uet::probe {
namespace {

/// Hellos that are still sent when nothing depends on the reply. Other implementations never answer.
constexpr unsigned spare_hellos = 8;
constexpr std::size_t burst_packets = 4;
constexpr int checks_per_timeout = 10;

}  // namespace

void record::on_doubt() {
  if (!exchange_) doubted_ = true;
  if (!greeting_.running() && !directory_.shut()) greeting_.start(greet());
}

task::routine record::greet() {
  co_await replied_.next_turn();
  while (std::exchange(doubted_, false) || unverified || has_deferred_operations()) {
    exchange_ = exchange{static_cast<std::uint32_t>(env_.random()), unverified, paused()};
    for (unsigned sent = 0, spare = spare_hellos; exchange_; ++sent) {
      spare = depends_on_reply() ? spare_hellos : spare - 1;
      if (spare == 0) {
        exchange_.reset();
        co_return;
      }
      if (sent > 1) ports.silent(round_trip.timeout(sent - 1));
      greeting hello = own_greeting(command::hello);
      hello.number = exchange_->number;
      if (may_challenge(hello.packet_size())) {
        hello.send(layer().delivery().out(), route());
        ++env_.stats.hellos_sent;
      }
      exchange_->sent_once_at = sent == 0 ? std::optional{env_.now()} : std::nullopt;
      co_await replied_.until([this] { return !exchange_; }, env_.now() + round_trip.timeout(sent));
    }
  }
}

bool record::depends_on_reply() const {
  return unverified || has_deferred_operations() || !attempts_.empty() ||
         (has_operations() && (greeted() || !ever_heard()));
}

void record::add_attempt(connect_attempt& attempt, const std::string& stream) {
  on_address_proven();  // The application has named it.
  attempts_.push_back(attempt);
  own_stream_ = stream;
  on_waiting();
  if (!establishing_.running()) establishing_.start(establish());
}

void record::remove_attempt(connect_attempt& attempt) {
  attempts_.erase(attempt);
  proving_.notify();
}

task::routine record::establish() {
  while (!attempts_.empty()) {
    const std::uint64_t replies = replies_;
    on_doubt();
    co_await proving_.until([this, replies] { return replies_ != replies || attempts_.empty(); });
    if (!proven_) co_await proving_.until([this] { return !fabric_ || !fabric_->testing() || attempts_.empty(); });
    if (!proven_ && !attempts_.empty()) co_await prove_path();
    // A peer that went away in the middle may yet come back.
    if (!proven_ && probe_error_ != errc::path_mtu && probe_error_ != errc::rejected) continue;
    while (connect_attempt* const each = attempts_.front()) each->finish(proven_ ? std::error_code{} : probe_error_);
  }
  if (state_.status == peer_status::connecting) on_path_proven();
}

// Full-size packets find the path's MTU as any message would, and their ACKs seed the round-trip time.
task::routine record::prove_path() {
  probe_error_ = {};
  for (std::size_t i = 0; i < burst_packets; ++i) send_probe(max_payload(), 0);
  co_await proving_.until([this] { return probes_out_ == 0; });
  if (probe_error_) co_return;
  proven_ = true;
  on_path_proven();
  send_probe(0, connected_tag);
}

void record::send_probe(std::size_t size, std::uint64_t tag) {
  ++probes_out_;
  auto& done = task::then([self = this, tag, keep = ses::pin{this}](std::error_code error) {
    if (error) self->probe_error_ = error;
    --self->probes_out_;
    if (tag == connected_tag) self->close_control_if_spare();
    self->proving_.notify();
  });
  ses::send_operation::start(*this, {.resource_index = ses::probe_index, .tag = tag},
                             {.bytes = detail::const_ranges{{filler.data(), size}}}, done, std::nullopt);
}

void record::probe_port(std::uint16_t entropy, std::uint32_t number) {
  greeting probe = greeting::from(env_, command::port_probe);
  probe.number = number;
  path to = route();
  to.entropy = entropy;
  probe.send(layer().delivery().out(), to);
}

void record::on_port_probe(const greeting& theirs, const path& from) {
  if (theirs.incarnation != state_.incarnation) {
    ++env_.stats.dropped_stray;
    return;
  }
  ports.on_probed();
  greeting echo = greeting::from(env_, command::port_echo);
  echo.number = theirs.number;
  echo.send(layer().delivery().out(), from);
}

void record::watch() {
  if (directory_.shut()) return;
  watched = true;
  if (!ever_heard()) on_doubt();
  supervising_.start(supervise());
}

duration record::tick_interval() const {
  const time_limit limit = env_.options.peer_timeout;
  return limit ? std::min<duration>(*limit / checks_per_timeout, 1s) : 1s;
}

// Silence is counted in ticks, not by the clock, so that a pause of our own counts for one tick at most.
task::routine record::supervise() {
  duration silence{};
  co_await tick_.next_turn();
  while (wanted() || awaits_answer()) {
    const time_point since = env_.now();
    const bool was_wanted = wanted();
    const bool over = co_await tick_.until([this] { return !wanted() && !has_contexts(); }, since + tick_interval());
    directory_.check_watchers();
    if (mtu.worth_retrying(env_.now())) forget_route();
    if (over) break;
    if (fabric_ && state_.status == peer_status::connected) fabric_->on_tick();
    const bool silent = silent_since(since);
    silence = silent && wanted() == was_wanted ? silence + tick_interval() : duration::zero();
    act_on_silence(silent, silence);
  }
  watched = false;
  trim();
}

// `silence` is for the peer's operations. Each attempt to connect has a count of its own.
void record::act_on_silence(bool silent_this_tick, duration& silence) {
  const time_limit limit = env_.options.peer_timeout;
  const duration interval = tick_interval();
  for (connect_attempt& each : attempts_) each.silence = silent_this_tick ? each.silence + interval : duration::zero();
  if (limit && silence >= *limit) {
    give_up();
    silence = duration::zero();
  } else if (silence != duration::zero() && wanted()) {
    // Healthy peers are pinged too, so it takes a ping without an answer to cast doubt on the keys.
    if (directory_.security != nullptr && silence > interval) directory_.security->renew(route());
    ping();
  }
  for (connect_attempt& each : attempts_) {
    if (limit && each.silence >= *limit && !each.patient()) each.finish(unreachable());
  }
}

// A peer that we hear may not hear us. One that takes part in the probe must answer when something awaits that.
bool record::silent_since(time_point time) const {
  const bool owes_answer = greeted() && (awaits_answer() || has_deferred_operations() || !attempts_.empty());
  return (owes_answer ? last_answer : last_heard) < time;
}

// A peer that never answered a hello may still acknowledge a request, if only to refuse it.
void record::ping() {
  if (greeted() || !ever_heard()) {
    on_doubt();
  } else if (probes_out_ == 0) {
    send_probe(0, 0);
  }
}

std::error_code record::unreachable() const {
  std::string particulars = fmt::format("no answer from {} for {:g} s", where().to_string(),
                                        std::chrono::duration<double>{env_.options.peer_timeout.value_or(0s)}.count());
  if (send_error_) particulars += fmt::format(" (sending failed: {})", send_error_.message());
  return failure(errc::peer_unreachable, particulars);
}

void record::give_up() {
  if (state_.status != peer_status::unreachable) ++env_.stats.peer_timeouts;
  lose(unreachable(), state_.status == peer_status::closed ? peer_status::closed : peer_status::unreachable);
}

}  // namespace uet::probe
