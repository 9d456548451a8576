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
  bool polls_after_silence() { return policy.keep_polling(now += 1ms); }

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
  CHECK(needed > 500);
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

}  // namespace
}  // namespace uet::test
