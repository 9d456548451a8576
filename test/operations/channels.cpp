#include "operations/rig.hpp"

namespace uet::test {
namespace {

/// A channel from `a` to `b`, whose message `n` is patterned with seed `n`.
struct channel_bed : bed {
  explicit channel_bed(const channel_options& how = {}, const endpoint_options& options = {},
                       const sim::conditions& faults = {})
      : bed(options, faults), out(get(open_channel(a, b, 1, how))), in(get(accept_channel(b, 1))) {}

  void send(std::uint64_t count, std::size_t size = 100) {
    while (count-- != 0) {
      ++sent;
      CHECK(get(put(out, patterned_message(size, sent))) == sent);
    }
  }
  void receive(std::uint64_t count, std::size_t size = 100) {
    while (count-- != 0) {
      ++received;
      CHECK(is_patterned(get(take(in)), size, received));
    }
  }
  /// A channel, even one that has ended, keeps its peer's record.
  void settle() {
    out = {};
    in = {};
    bed::settle();
  }
  void finish() {
    CHECK(get(close(out)) == sent);
    CHECK(wait(take(in)) == errc::end_of_channel);
    bed::settle();
  }

  channel out;
  channel in;
  std::uint64_t sent = 0;
  std::uint64_t received = 0;
};

TEST_CASE("channels: messages of every size keep their order through loss, duplication and reordering") {
  channel_bed t{{}, {}, {.loss = 0.1, .duplication = 0.1, .reordering = 0.3}};
  constexpr std::array sizes{std::size_t{0}, std::size_t{1}, 8 * kib - 4, std::size_t{70}, 64 * kib, 700 * kib};
  for (const std::size_t size : sizes) t.send(5, size);
  for (const std::size_t size : sizes) t.receive(5, size);
  CHECK(t.in.peer() == t.b.handle(t.a));
  CHECK(t.out.peer() == t.a.handle(t.b));
  t.finish();
}

TEST_CASE("channels: whatever happens to any one packet, from opening to closing, every message comes once") {
  disturb_each_packet([](const packet_filter& filter) {
    bed t;
    t.net.filter = filter;
    channel out = t.get(open_channel(t.a, t.b, 1));
    for (std::uint64_t i = 0; i < 3; ++i) put(out, patterned_message(6 * kib, i));
    CHECK(t.get(close(out)) == 3);
    channel in = t.get(accept_channel(t.b, 1));
    for (std::uint64_t i = 0; i < 3; ++i) CHECK(is_patterned(t.get(take(in)), 6 * kib, i));
    CHECK(t.wait(take(in)) == errc::end_of_channel);
    t.settle();
    CHECK(t.wait(accept_channel(t.b, 1, {.timeout = 1s})) == errc::timed_out);
  });
}

TEST_CASE_FIXTURE(channel_bed, "channels: delivery is ordered, and one loss costs one resend") {
  std::vector<sim::datagram> packets;
  net.filter = record(is_message, packets);
  send(1);
  receive(1);
  CHECK(std::get<wire::request>(decoded(packets.at(0)).pds).ordered());
  net.filter = treat(is_message, dropped, 3);
  send(1, 400 * kib);
  receive(1, 400 * kib);
  CHECK(a.stats().retransmissions == 1);
  CHECK(b.stats().duplicates == 0);
}

TEST_CASE("channels: send completes once the message is in the window, and waits while that is full") {
  channel_bed t{{.window = 4}};
  t.net.filter = drop_all(any_packet);
  CHECK(t.time([&t] { t.send(4); }) == 0ns);
  CHECK_FALSE(t.out.try_send(message{"no room"}));
  CHECK_REFUSED(t.wait(put(t.out, message{"gives up"}, {.timeout = 1ms})), errc::timed_out);
  const operation<std::uint64_t> cancelled = put(t.out, message{"cancelled"});
  const operation<std::uint64_t> fifth = put(t.out, patterned_message(100, ++t.sent));
  const operation<std::uint64_t> flushed = flush(t.out);
  cancelled.cancel();
  CHECK_REFUSED(t.wait(cancelled), errc::cancelled);
  t.net.filter = nullptr;
  CHECK(t.get(fifth) == 5);
  CHECK(t.get(flushed) == 5);
  t.receive(5);
  t.finish();
}

TEST_CASE_FIXTURE(channel_bed, "channels: acked, flush and close give the exact count, with an error too") {
  CHECK(get(flush(out)) == 0);
  const operation<std::uint64_t> third = acked(out, 3);
  send(2);
  CHECK(get(acked(out, 2)) == 2);
  CHECK_FALSE(third.done());
  send(1);
  CHECK(get(third) == 3);

  net.filter = drop_all(any_packet);
  send(2);
  const operation<std::uint64_t> impatient = flush(out, {.timeout = 1ms});
  CHECK(wait(impatient) == errc::timed_out);
  CHECK(*impatient == 3);
  for (const operation<std::uint64_t>& each : {acked(out, 4), flush(out), close(out)}) {
    CHECK(wait(each) == errc::peer_unreachable);
    CHECK(may_have_arrived(each.error()));
    CHECK(*each == 3);
  }
  CHECK(get(acked(out, 3)) == 3);
  receive(3);
  CHECK(wait(take(in)) == errc::peer_unreachable);
  settle();
}

TEST_CASE("channels: with retry off, the first window timeout fails the channel") {
  channel_bed t{{.timeout = 5ms, .retry = false}};
  t.send(1);
  t.net.run_for(1s);  // An empty window does not time out.
  t.net.filter = drop_all(any_packet);
  t.send(1);
  const operation<std::uint64_t> flushed = flush(t.out);
  CHECK(t.time([&] { CHECK(t.wait(flushed) == errc::timed_out); }) == 5ms);
  CHECK(*flushed == 1);
  CHECK(t.a.stats().window_timeouts == 1);
  t.net.filter = nullptr;
  CHECK_REFUSED(t.wait(put(t.out, message{"late"})), errc::timed_out);
  t.receive(1);
  CHECK(t.wait(take(t.in)) == errc::channel_broken);
  t.settle();
}

TEST_CASE("channels: with retry on, window timeouts are counted and the channel recovers") {
  channel_bed t{{.timeout = 5ms}};
  t.net.filter = drop_all(any_packet);
  t.send(3);
  t.net.run_for(52ms);
  CHECK(t.a.stats().window_timeouts == 10);
  t.net.filter = nullptr;
  t.receive(3);
  t.finish();
}

TEST_CASE("channels: a sender that goes without closing never looks like a clean end") {
  const std::initializer_list<std::pair<void (*)(channel_bed&), errc>> exits{
      {[](channel_bed& t) { t.out = {}; }, errc::channel_broken},
      {[](channel_bed& t) { t.send(1, mib), t.net.run_for(20us), t.out = {}; }, errc::channel_broken},
      {[](channel_bed& t) { t.a.close(); }, errc::peer_closed},
      {[](channel_bed& t) { t.a.destroy(); }, errc::peer_closed},
      {[](channel_bed& t) { t.a.crash(); }, errc::peer_unreachable},
      {[](channel_bed& t) { t.a.restart(); }, errc::peer_restarted}};
  for (const auto& [leave, cause] : exits) {
    channel_bed t;
    t.connect();
    t.send(2);
    t.get(flush(t.out));
    leave(t);
    t.receive(2);
    CHECK(t.wait(take(t.in)) == cause);
    CHECK(t.wait(take(t.in)) == cause);
    t.settle();
  }
}

TEST_CASE("channels: a receiver that leaves fails the sender, and frees what it held") {
  for (const bool closes : {false, true}) {
    channel_bed t;
    t.send(2);
    t.get(flush(t.out));
    closes ? void(CHECK(t.get(close(t.in)) == 2)) : void(t.in = {});
    CHECK(t.b.stats().unexpected_bytes == 0);
    t.send(1);
    const operation<std::uint64_t> closing = close(t.out);
    CHECK(t.wait(closing) == errc::channel_broken);
    CHECK(*closing == 2);
    t.settle();
  }
}

TEST_CASE_FIXTURE(channel_bed, "channels: both ends move many messages for one await, and small ones share packets") {
  const std::uint64_t before = a.stats().packets_sent;
  while (++sent <= 1000) CHECK(out.try_send(patterned(64, sent)) == sent);
  CHECK(get(flush(out)) == 1000);
  CHECK(a.stats().packets_sent - before < 20);
  std::vector<message> batch(600);
  for (const std::size_t expected : {600U, 400U}) {
    const operation<std::size_t> many;
    in.recv_many(batch, many);
    REQUIRE(get(many) == expected);
    for (std::size_t i = 0; i < expected; ++i) CHECK(is_patterned(batch[i], 64, ++received));
  }
}

TEST_CASE("channels: a receiver that does not read stalls its sender within budget, and nothing else") {
  channel_bed t{{.window = 8}, {.peer_budget = 200 * kib}};
  while (++t.sent <= 100) put(t.out, patterned_message(10 * kib, t.sent));
  --t.sent;
  t.net.run_for(1min);
  CHECK(t.b.stats().unexpected_bytes < 120 * kib);
  const operation<std::uint64_t> flushed = flush(t.out, {.timeout = 1s});
  CHECK(t.wait(flushed) == errc::timed_out);
  CHECK(*flushed < 12);
  t.transfer(t.a, t.b, 50 * kib);
  t.receive(100, 10 * kib);
  t.send(1, mib);  // More than the whole budget.
  t.receive(1, mib);
  t.finish();
}

TEST_CASE_FIXTURE(channel_bed, "channels: a receive that is cancelled or times out loses no message") {
  send(1, mib);
  CHECK(wait(take(in, {.timeout = 20us})) == errc::timed_out);
  const operation<message> cancelled = take(in);
  cancelled.cancel();
  CHECK(wait(cancelled) == errc::cancelled);
  receive(1, mib);
  finish();
}

TEST_CASE_FIXTURE(channel_bed, "channels: a path that narrows in mid-stream loses and repeats nothing") {
  send(20, 30 * kib);
  net.run_for(20us);
  net.filter = drop_all(longer_than(1400));
  receive(20, 30 * kib);
  CHECK(a.stats().mtu_reductions > 0);
  finish();
}

TEST_CASE("channels: bytes whose ACK was lost are not taken twice when the path narrows") {
  for (const duration outage : {20us, 100us, 1000us, 10'000us}) {
    CAPTURE(outage);
    channel_bed t;
    t.net.filter = drop_all(is_ack);
    t.send(1, 8000);
    t.receive(1, 8000);
    t.net.run_for(1us);
    t.net.faults.mtu = 1500;
    t.net.run_for(outage);
    t.net.filter = nullptr;
    t.get(flush(t.out, {.timeout = 1s}));
    t.send(1, 8000);
    CHECK(t.get(flush(t.out, {.timeout = 1s})) == 2);
    t.receive(1, 8000);
    t.finish();
  }
}

TEST_CASE_FIXTURE(channel_bed, "channels: an idle one stays open, and each id has its own queue") {
  const operation<channel> third = accept_channel(b, 3);
  channel second = get(open_channel(a, b, 2));
  get(put(second, message{"before it is accepted"}));
  CHECK(get(close(second)) == 1);
  net.run_for(10min);
  CHECK_FALSE(third.done());
  third.cancel();
  channel accepted = get(accept_channel(b, 2));
  CHECK(get(take(accepted)).text() == "before it is accepted");
  send(1);
  receive(1);
  finish();
}

TEST_CASE("channels: owned messages that wait for the window count against send_queue_limit") {
  channel_bed t{{.window = 1}, {.send_queue_limit = 25 * kib}};
  while (t.sent < 3) put(t.out, patterned_message(10 * kib, ++t.sent));
  CHECK_REFUSED(t.wait(put(t.out, message{10 * kib})), errc::queue_full);
  t.receive(3, 10 * kib);
  t.finish();
}

TEST_CASE_FIXTURE(bed, "channels: a peer that opens too many is refused, and its other traffic carries on") {
  std::vector<operation<channel>> opened(400);
  for (operation<channel>& each : opened) each = open_channel(a, b, 1);
  for (const operation<channel>& each : opened) CHECK((!wait(each) || each.error() == errc::overloaded));
  CHECK(std::ranges::count_if(opened, &operation<channel>::succeeded) == 200);
  transfer(a, b);
  transfer(a, b, 100 * kib);
  get(close(*opened.front()));
  CHECK(get(open_channel(a, b, 1)));
}

TEST_CASE_FIXTURE(bed, "channels: an endpoint can open one to itself") {
  channel out = get(open_channel(a, a, 1));
  channel in = get(accept_channel(a, 1));
  put(out, patterned_message(mib));
  CHECK(is_patterned(get(take(in)), mib));
}

TEST_CASE_FIXTURE(channel_bed, "channels: misuse and failures to open are named") {
  CHECK(wait(take(out)) == errc::wrong_direction);
  CHECK(wait(put(in, {})) == errc::wrong_direction);
  CHECK(wait(flush(in)) == errc::wrong_direction);
  CHECK_FALSE(in.try_send(message{}));
  CHECK(wait(open_channel(a, b, 1, {.window = 0})) == errc::invalid_option);
  const address nobody = address::parse("192.0.2.99");
  const operation<channel> failed = open_channel(a, nobody, 1, {.timeout = 1ms});
  CHECK(wait(failed) == errc::timed_out);
  CHECK_FALSE(*failed);
  CHECK(wait(open_channel(a, nobody, 1)) == errc::peer_unreachable);
  node stranger{net, "192.0.2.3", {.job = 9}};
  CHECK(wait(open_channel(stranger, b, 1)) == errc::job_mismatch);
  finish();
  CHECK_REFUSED(wait(put(out, {})), errc::end_of_channel);
  CHECK(get(close(out)) == 0);
}

TEST_CASE_FIXTURE(channel_bed,
                  "channels: closing an endpoint drains the window, takes no more, and keeps what is held") {
  send(3, 100 * kib);
  const operation<> closing = a.close();
  CHECK_FALSE(out.try_send(message{"late"}));
  CHECK_REFUSED(wait(put(out, message{"late"})), errc::closed);
  get(closing);
  get(b.close());
  receive(3, 100 * kib);
  CHECK(wait(take(in)) == errc::peer_closed);
  CHECK(wait(accept_channel(b, 1)) == errc::closed);
}

TEST_CASE_FIXTURE(channel_bed, "channels: one may outlive its endpoint, and be dropped with operations pending") {
  const operation<message> waiting = take(in);
  in = {};
  CHECK(wait(waiting) == errc::cancelled);
  const operation<std::uint64_t> awaited = acked(out, 1);
  a.destroy();
  CHECK(wait(awaited) == errc::cancelled);
  CHECK(wait(put(out, {})) == errc::closed);
}

}  // namespace
}  // namespace uet::test
