#include <random>

#include "protocol/bed.hpp"
#include "protocol/packets.hpp"

namespace uet::test {

TEST_CASE("deadlines: numbered messages read under tiny deadlines arrive once each") {
  constexpr std::uint64_t count = 20'000;
  bed t{{}, {.loss = 0.02, .bytes_per_second = 5e7}};
  for (std::uint64_t i = 0; i < count; ++i) t.a.send(t.b, message{}, {.immediate = i});
  std::mt19937_64 random{1};
  std::vector<bool> seen(count);
  std::uint64_t expiries = 0;
  for (std::uint64_t arrived = 0; arrived < count;) {
    const operation<message> next = t.b.recv({.timeout = duration{random() % 2000}});
    if (t.wait(next) == errc::timed_out) {
      REQUIRE(++expiries < 100 * count);
      continue;
    }
    REQUIRE(!seen.at(next->immediate().value()));
    seen[*next->immediate()] = true;
    ++arrived;
  }
  CHECK(expiries > count / 10);
  t.settle();
}

TEST_CASE_FIXTURE(bed, "deadlines: zero has expired already, but a message that is here beats it") {
  CHECK_REFUSED(wait(a.send(b, message{}, {.timeout = 0s}), 0s), errc::timed_out);
  CHECK(wait(b.recv({.timeout = 0s}), 0s) == errc::timed_out);
  CHECK(a.stats().packets_sent == 0);
  get(a.send(b, message{"hi"}, {.timeout = duration::max()}));
  CHECK(get(b.recv({.timeout = 0s})).text() == "hi");
}

TEST_CASE_FIXTURE(bed, "deadlines: a message that came during our own pause beats the deadline") {
  connect();
  const operation<message> arrival = b.recv({.timeout = 1ms});
  net.run_for(1us);
  net.pause(b, 1s);
  a.send(b, message{"hi"});
  CHECK(get(arrival).text() == "hi");
}

TEST_CASE_FIXTURE(bed, "deadlines: a timeout is not a cancellation, and comes on time") {
  net.filter = drop_all(any_packet);
  const operation<> sending = a.send(b, message{}, {.timeout = 3ms});
  CHECK(time([&] { wait(sending); }) == 3ms);
  CHECK(sending.error() == errc::timed_out);
  CHECK(sending.error() != errc::cancelled);
  CHECK(may_have_arrived(sending.error()));
}

TEST_CASE_FIXTURE(bed, "deadlines: an oversized message fails at once with its real error, but not inside the call") {
  const bytes block(mib);
  const std::vector<std::span<const std::byte>> four_gib(4096, block);
  const operation<> sending;
  a->send(a.handle(b), four_gib, {.timeout = 30s}, sending);
  CHECK(!sending.done());
  CHECK(wait(sending, 0s) == errc::message_too_large);
  CHECK(mentions(sending.error().message(), "4294967296"));
  CHECK(!may_have_arrived(sending.error()));
}

TEST_CASE_FIXTURE(bed, "deadlines: an empty handle, or another endpoint's, is an error") {
  CHECK(wait(a.recv({.from = b.handle(a)}), 0s) == errc::invalid_peer);
  const operation<> sending;
  a->send(peer{}, message{}, sending);
  CHECK(wait(sending, 0s) == errc::invalid_peer);
}

}  // namespace uet::test
