#include "protocol/bed.hpp"
#include "protocol/packets.hpp"

namespace uet::test {

TEST_CASE_FIXTURE(bed, "close: sends drain, new work is refused, and the port is free afterwards") {
  const std::vector sends{a.send(b, message{"hi"}), a.send(b, message{mib}), a.send(b, message{2 * mib})};
  const operation<> closing = a.close();
  CHECK_REFUSED(wait(a.send(b, message{}), 0s), errc::closed);
  CHECK(wait(a.connect(b.name()), 0s) == errc::closed);
  get(closing, 2ms);
  for (const operation<>& each : sends) CHECK(each.succeeded());
  get(a.close(), 0s);
  const node successor{net, a.name()};
  for (std::size_t i = 0; i < sends.size(); ++i) get(b.recv());
  CHECK(b.state(a).status == peer_status::closed);
  settle();
}

TEST_CASE_FIXTURE(bed, "close: recv yields what is held, and then closed") {
  get(a.send(b, message{"held"}));
  const operation<message> other = b.recv({.tag = 1});
  const operation<peer_state> watching = b.state_change(a, b.state(a));
  get(b.close());
  CHECK(other.error() == errc::closed);
  CHECK(watching.error() == errc::closed);
  CHECK(get(b.recv()).text() == "held");
  CHECK(wait(b.recv()) == errc::closed);
  settle();
}

TEST_CASE("close: a timeout or cancellation ends what is left at once") {
  for (const bool cancel : {false, true}) {
    bed t;
    t.b.crash();
    const operation<> stuck = t.a.send(t.b, message{});
    const operation<> closing = t.a.close({.timeout = 1s});
    if (cancel) t.net.after(1ms, [&] { closing.cancel(); });
    CHECK(t.wait(closing, 1s) == (cancel ? errc::cancelled : errc::timed_out));
    CHECK(t.wait(stuck, 0s) == errc::cancelled);
    CHECK(may_have_arrived(stuck.error()));
    t.settle();
  }
}

TEST_CASE_FIXTURE(bed, "close: a dead peer delays it only briefly") {
  transfer(a, b);
  b.crash();
  get(a.close(), 1s);
}

TEST_CASE("close: sends that wait for a closing receiver fail promptly, naming the cause") {
  for (const std::size_t size : {std::size_t{8}, 2 * mib}) {
    INFO(size, " bytes");
    bed t{{.peer_budget = 0}};
    const operation<> waiting = t.a.send(t.b, message{size});
    const operation<message> directed = t.a.recv({.from = t.a.handle(t.b)});
    t.net.run_for(1ms);
    t.get(t.b.close(), 20ms);
    CHECK(t.wait(waiting, 1ms) == errc::peer_closed);
    CHECK(t.wait(directed, 1ms) == errc::peer_closed);
    t.settle();
  }
}

TEST_CASE("close: two endpoints whose sends wait for each other both finish") {
  for (const std::size_t size : {std::size_t{8}, 2 * mib}) {
    INFO(size, " bytes");
    bed t{{.peer_budget = 0}};
    const std::vector sends{t.a.send(t.b, message{size}), t.b.send(t.a, message{size})};
    t.net.run_for(1ms);
    t.get_all({t.a.close(), t.b.close()});
    for (const operation<>& each : sends) CHECK(each.error() == errc::peer_closed);
    t.settle();
  }
}

TEST_CASE("close: a send that races with its receiver's close succeeds only if the message can be read") {
  for (const std::size_t size : {std::size_t{8}, 100 * kib, 300 * kib}) {
    for (duration delay{}; delay < 100us; delay += 3us) {
      INFO(size, " bytes, after ", delay);
      bed t{{.eager_limit = 200 * kib}};
      t.connect();
      const operation<> sending = t.a.send(t.b, patterned_message(size));
      t.net.run_for(delay);
      t.get(t.b.close());
      const std::error_code error = t.wait(sending, 1ms);
      CHECK((!error || error == errc::peer_closed));
      CHECK(!t.wait(t.b.recv()) == !error);
      t.settle();
    }
  }
}

TEST_CASE("close: whichever packet is disturbed, a last message arrives once and both sides finish") {
  for (const std::size_t size : {std::size_t{8}, 20 * kib, 40 * kib}) {
    INFO(size, " bytes");
    disturb_each_packet([size](const packet_filter& filter) {
      bed t{{.eager_limit = 30 * kib}};
      t.net.filter = filter;
      const operation<> sending = t.a.send(t.b, patterned_message(size));
      const operation<> sender_closing = t.a.close();
      CHECK(is_patterned(t.get(t.b.recv()), size));
      t.get_all({t.b.close(), sender_closing, sending});
      CHECK(t.wait(t.b.recv()) == errc::closed);
      t.settle();
    });
  }
}

TEST_CASE("life cycle: whichever packet of probe, open, idle close and goodbye is disturbed, all ends well") {
  disturb_each_packet([](const packet_filter& filter) {
    bed t;
    t.net.filter = filter;
    t.connect();
    for (int round = 0; round < 2; ++round) {
      t.transfer(t.a, t.b);
      t.transfer(t.b, t.a, 20 * kib);
      t.settle();
    }
    t.get(t.a.close());
    CHECK(t.get(t.b.peer_event()).change == peer_change::came);
    CHECK(t.get(t.b.peer_event()).change == peer_change::gone);
    CHECK(t.b.state(t.a).status == peer_status::closed);
    t.settle();
    CHECK(t.b.stats().peers == 0);
  });
}

TEST_CASE("life cycle: whichever packet is disturbed after a restart, the peers find each other again") {
  disturb_each_packet([](const packet_filter& filter) {
    bed t;
    t.connect();
    t.transfer(t.a, t.b);
    t.transfer(t.b, t.a);
    t.a.restart();
    t.net.filter = filter;
    t.connect();
    t.transfer(t.a, t.b);
    t.transfer(t.b, t.a);
    t.settle();
    CHECK(t.b.stats().peer_restarts == 1);
  });
}

TEST_CASE_FIXTURE(bed, "lifetime: destroying an endpoint cancels each pending operation once") {
  const scattered into{2 * mib};
  b.send(a, message{2 * mib});
  const operation<message_info> filling = a.recv(into);
  const operation<> sending = a.send(b, message{2 * mib});
  const operation<peer> connecting = a.connect("192.0.2.9");
  const operation<peer> resolving = a.connect("nowhere");
  net.run_for(30us);
  a.destroy();
  for (const std::error_code error : {wait(filling), wait(sending), wait(connecting), wait(resolving)}) {
    CHECK(error == errc::cancelled);
  }
  settle();
}

TEST_CASE_FIXTURE(bed, "lifetime: an endpoint may be destroyed by its own completion, and its last ACK still leaves") {
  connect();
  const operation<message> other = b.recv({.tag = 1});
  b.recv().then([&](std::error_code, message&) { b.destroy(); });
  get(a.send(b, message{"hi"}));
  CHECK(wait(other) == errc::cancelled);
  settle();
}

TEST_CASE("lifetime: destroying the context destroys handlers without calling them, and messages outlive it") {
  const auto token = std::make_shared<int>();
  message kept;
  {
    bed t;
    t.get(t.a.send(t.b, message{"hi"}));
    kept = t.get(t.b.recv());
    t.a.recv().then([token](std::error_code, message&) { ++*token; });
    t.a.send(t.b, message{2 * mib}).then([token](std::error_code, std::monostate&) { ++*token; });
    t.net.run_for(20us);
  }
  CHECK(*token == 0);
  CHECK(token.use_count() == 1);
  CHECK(kept.text() == "hi");
}

}  // namespace uet::test
