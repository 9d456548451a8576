#include "peer/fabric_path.hpp"

#include "peer/directory.hpp"

namespace uet::probe {
namespace {

constexpr int fabric_burst_packets = 4;
/// The path is blamed only if the peer answers this many hellos while it echoes no probe.
constexpr std::uint64_t answers_to_blame = 3;
/// A peer whose queue is full drops probes, and a needless fallback lasts until the next test.
constexpr duration failover_time = 10ms;
/// Both sides must first resolve the other's address, which takes much longer than a round trip.
constexpr duration bring_up_time = 250ms;
constexpr duration blind_test_interval = 1s;

}  // namespace

fabric_path::fabric_path(record& peer, fabric& network)
    : peer_(peer), where_(peer.where()), fabric_(network), env_(peer.layer().env()), answered_(env_.timers) {}

fabric_address fabric_path::own_address() const {
  fabric_address own = fabric_.advertise(peer_.route());
  own.demanded = env_.options.backend == backend::verbs;
  return own;
}

// If only one side fell back, it would wait for ever for the other's data, while its hellos were answered.
bool fabric_path::demanded() const { return env_.options.backend == backend::verbs || theirs_.demanded; }

void fabric_path::learn(const fabric_address& theirs, bool restarted) {
  if (std::exchange(theirs_, theirs) == theirs && !restarted) {
    if (working_ && !fabric_.ready_for(where_)) test();
    return;
  }
  if (restarted) {
    testing_.stop();
    peer_.path_in_doubt = ever_worked_ = false;
    peer_.use_fabric(false);
    peer_.proving_.notify();
  }
  fabric_.meet(peer_.route(), theirs);
  size_packets();
  set_working(false);
  test();
}

// Packets must fit both paths, so that either can carry a resend. Both sides do this at the hello, and so agree.
void fabric_path::size_packets() {
  const std::size_t mtu = common_mtu();
  peer_.mtu.limit_to(mtu == 0 ? wire::max_payload : mtu - std::min(mtu, peer_.layer().delivery().packet_overhead()));
  peer_.forget_route();
}

void fabric_path::set_working(bool works) {
  working_ = works;
  ever_worked_ |= works;
  const bool chosen = works || (demanded() && theirs_.mtu != 0);
  if (peer_.route().fabric == chosen) return;
  env_.stats.verbs_fallbacks += chosen ? 0 : 1;
  chosen ? env_.log.note(log_level::info, where_, "is reached over verbs")
         : env_.log.note(log_level::warning, where_, "is reached over UDP: " + reason());
  peer_.use_fabric(chosen);
}

void fabric_path::test() {
  if (theirs_.mtu != 0 && !testing() && !peer_.directory_.shut()) testing_.start(prove());
}

// With nothing in flight, only a test shows that what we wait for cannot come.
void fabric_path::on_tick() {
  if (!working_ || demanded()) test();
}

void fabric_path::test_now_and_then() {
  if (env_.now() >= last_test_ + blind_test_interval) test();
}

task::routine fabric_path::prove() {
  peer_.path_in_doubt = peer_.route().fabric;
  co_await answered_.next_turn();
  last_test_ = env_.now();
  number_ = static_cast<std::uint32_t>(env_.random());
  echoed_ = false;
  const std::uint64_t replies = peer_.replies_;
  duration spent{};  // Not by the clock, so that a pause of our own condemns nothing.
  std::optional<verdict> found;
  for (unsigned round = 0; !(found = judge(spent, peer_.replies_ - replies)); ++round) {
    echoed_ = false;
    fabric_.meet(peer_.route(), theirs_);
    if (fabric_.ready_for(where_)) send_burst();
    // A hello tells a dead path from a silent peer, and carries news of new queue pairs both ways.
    if (round != 0) peer_.on_doubt();
    const duration wait = peer_.round_trip.timeout(round);
    spent += wait;
    co_await answered_.until([this] { return echoed_; }, env_.now() + wait);
  }
  conclude(*found);
}

bool fabric_path::needed() const { return peer_.wanted() || peer_.awaits_answer(); }

std::optional<fabric_path::verdict> fabric_path::judge(duration spent, std::uint64_t answers) const {
  if (theirs_.mtu == 0 || peer_.state().status == peer_status::closed) return verdict::unknown;
  if (echoed_ && fabric_.ready_for(where_)) return verdict::works;
  if (working_ && !demanded() && !fabric_.ready_for(where_)) return verdict::broken;
  const time_limit patience = demanded() && needed() ? env_.options.peer_timeout
                              : working_             ? failover_time
                                                     : bring_up_time;
  if (answers >= answers_to_blame && patience && spent >= *patience) return verdict::broken;
  if (!needed() && spent >= 2 * bring_up_time) return verdict::unknown;
  return std::nullopt;
}

// A path in use gets one probe. A burst ahead of each resend could fill a short queue, and so drop it every time.
void fabric_path::send_burst() {
  greeting probe = greeting::from(env_, command::probe);
  probe.number = number_;
  const std::size_t size = common_mtu();
  for (int i = 0; i < (working_ ? 1 : fabric_burst_packets); ++i)
    probe.send(peer_.layer().delivery().out(), peer_.route(), size);
}

void fabric_path::on_probe(const greeting& theirs, const path& from) {
  greeting echo = greeting::from(env_, command::echo);
  echo.answers = theirs.command;
  echo.number = theirs.number;
  const bool ready = fabric_.ready_for(where_);
  if (ready) echo.send(peer_.layer().delivery().out(), from);
  if (!ready || !working_) test();
}

void fabric_path::on_echo(const greeting& theirs) {
  if (!testing() || theirs.number != number_) return;
  echoed_ = true;
  answered_.notify();
}

void fabric_path::conclude(verdict found) {
  peer_.path_in_doubt = false;
  peer_.proving_.notify();
  if (found == verdict::unknown) return;
  tried_ = true;
  if (found == verdict::works && !working_) size_packets();  // Our own port may have come back with another MTU.
  set_working(found == verdict::works);
  if (working_) return;
  fabric_.distrust(where_);
  if (!demanded() || !needed()) return;

  const std::error_code cause = failure(errc::peer_unreachable, where_.to_string() + ": " + reason());
  peer_.lose(cause, peer_status::unreachable);
  while (connect_attempt* const each = peer_.attempts_.front()) each->finish(cause);
}

std::string fabric_path::reason() const {
  if (theirs_.mtu == 0) return peer_.greeted() ? "the peer does not use verbs" : "the peer has not answered a hello";
  if (working_) return "the verbs path is proven";
  if (std::string trouble = fabric_.trouble(where_); !trouble.empty()) return trouble;
  if (!theirs_.usable()) return "the peer's verbs port is down";
  if (ever_worked_) return "the verbs path stopped carrying packets";
  return tried_ ? "the verbs path carries no packets; check both GIDs and the switch" : "the verbs path is being tried";
}

}  // namespace uet::probe
