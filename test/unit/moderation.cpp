#include "cc/moderation.hpp"

namespace uet::test {
namespace {

struct moderation_rig {
  duration pause_for(std::size_t bytes) {
    policy.expect(bytes);
    return policy.take_pause(now);
  }

  cc::moderation policy{std::size_t{8} << 20};
  time_point now{1h};
};

TEST_CASE_FIXTURE(moderation_rig, "moderation: a pause is bounded, and is only for the middle of a long message") {
  CHECK(pause_for(64 << 10) == 0ns);
  CHECK(pause_for(512 << 10) > 0ns);
  CHECK(policy.take_pause(now) == 0ns);
  for (int i = 0; i < 1000; ++i) CHECK(pause_for(std::size_t{1} << 32) < 150us);
}

TEST_CASE_FIXTURE(moderation_rig, "moderation: the first pauses of a transfer are shorter than any sender's timeout") {
  for (int transfer = 0; transfer < 2; ++transfer, now += 1s) {
    for (int i = 0; i < 10; ++i) CHECK(pause_for(1 << 20) < 20us);
    for (int i = 0; i < 100; ++i) pause_for(1 << 20);
    CHECK(pause_for(1 << 20) > 100us);
  }
}

TEST_CASE_FIXTURE(moderation_rig, "moderation: there is none beside short messages, or with a small socket buffer") {
  policy.on_short_message(now);
  CHECK(pause_for(1 << 20) == 0ns);
  now += 1s;
  CHECK(pause_for(1 << 20) > 0ns);
  policy = cc::moderation{416 << 10};
  CHECK(pause_for(1 << 20) == 0ns);
}

}  // namespace
}  // namespace uet::test
