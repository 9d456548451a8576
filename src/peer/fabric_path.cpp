#include "peer/fabric_path.hpp"

#include "peer/directory.hpp"

namespace uet::probe {
namespace {

constexpr int fabric_burst_packets = 4;
constexpr unsigned fewest_rounds = 3;
/// Both sides must first resolve the other's address, which takes much longer than a round trip.
constexpr duration bring_up_time = 250ms;

}  // namespace

fabric_path::fabric_path(record& peer, fabric& network)
    : peer_(peer),
      where_(peer.where()),
      fabric_(network),
      env_(peer.layer().env()),
      demanded_(env_.options.backend == backend::verbs),
      answered_(env_.timers) {}

fabric_address fabric_path::own_address() const { return fabric_.advertise(peer_.route()); }

void fabric_path::learn(const fabric_address& theirs, bool restarted) {
  if (std::exchange(theirs_, theirs) == theirs && !restarted) return;
  working_ = false;
  demanded_&& theirs.mtu != 0 ? carry_data() : peer_.use_fabric(false);
  if (theirs.mtu != 0) fabric_.meet(peer_.route(), theirs);
  test();
}

void fabric_path::test() {
  if (theirs_.mtu != 0 && !testing() && !peer_.directory_.shut()) testing_.start(prove());
}

task::routine fabric_path::prove() {
  peer_.path_in_doubt = peer_.route().fabric;
  co_await answered_.next_turn();
  const std::uint64_t replies = peer_.replies_;
  number_ = static_cast<std::uint32_t>(env_.random());
  echoed_ = false;
  duration spent{};  // Not by the clock, so that a pause of our own condemns nothing.
  for (unsigned round = 0; !echoed_ && !out_of_patience(round, spent, peer_.replies_ != replies); ++round) {
    // A hello tells a dead path from a silent peer, and brings news of a new queue pair.
    if (round != 0 && (working_ || demanded_ || ever_worked_)) peer_.on_doubt();
    fabric_.meet(peer_.route(), theirs_);
    if (fabric_.ready_for(peer_.where())) send_burst();
    const duration wait = peer_.round_trip.timeout(round);
    spent += wait;
    co_await answered_.until([this] { return echoed_; }, env_.now() + wait);
  }
  conclude(echoed_);
}

bool fabric_path::out_of_patience(unsigned rounds, duration spent, bool peer_answered) const {
  if (theirs_.mtu == 0) return true;
  if (rounds < fewest_rounds) return false;
  if (!peer_.wanted() && !peer_.awaits_answer() && spent >= bring_up_time) return true;
  if (demanded_) return env_.options.peer_timeout && spent >= *env_.options.peer_timeout;
  return working_ ? peer_answered : spent >= bring_up_time;
}

void fabric_path::send_burst() {
  greeting probe = greeting::from(env_, command::probe);
  probe.number = number_;
  const std::size_t size = std::min(theirs_.mtu, own_address().mtu);
  for (int i = 0; i < fabric_burst_packets; ++i) probe.send(peer_.layer().delivery().out(), peer_.route(), size);
}

void fabric_path::on_probe(const greeting& theirs, const path& from) {
  greeting echo = greeting::from(env_, command::echo);
  echo.answers = theirs.command;
  echo.number = theirs.number;
  if (fabric_.ready_for(peer_.where())) echo.send(peer_.layer().delivery().out(), from);
  test_if_down();
}

void fabric_path::on_echo(const greeting& theirs) {
  if (!testing() || theirs.number != number_) return;
  echoed_ = true;
  answered_.notify();
}

// Packets must fit both paths, so that either can carry a resend.
void fabric_path::carry_data() {
  const std::size_t mtu = std::min(theirs_.mtu, own_address().mtu);
  peer_.mtu.limit_to(mtu - std::min(mtu, peer_.layer().delivery().packet_overhead()));
  peer_.use_fabric(true);
}

void fabric_path::conclude(bool works) {
  const bool fell_back = !works && !demanded_ && peer_.route().fabric;
  env_.stats.verbs_fallbacks += fell_back ? 1 : 0;
  working_ = works;
  ever_worked_ |= works;
  peer_.path_in_doubt = false;
  peer_.proving_.notify();
  if (works) return carry_data();
  if (!demanded_ || theirs_.mtu == 0) return peer_.use_fabric(false);
  if (!peer_.wanted() && !peer_.awaits_answer()) return;

  const std::error_code cause = failure(errc::peer_unreachable, peer_.where().to_string() + ": " + reason());
  peer_.lose(cause, peer_status::unreachable);
  while (connect_attempt* const each = peer_.attempts_.front()) each->finish(cause);
}

std::string fabric_path::reason() const {
  if (theirs_.mtu == 0) return peer_.greeted() ? "the peer has no verbs device" : "the peer has not answered a hello";
  if (working_) return "the verbs path is proven";
  if (const std::string trouble = fabric_.trouble(peer_.where()); !trouble.empty()) return trouble;
  if (testing() && !ever_worked_) return "the verbs path is being tried";
  return ever_worked_ ? "the verbs path stopped carrying packets"
                      : "the verbs path carries no packets; check both GIDs and the switch";
}

}  // namespace uet::probe
