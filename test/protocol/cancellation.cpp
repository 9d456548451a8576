// Every operation completes exactly once, and afterwards its buffers are never touched.
#include <asio/post.hpp>

#include "protocol/bed.hpp"
#include "protocol/packets.hpp"

namespace uet::test {
namespace {

/// Runs `story` for each kind of message, with ever longer delays until it says that the delay came too late.
void at_every_stage(const std::function<bool(bed&, std::size_t, duration)>& story) {
  for (const std::size_t size : {std::size_t{2000}, 150 * kib, 250 * kib}) {
    for (const double loss : {0.0, 0.1}) {
      bool too_late = false;
      for (duration delay{}; !too_late; delay += 2us + delay / 8) {
        INFO(size, " bytes, loss ", loss, ", after ", delay);
        bed t{{.eager_limit = 200 * kib}};
        t.connect();
        t.net.faults.loss = loss;
        too_late = story(t, size, delay);
        t.transfer(t.a, t.b, size);
        t.settle();
      }
    }
  }
}

}  // namespace

TEST_CASE("cancellation: a send cancelled at any stage arrives whole or not at all, and blocks no other") {
  at_every_stage([](bed& t, std::size_t size, duration delay) {
    auto content = std::make_unique<scattered>(patterned(size), 2);
    const operation<> sending = t.a.send(t.b, *content);
    t.net.run_for(delay);
    sending.cancel();
    const std::error_code error = t.wait(sending, 0s);
    content.reset();
    CHECK((!error || error == errc::cancelled));

    const operation<message> arrival = t.b.recv({.timeout = 1s});
    if (t.wait(arrival)) {
      CHECK(error);
    } else {
      CHECK(may_have_arrived(error));
      CHECK(is_patterned(*arrival, size));
    }
    return !error;
  });
}

TEST_CASE("cancellation: a receive cancelled at any stage leaves its message for the next") {
  for (const std::size_t shortfall : {std::size_t{0}, kib}) {
    at_every_stage([shortfall](bed& t, std::size_t size, duration delay) {
      auto into = std::make_unique<scattered>(size - shortfall, 2);
      const operation<message_info> first = t.b.recv(*into);
      const operation<> sending = t.a.send(t.b, patterned_message(size));
      t.net.run_for(delay);
      first.cancel();
      const bool cancelled = t.wait(first, 0s) == errc::cancelled;
      if (!cancelled) CHECK(into->starts_with(patterned(size - shortfall)));
      into.reset();
      if (cancelled) CHECK(is_patterned(t.get(t.b.recv()), size));
      t.get(sending);
      return !cancelled;
    });
  }
}

TEST_CASE_FIXTURE(bed, "cancellation: a send that never left says so") {
  const operation<> sending = a.send(b, message{"hi"});
  sending.cancel(asio::cancellation_type::total);
  CHECK_REFUSED(wait(sending), errc::cancelled);
  settle();
  CHECK(b.stats().messages_received == 0);
}

TEST_CASE_FIXTURE(bed, "cancellation: total cancellation spares a send that has left") {
  const operation<> sending = a.send(b, message{"hi"});
  net.run_for(1us);
  sending.cancel(asio::cancellation_type::total);
  get(sending);
}

TEST_CASE("cancellation: cancelled sends to a full receiver block none of those behind them") {
  for (const std::size_t size : {std::size_t{8}, 30 * kib}) {
    bed t{{.peer_budget = 0}};
    t.connect();
    std::vector<operation<>> sends;
    for (std::uint64_t i = 0; i < 600; ++i) sends.push_back(t.a.send(t.b, message{size}, {.immediate = i}));
    t.net.run_for(5ms);
    for (std::size_t i = 0; i + 1 < sends.size(); ++i) sends[i].cancel();
    t.net.run_for(1ms);
    CHECK(t.get(t.b.recv(), 100ms).immediate() == 599);
    t.settle();
  }
}

TEST_CASE_FIXTURE(bed, "cancellation: every kind of wait can be cancelled, and can time out") {
  b.crash();
  const auto check = [&](const auto& cancelled, const auto& timed) {
    net.run_for(1ms);
    cancelled.cancel();
    CHECK(wait(cancelled, 0s) == errc::cancelled);
    CHECK(wait(timed, 1ms) == errc::timed_out);
  };
  check(a.send(b, message{}), a.send(b, message{}, {.timeout = 2ms}));
  check(a.recv(), a.recv({.timeout = 2ms}));
  check(a.recv_datagram(), a.recv_datagram({.timeout = 2ms}));
  check(a.connect(b.name()), a.connect(b.name(), {.timeout = 2ms}));
  check(a.state_change(b, {}), a.state_change(b, {}, {.timeout = 2ms}));
  check(a.peer_event(), a.peer_event({.timeout = 2ms}));
  settle();
}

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

TEST_CASE_FIXTURE(bed, "scheduler: a long run of ready receives keeps a flat stack and lets other handlers in") {
  constexpr std::size_t count = 20'000;
  for (std::size_t i = 1; i < count; ++i) a.send(b, message{});
  get(a.send(b, message{}));
  std::size_t taken = 0;
  std::size_t taken_before_other = 0;
  const void* first_frame = nullptr;
  b.keep_receiving([&](message&) {
    if (taken++ == 0) {
      first_frame = __builtin_frame_address(0);
      asio::post(net.io(), [&] { taken_before_other = taken; });
    }
    if (taken == count) CHECK(__builtin_frame_address(0) == first_frame);
  });
  run_until([&] { return taken == count; });
  CHECK(taken_before_other > 0);
  CHECK(taken_before_other < count / 4);
}

}  // namespace uet::test
