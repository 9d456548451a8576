#pragma once

#include <coroutine>
#include <utility>

#include "task/timer.hpp"

namespace uet::task {

/// Where one routine waits for a condition or a deadline. It resumes among a turn's timers, never inside `notify`.
class event final : private timer {
  class waiter {
   public:
    waiter(event& source, time_point deadline) : source_(source), deadline_(deadline) {}
    waiter(const waiter&) = delete;
    waiter& operator=(const waiter&) = delete;

    bool await_ready() const { return satisfied(); }
    void await_suspend(std::coroutine_handle<> routine) {
      routine_ = routine;
      source_.waiter_ = this;
      source_.arm(deadline_);
    }
    bool await_resume() const { return satisfied(); }

   protected:
    ~waiter() {
      if (source_.waiter_ != this) return;
      source_.waiter_ = nullptr;
      source_.disarm();
    }

   private:
    friend class event;
    virtual bool satisfied() const = 0;

    event& source_;
    time_point deadline_;
    std::coroutine_handle<> routine_;
  };

  template <class Condition>
  class conditional_waiter final : public waiter {
   public:
    conditional_waiter(event& source, time_point deadline, Condition condition)
        : waiter(source, deadline), condition_(condition) {}

   private:
    bool satisfied() const override { return condition_(); }
    Condition condition_;
  };

 public:
  using timer::timer;

  /// Gives true when the condition holds, or false at the deadline. It is checked after each `notify`.
  template <class Condition>
  auto until(Condition condition, time_point deadline = never) {
    return conditional_waiter<Condition>{*this, deadline, condition};
  }
  auto sleep(duration time) {
    return until([] { return false; }, deadline_after(now(), time));
  }
  /// Waits until the scheduler runs, and with it the clock.
  auto next_turn() {
    return until([] { return false; }, time_point::min());
  }

  void notify() {
    if (waiter_ != nullptr) arm_soon();
  }

 private:
  void expire() override {
    if (waiter_->deadline_ <= now() || waiter_->satisfied()) {
      std::exchange(waiter_, nullptr)->routine_.resume();
    } else {
      arm(waiter_->deadline_);
    }
  }

  waiter* waiter_ = nullptr;
};

}  // namespace uet::task
