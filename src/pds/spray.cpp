#include "pds/spray.hpp"

#include "pds/delivery.hpp"

namespace uet::pds {
namespace {

/// A run of this size ends with the batch that it is in.
constexpr std::size_t full_run = std::size_t{48} << 10;
/// The kernel spends more on a batch from a side port. While one path is keeping up, most stay on it.
constexpr unsigned easy_runs_per_spray = 4;
// A peer is far more often overloaded than cut off, and probes add to its load. They cost little beside bulk data.
constexpr duration silence_to_doubt_bulk = 1ms;
constexpr duration silence_to_doubt = 100ms;

}  // namespace

// Only a peer that has answered a hello can tell whose packets come from a side port.
[[gnu::noinline]] bool spray::activate() {
  if (choice_) return true;
  const task::environment& env = peer_.layer_.env();
  if (!peer_.guards_syn || env.options.source_ports == 1) return false;
  choice_ = std::make_unique<cc::path_choice>(peer_.layer_.network().side_ports(env.options.source_ports - 1),
                                              static_cast<std::uint32_t>(env.random()));
  return true;
}

bool spray::extend(run& current, std::size_t length) {
  const std::uint32_t most_packets = peer_.layer_.env().options.spray_batch;
  const bool continues = current.packets != 0 && current.packets < most_packets &&
                         (current.bytes < full_run || peer_.layer_.out().last_batch_has_room());
  bool chosen = false;
  if (!continues) {
    // Up to one run in flight is not bulk, and gains more from sharing a batch with an ACK than from a second path.
    const bool bulk = peer_.window.in_flight() >= std::min(full_run, most_packets * length) && activate();
    carries_bulk_ |= bulk;
    if (bulk) survey();
    chosen = bulk && choice_->proven() > 1 &&
             (peer_.window.constrained(peer_.layer_.env().now()) || ++easy_runs_ % easy_runs_per_spray == 0);
    if (chosen && spread_since_ == never) spread_since_ = peer_.layer_.env().now();
    current = {.port = chosen ? choice_->pick() : steady()};
  }
  ++current.packets;
  current.bytes += static_cast<std::uint32_t>(length);
  return chosen;
}

[[gnu::noinline]] void spray::survey() {
  const time_point now = peer_.layer_.env().now();
  if (!choice_ || !choice_->survey_due(now)) return;
  choice_->survey(now, peer_.round_trip.timeout(0),
                  [this](std::uint16_t entropy, std::uint32_t number) { peer_.probe_port(entropy, number); });
}

void spray::silent(duration waited) {
  const time_point now = peer_.layer_.env().now();
  if (waited >= (carries_bulk_ ? silence_to_doubt_bulk : silence_to_doubt) && now >= next_doubt_ && activate()) {
    choice_->doubt_all();
    next_doubt_ = now + waited * 5 / 2;  // The next resend must get to use what the survey finds.
  }
  survey();
}

}  // namespace uet::pds
