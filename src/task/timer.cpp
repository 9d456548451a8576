#include "task/timer.hpp"

namespace uet::task {

void timer::arm(time_point deadline) {
  if (deadline == never) {
    disarm();
    return;
  }
  if (!armed()) {
    slot_ = queue_.heap_.size();
    queue_.heap_.emplace_back();
  }
  queue_.settle(slot_, {deadline, this});
}

std::size_t timer_queue::fire_due(time_point time, std::size_t budget) {
  std::size_t fired = 0;
  for (; fired < budget && next_deadline() <= time; ++fired) {
    timer& due = *heap_.front().owner;
    remove(0);
    due.expire();
  }
  return fired;
}

void timer_queue::remove(std::size_t slot) {
  heap_[slot].owner->slot_ = timer::unarmed;
  const entry last = heap_.back();
  heap_.pop_back();
  if (slot < heap_.size()) settle(slot, last);
}

// The standard heap functions cannot tell an entry where it has moved, which re-arming needs.
[[gnu::noinline]] void timer_queue::settle(std::size_t slot, entry moved) {
  const auto fill_from = [&](std::size_t other) {
    heap_[slot] = heap_[other];
    heap_[slot].owner->slot_ = slot;
    slot = other;
  };
  while (slot != 0 && moved.deadline < heap_[(slot - 1) / 2].deadline) fill_from((slot - 1) / 2);
  for (std::size_t child = 2 * slot + 1; child < heap_.size(); child = 2 * slot + 1) {
    if (child + 1 < heap_.size() && heap_[child + 1].deadline < heap_[child].deadline) ++child;
    if (heap_[child].deadline >= moved.deadline) break;
    fill_from(child);
  }
  heap_[slot] = moved;
  moved.owner->slot_ = slot;
}

}  // namespace uet::task
