#include "runtime/poll_policy.hpp"

namespace uet::test {
namespace {

struct policy_rig {
  /// Whether it polls after an event that comes `gap` after the last.
  bool event_after(duration gap) {
    now += gap;
    policy.on_activity(now, now);
    return policy.keep_polling(now);
  }
  int dense_events_until_polling() {
    int events = 1;
    while (!event_after(10us) && events < 100'000) ++events;
    return events;
  }
  bool polls_after_silence() { return policy.keep_polling(now += 5ms); }

  runtime::poll_policy policy{polling::adaptive};
  time_point now{1h};
};

TEST_CASE_FIXTURE(policy_rig, "polling: sparse traffic never polls") {
  CHECK_FALSE(policy.keep_polling(now));
  for (int i = 0; i < 100; ++i) CHECK_FALSE(event_after(1ms));
}

TEST_CASE_FIXTURE(policy_rig, "polling: dense traffic polls until it stops") {
  CHECK(dense_events_until_polling() < 10);
  CHECK(policy.keep_polling(now + 50us));
  CHECK_FALSE(polls_after_silence());
  CHECK_FALSE(event_after(10us));
}

TEST_CASE_FIXTURE(policy_rig, "polling: it is tried ever more rarely while it does not pay, and soon once it has") {
  int needed = 0;
  for (int round = 0; round < 20; ++round) {
    const int earlier = std::exchange(needed, dense_events_until_polling());
    CHECK(needed >= earlier);
    CHECK_FALSE(polls_after_silence());
  }
  CHECK(needed > 100);
  CHECK(dense_events_until_polling() == needed);

  for (int i = 0; i < 100; ++i) CHECK(event_after(10us));
  CHECK_FALSE(polls_after_silence());
  CHECK(dense_events_until_polling() < 10);
}

TEST_CASE_FIXTURE(policy_rig, "polling: never and always ignore the traffic") {
  policy = runtime::poll_policy{polling::never};
  for (int i = 0; i < 100; ++i) CHECK_FALSE(event_after(1us));
  policy = runtime::poll_policy{polling::always};
  CHECK(polls_after_silence());
}

TEST_CASE_FIXTURE(policy_rig, "polling: it waits out a pause only for as long as it has earned") {
  dense_events_until_polling();
  for (int i = 0; i < 100'000; ++i) event_after(10us);
  CHECK(event_after(2ms));
  int sparse_events = 0;
  while (event_after(1ms) && sparse_events < 100) ++sparse_events;
  CHECK(sparse_events < 4);

  dense_events_until_polling();
  CHECK_FALSE(event_after(1ms));
}

TEST_CASE_FIXTURE(policy_rig, "polling: it yields when an answer is overdue, and at once if that let a peer run") {
  dense_events_until_polling();
  CHECK_FALSE(policy.should_yield(now));
  CHECK(policy.should_yield(now + 50us));
  policy.on_yield(now, now + 10us);
  CHECK(policy.should_yield(now));
  policy.on_yield(now, now + 1us);
  CHECK_FALSE(policy.should_yield(now));
}

TEST_CASE_FIXTURE(policy_rig, "polling: it seldom yields to a thread that keeps the core") {
  policy.on_yield(now, now + 3ms);
  CHECK_FALSE(policy.should_yield(now + 50ms));
  CHECK(policy.should_yield(now + 1s));
}

}  // namespace
}  // namespace uet::test
