#include "pds/spray.hpp"

#include "pds/delivery.hpp"

namespace uet::pds {
namespace {

/// A run of this size ends with the batch that it is in.
constexpr std::size_t full_run = std::size_t{48} << 10;
// A change of port costs both hosts about a quarter of a batch. So while one path is keeping up, most runs stay on it,
// and the other ports get long visits in turn.
constexpr unsigned runs_between_visits = 64;
constexpr unsigned runs_in_a_visit = 16;
// A peer is far more often overloaded than cut off, and probes add to its load. They cost little beside bulk data.
constexpr duration silence_to_doubt_bulk = 1ms;
constexpr duration silence_to_doubt = 100ms;

}  // namespace

// Only a peer that has answered a hello can tell whose packets come from a side port.
bool spray::activate() {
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
  std::optional<cc::port_index> chosen;
  if (!continues) {
    // Up to one run in flight is not bulk, and gains more from sharing a batch with an ACK than from a second path.
    if (peer_.window.in_flight() >= std::min(full_run, most_packets * length)) chosen = choose_for_bulk();
    current = {.port = chosen.value_or(steady())};
  }
  ++current.packets;
  current.bytes += static_cast<std::uint32_t>(length);
  return chosen.has_value();
}

[[gnu::noinline]] std::optional<cc::port_index> spray::choose_for_bulk() {
  if (!activate()) return std::nullopt;
  carries_bulk_ = true;
  survey();
  if (choice_->proven() <= 1) return std::nullopt;
  const time_point now = peer_.layer_.env().now();
  spread_since_ = std::min(spread_since_, now);
  if (peer_.window.constrained(now)) {
    visited_.reset();
    return choice_->pick();
  }
  const unsigned phase = ++easy_runs_ % runs_between_visits;
  if (phase == 0) visited_ = choice_->next_in_turn();
  if (phase == runs_in_a_visit) visited_.reset();
  return visited_;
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
    visited_.reset();
    next_doubt_ = now + waited * 5 / 2;  // The next resend must get to use what the survey finds.
  }
  survey();
}

}  // namespace uet::pds
