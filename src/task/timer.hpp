#pragma once

#include <cstddef>
#include <vector>

#include "base/time.hpp"

namespace uet::task {

class timer;

/// The core's notion of time, and every deadline folded into one.
class timer_queue {
 public:
  /// The time last handed in. Between turns it may be long past.
  time_point now() const { return now_; }
  void set_time(time_point now) { now_ = now; }
  time_point next_deadline() const { return heap_.empty() ? never : heap_.front().deadline; }
  /// Fires at most `budget` timers that are due by `time`, and returns how many.
  std::size_t fire_due(time_point time, std::size_t budget);

 private:
  friend class timer;

  struct entry {
    time_point deadline;
    timer* owner;
  };
  void remove(std::size_t slot);
  void settle(std::size_t slot, entry moved);

  time_point now_;
  std::vector<entry> heap_;
};

class timer {
 public:
  explicit timer(timer_queue& queue) : queue_(queue) {}
  timer(const timer&) = delete;
  timer& operator=(const timer&) = delete;

  /// Replaces any earlier deadline.
  void arm(time_point deadline);
  /// Fires in the current turn if its timers have yet to finish, and otherwise in the next.
  void arm_soon() { arm(time_point::min()); }
  void disarm() {
    if (armed()) queue_.remove(slot_);
  }
  bool armed() const { return slot_ != unarmed; }
  time_point deadline() const { return armed() ? queue_.heap_[slot_].deadline : never; }

 protected:
  ~timer() { disarm(); }
  time_point now() const { return queue_.now(); }

 private:
  friend class timer_queue;
  static constexpr std::size_t unarmed = ~std::size_t{0};

  virtual void expire() = 0;

  timer_queue& queue_;
  std::size_t slot_ = unarmed;
};

/// A timer that calls a member function of its owner.
template <class Owner, void (Owner::*Expire)()>
class member_timer final : public timer {
 public:
  member_timer(timer_queue& queue, Owner& owner) : timer(queue), owner_(owner) {}

 private:
  void expire() override { (owner_.*Expire)(); }

  Owner& owner_;
};

}  // namespace uet::task
