#include <deque>
#include <random>

#include "task/timer.hpp"

namespace uet::test {
namespace {

struct test_timer final : task::timer {
  using timer::timer;
  void expire() override { on_expiry(); }

  std::function<void()> on_expiry = [] {};
};

TEST_CASE("timers: under random arming and disarming, each fires once, when due, earliest first") {
  std::mt19937 random{3};
  task::timer_queue queue;
  std::deque<test_timer> timers;
  std::vector<time_point> deadlines(40, never);
  for (time_point& deadline : deadlines) {
    timers.emplace_back(queue).on_expiry = [&] {
      CHECK(deadline <= queue.now());
      CHECK(deadline == std::ranges::min(deadlines));
      deadline = never;
    };
  }
  for (int step = 0; step < 10'000; ++step) {
    const std::size_t chosen = random() % timers.size();
    deadlines[chosen] = random() % 5 == 0 ? never : queue.now() + duration{random() % 200};
    timers[chosen].arm(deadlines[chosen]);
    REQUIRE(timers[chosen].deadline() == deadlines[chosen]);
    queue.set_time(queue.now() + duration{random() % 5});
    queue.fire_due(queue.now(), timers.size());
    REQUIRE(queue.next_deadline() == std::ranges::min(deadlines));
    REQUIRE(queue.next_deadline() > queue.now());
  }
}

TEST_CASE("timers: one that keeps arming itself stops at the budget, and a destroyed one never fires") {
  task::timer_queue queue;
  {
    test_timer restless{queue};
    restless.on_expiry = [&restless] { restless.arm_soon(); };
    restless.arm_soon();
    CHECK(queue.fire_due(queue.now(), 5) == 5);
  }
  CHECK(queue.next_deadline() == never);
}

TEST_CASE("timers: a deadline saturates in place of overflowing") {
  const time_point now{1h};
  CHECK(deadline_after(now, 1s) == now + 1s);
  CHECK(deadline_after(now, std::nullopt) == never);
  CHECK(deadline_after(now, duration::max()) == never);
  CHECK(deadline_after(now, duration::min()) == now);
}

}  // namespace
}  // namespace uet::test
