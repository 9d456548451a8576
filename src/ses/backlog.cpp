#include "ses/backlog.hpp"

#include "ses/send_operation.hpp"

namespace uet::ses {
namespace {

constexpr duration shortest_delay = 50us;
constexpr duration longest_delay = 10ms;
// The oldest lines are the likeliest to be wanted. The sweep reaches all the others in time.
constexpr std::size_t oldest_lines_per_round = 16;
constexpr std::size_t swept_lines_per_round = 256;

}  // namespace

backlog::backlog(const correspondent& peer, task::timer_queue& timers)
    : peer_(peer), timers_(timers), timer_(timers, *this) {}

void backlog::join(line& home, send_operation& message) {
  home.messages.push_back(message);
  message.waiting_in = &home;
}

[[gnu::noinline]] bool backlog::defer(send_operation& message) {
  const auto entry = by_name_.find(message.line_name());
  if (entry == by_name_.end()) return false;
  line& home = *entry->second;
  join(home, message);
  if (home.next == nullptr) {
    home.next = &message;
    offer(home, 1);
  }
  return true;
}

void backlog::refused(send_operation& message) {
  if (message.waiting_in == nullptr) {
    if (empty()) restart_timer();
    std::unique_ptr<line>& home = by_name_[message.line_name()];
    if (!home) {
      home = std::make_unique<line>();
      home->name = message.line_name();
      lines_.push_back(*home);
    }
    join(*home, message);
  }
  if (std::exchange(message.offered, false)) --message.waiting_in->offered;
  message.waiting_in->blocked = true;
}

void backlog::remove(send_operation& message, bool accepted) {
  line& home = *std::exchange(message.waiting_in, nullptr);
  if (home.next == &message) home.next = list<send_operation, backlog>::next(message);
  home.messages.erase(message);
  if (std::exchange(message.offered, false)) --home.offered;
  const std::size_t others = accepted ? 2 - offer(home, 2) : 0;

  if (home.messages.empty()) {
    for (line** const cursor : {&oldest_untried_, &sweep_}) {
      if (*cursor == &home) *cursor = list<line>::next(home);
    }
    lines_.erase(home);
    by_name_.erase(line_name{home.name});
  }
  retry_from(oldest_untried_, others);
  if (empty()) {
    timer_.disarm();
  } else if (accepted) {
    restart_timer();
  }
}

std::size_t backlog::offer(line& home, std::size_t count) {
  std::size_t made = 0;
  for (; made < count && home.next != nullptr && !home.blocked; ++made) {
    send_operation& message = *home.next;
    if (!message.enqueue()) break;  // No PDC can be had just now. The timer will try again.
    home.next = list<send_operation, backlog>::next(message);
    message.offered = true;
    ++home.offered;
  }
  return made;
}

std::size_t backlog::retry(line& home) {
  if (home.offered != 0) return 0;
  home.blocked = false;
  home.next = home.messages.front();
  return offer(home, 1);
}

void backlog::retry_from(line*& cursor, std::size_t count) {
  while (count != 0 && cursor != nullptr) count -= retry(*std::exchange(cursor, list<line>::next(*cursor)));
}

void backlog::restart_timer() {
  delay_ = std::max(shortest_delay, peer_.round_trip.smoothed());
  timer_.arm(std::min(timer_.deadline(), timers_.now() + delay_));
}

void backlog::on_timer() {
  oldest_untried_ = lines_.front();
  retry_from(oldest_untried_, oldest_lines_per_round);
  // While the oldest are getting in, younger ones would only take their room.
  if (delay_ >= longest_delay / 8) {
    if (sweep_ == nullptr) sweep_ = oldest_untried_;
    retry_from(sweep_, swept_lines_per_round);
  }
  delay_ = std::min(2 * delay_, longest_delay);
  timer_.arm(timers_.now() + delay_);
}

}  // namespace uet::ses
