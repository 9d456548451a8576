#include "cc/path_choice.hpp"

#include <algorithm>

namespace uet::cc {
namespace {

/// Without a fresh port now and then, a transfer that meets no queue would stay on the few that it began with.
constexpr std::size_t picks_per_exploration = 16;
constexpr unsigned rest_after_mark = 1;
constexpr unsigned rest_after_loss = 4;
constexpr unsigned longest_rest = 15;
constexpr unsigned losses_to_fail = 3;

}  // namespace

path_choice::path_choice(std::span<const std::uint16_t> side_ports, std::uint32_t survey_number)
    : ports_(1), survey_number_(survey_number) {
  for (const std::uint16_t each : side_ports) ports_.push_back({.entropy = each});
  set_proven(0, true);
}

port_index path_choice::pick() {
  const bool explore = ++picks_ % picks_per_exploration == 0;
  while (clean_first_ != clean_end_) {
    const port_index oldest = clean_[clean_first_++ % clean_.size()];
    if (explore) break;
    if (ports_[oldest].proven) return oldest;
  }
  return next_in_turn();
}

port_index path_choice::next_in_turn() {
  if (proven_ <= 1) return steady_;
  for (;;) {
    turn_ = (turn_ + 1) % ports_.size();
    port& next = ports_[turn_];
    if (!next.proven) continue;
    if (next.rest == 0) return static_cast<port_index>(turn_);
    --next.rest;
  }
}

// It proves only the way out, as the news may have come back by another port.
void path_choice::delivered(port_index which, bool marked) {
  ports_[which].losses = 0;
  if (marked) return rest(which, rest_after_mark);
  if (clean_end_ - clean_first_ == clean_.size()) ++clean_first_;
  clean_[clean_end_++ % clean_.size()] = which;
}

void path_choice::trimmed(port_index which) { rest(which, rest_after_loss); }

void path_choice::lost(port_index which) {
  rest(which, rest_after_loss);
  if (ports_[which].proven && ++ports_[which].losses == losses_to_fail) set_proven(which, false);
}

void path_choice::doubt_all() {
  if (proven_ == 0) return;
  survey_interval_ = {};
  next_survey_ = {};
  for (std::size_t which = 0; which < ports_.size(); ++which) set_proven(static_cast<port_index>(which), false);
}

bool path_choice::on_echo(std::uint16_t entropy, std::uint32_t number) {
  const auto probed = std::ranges::find(ports_, entropy, &port::entropy);
  if (number != survey_number_ || probed == ports_.end()) return false;
  set_proven(static_cast<port_index>(probed - ports_.begin()), true);
  return true;
}

// With no port left, it is the endpoint's own: a peer that has restarted knows us by no other.
void path_choice::set_proven(port_index which, bool proven) {
  ports_[which].losses = 0;
  if (std::exchange(ports_[which].proven, proven) == proven) return;
  proven ? ++proven_ : --proven_;
  if (ports_[steady_].proven && which != 0) return;
  const auto first = std::ranges::find(ports_, true, &port::proven);
  steady_ = static_cast<port_index>(first != ports_.end() ? first - ports_.begin() : 0);
}

void path_choice::rest(port_index which, unsigned turns) {
  ports_[which].rest = static_cast<std::uint8_t>(std::min(ports_[which].rest + turns, longest_rest));
}

}  // namespace uet::cc
