// Peers that stall, idle, restart and die.
#include <deque>

#include "protocol/bed.hpp"
#include "protocol/packets.hpp"
#include "ses/addressing.hpp"

namespace uet::test {

TEST_CASE("liveness: whatever names a dead peer fails after peer_timeout, and nothing else does") {
  for (const bool ever_lived : {false, true}) {
    bed t{{.peer_timeout = 2s}};
    node c{t.net, "192.0.2.3"};
    if (ever_lived) t.transfer(t.a, t.b);
    t.b.crash();
    const std::vector sends{t.a.send(t.b, message{}), t.a.send(t.b, message{mib}), t.a.send(t.b, message{2 * mib})};
    const operation<message> directed = t.a.recv({.from = t.a.handle(t.b)});
    const operation<message> open = t.a.recv();
    t.net.run_for(1900ms);
    CHECK(count_done(sends) == 0);
    t.transfer(t.a, c);
    for (const operation<>& each : sends) CHECK(t.wait(each, 600ms) == errc::peer_unreachable);
    CHECK(mentions(sends[0].error().message(), t.b.name()));
    CHECK(t.wait(directed, 0s) == errc::peer_unreachable);
    CHECK(t.a.stats().peer_timeouts == 1);
    c.send(t.a, message{});
    t.get(open);
    t.settle();
    CHECK(t.a.stats().peers == 1);
  }
}

TEST_CASE_FIXTURE(bed, "liveness: a handle works again once its peer is back, even after it was reclaimed") {
  connect();
  for (const duration absence : {1s, 100s}) {
    b.crash();
    CHECK(wait(a.send(b, message{"lost"})) == errc::peer_unreachable);
    CHECK(a.state(b).status == peer_status::unreachable);
    net.run_for(absence);
    b.start();
    transfer(a, b);
  }
  settle();
}

TEST_CASE_FIXTURE(bed, "liveness: after a partition that outlasts peer_timeout, the next send works both ways") {
  transfer(a, b);
  transfer(b, a);
  net.filter = drop_all(any_packet);
  CHECK(wait(a.send(b, message{"lost"})) == errc::peer_unreachable);
  net.filter = nullptr;
  transfer(b, a);
  transfer(a, b);
  settle();
}

TEST_CASE("liveness: a peer that cannot hear us is given up, though we hear it") {
  bed t{{.peer_timeout = 1s}};
  t.b.options.peer_timeout = std::nullopt;
  t.b.restart();
  t.connect();
  t.net.filter = drop_all(sent_by(t.a));
  t.b.send(t.a, message{});
  CHECK(t.wait(t.a.send(t.b, message{}), 5s) == errc::peer_unreachable);
}

TEST_CASE_FIXTURE(bed, "liveness: a sender that dies mid-message leaves nothing behind") {
  const scattered into{2 * mib};
  const operation<message_info> arrival = b.recv(into);
  a.send(b, message{mib});
  a.send(b, message{2 * mib});
  net.run_for(30us);
  REQUIRE(b.stats().unexpected_bytes > 2 * mib);
  a.crash();
  net.run_for(20s);
  CHECK(!arrival.done());
  arrival.cancel();
  settle();
  CHECK(b.stats().peers == 0);
}

TEST_CASE("liveness: a pause of either side fails nothing") {
  for (const bool sender_pauses : {false, true}) {
    for (const std::size_t size : {std::size_t{64}, 500 * kib, 2 * mib}) {
      for (const duration delay : {1us, 7us, 30us}) {
        INFO(size, " bytes after ", delay, ", sender pauses: ", sender_pauses);
        bed t;
        t.connect();
        t.net.after(delay, [&] { t.net.pause(sender_pauses ? t.a : t.b, 2s); });
        t.transfer(t.a, t.b, size);
        t.transfer(t.a, t.b, size);
        t.settle();
        CHECK(t.a.stats().mtu_reductions == 0);
      }
    }
  }
}

TEST_CASE("liveness: with no peer_timeout a peer may pause for ever, and our own pause counts for nothing") {
  bed t;
  t.b.options.peer_timeout = std::nullopt;
  t.b.restart();
  t.connect();
  t.net.after(1us, [&] { t.net.pause(t.a, 5min); });
  const std::vector sends{t.a.send(t.b, message{mib}), t.b.send(t.a, message{})};
  for (const operation<>& each : sends) t.get(each, 6min);
  CHECK(t.a.stats().peer_timeouts == 0);
}

TEST_CASE_FIXTURE(bed, "restart: pending operations fail in a few round trips, nothing is replayed, the next works") {
  connect();
  transfer(a, b);
  const std::uint64_t first_life = a.state(b).incarnation;
  const operation<message> directed = a.recv({.from = a.handle(b)});
  b.restart();
  const std::error_code error = wait(a.send(b, message{"for the old life"}), 6 * net.faults.delay);
  CHECK(error == errc::peer_restarted);
  CHECK(may_have_arrived(error));
  CHECK(wait(directed, 6 * net.faults.delay) == errc::peer_restarted);
  transfer(a, b);
  CHECK(a.state(b).incarnation != first_life);
  CHECK(a.stats().peer_restarts == 1);
  settle();
}

TEST_CASE_FIXTURE(bed, "restart: a SYN that the old life took is not resent to the new") {
  connect();
  net.filter = drop_all(sent_by(b));
  const operation<> sending = a.send(b, message{"once"});
  get(b.recv());
  b.restart();
  net.filter = nullptr;
  CHECK(wait(sending) == errc::peer_restarted);
  CHECK(may_have_arrived(sending.error()));
  settle();
  CHECK(b.stats().messages_received == 0);
}

TEST_CASE_FIXTURE(bed, "restart: a restarted sender is heard at once, and what it sent before stays readable") {
  connect();
  get(a.send(b, message{"before"}));
  a.restart();
  get(a.send(b, message{"after"}), 5ms);
  CHECK(get(b.recv()).text() == "before");
  CHECK(get(b.recv()).text() == "after");
  transfer(b, a);
  CHECK(b.stats().peer_restarts == 1);
  settle();
}

TEST_CASE("restart: one that happened while we were idle fails nothing") {
  bed t;
  t.transfer(t.a, t.b);
  t.settle();
  t.b.restart();
  t.transfer(t.a, t.b);
  t.settle();
  t.b.restart();
  t.transfer(t.b, t.a);
  t.transfer(t.a, t.b);
  CHECK(t.a.stats().peer_restarts == 2);
}

TEST_CASE_FIXTURE(bed, "restart: packets of an old life deliver nothing and acknowledge nothing") {
  connect();
  std::vector<sim::datagram> old;
  net.filter = record(any_packet, old);
  get(b.connect(a.name()));
  transfer(a, b);
  transfer(a, b, 30 * kib);
  net.filter = nullptr;

  const std::uint8_t old_generation = ses::generation_of(a.state(b).incarnation);
  const auto restart_receiver = [&](bool same_generation) {
    b.restart();
    while ((ses::generation_of(b.handle(a).owner()) == old_generation) != same_generation) b.restart();
  };
  SUBCASE("of the sender") { a.restart(); }
  SUBCASE("of the receiver") { restart_receiver(false); }
  SUBCASE("of a receiver whose two lives share a generation number") { restart_receiver(true); }
  connect();
  const std::uint64_t delivered = b.stats().messages_received;

  net.filter = drop_all(is_message);
  const operation<> unheard = a.send(b, message{"new"});
  for (const sim::datagram& each : old) net.inject(each);
  net.run_for(1ms);
  CHECK(!unheard.done());
  REQUIRE(b.stats().messages_received == delivered);
  net.filter = nullptr;
  get(unheard);
  CHECK(get(b.recv()).text() == "new");
  settle();
}

TEST_CASE_FIXTURE(bed, "state: a watcher sees a peer connect, restart, die and close") {
  const operation<peer_state> first = a.state_change(b, {});
  peer_state seen = get(first);
  CHECK(seen.status == peer_status::connected);
  CHECK(get(a.state_change(b, {}), 0s) == seen);
  CHECK(wait(a.state_change(b, seen, {.timeout = 30s})) == errc::timed_out);

  b.restart();
  const std::uint64_t first_life = seen.incarnation;
  seen = get(a.state_change(b, seen), 3s);
  CHECK(seen.status == peer_status::connected);
  CHECK(seen.incarnation != first_life);

  b.crash();
  seen = get(a.state_change(b, seen), 12s);
  CHECK(seen.status == peer_status::unreachable);
  b.start();
  seen = get(a.state_change(b, seen), 3s);
  CHECK(seen.status == peer_status::connected);
  b.close();
  CHECK(get(a.state_change(b, seen), 1ms).status == peer_status::closed);
  settle();
}

TEST_CASE_FIXTURE(bed, "state: a server learns when a client has come, restarted and gone") {
  const auto expect = [&](peer_change change, duration limit) {
    const peer_notice notice = get(b.peer_event(), limit);
    CHECK(notice.change == change);
    CHECK(notice.peer == b.handle(a));
  };
  connect();
  expect(peer_change::came, 0s);
  a.restart();
  connect();
  expect(peer_change::restarted, 0s);
  a.crash();
  expect(peer_change::gone, 12s);
  a.start();
  transfer(a, b);
  expect(peer_change::came, 1ms);
  a.destroy();
  expect(peer_change::gone, 1ms);
  CHECK(wait(b.peer_event({.timeout = 30s})) == errc::timed_out);
  settle();
}

TEST_CASE_FIXTURE(bed, "idle: PDCs close and reopen unseen") {
  connect();
  const peer_state before = a.state(b);
  for (duration pause = 1900ms; pause < 4200ms; pause += 100ms) {
    transfer(a, b);
    transfer(b, a, 30 * kib);
    net.run_for(pause);
  }
  CHECK(a.stats().contexts + b.stats().contexts == 0);
  CHECK(a.state(b) == before);
  get(b.peer_event());
  CHECK(wait(b.peer_event({.timeout = 0s})) == errc::timed_out);
}

TEST_CASE_FIXTURE(bed, "idle: an endpoint with many known peers and a posted receive has no periodic tick") {
  std::deque<node> clients;
  b.echo();
  for (int i = 0; i < 1000; ++i) clients.emplace_back(net, "192.0.2.3:" + std::to_string(5000 + i)).connect(b.name());
  net.run_for(1min);
  CHECK(b.stats().peers == clients.size());
  const std::uint64_t turns = b.stats().turns;
  net.run_for(24h);
  CHECK(b.stats().turns == turns);
  CHECK(net.quiet());
}

TEST_CASE("idle: at max_peers a busy peer keeps its place, and an idle one gives it up") {
  bed t{{.max_peers = 1}};
  node c{t.net, "192.0.2.3"};
  t.transfer(t.a, t.b);
  CHECK(t.wait(t.b.send(c, message{}), 0s) == errc::too_many_peers);
  const operation<> waiting = c.send(t.b, message{"c"});
  t.net.run_for(1s);
  CHECK(!waiting.done());
  CHECK(t.get(t.b.recv()).text() == "c");
  t.settle();
  t.transfer(t.a, t.b);
  CHECK(t.b.stats().peers == 1);
}

}  // namespace uet::test
