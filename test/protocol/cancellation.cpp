// Every operation completes exactly once, and afterwards its buffers are never touched.
#include "protocol/bed.hpp"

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

}  // namespace uet::test
