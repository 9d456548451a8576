// Memory is bounded, and a slow peer slows nobody else.
#include "protocol/bed.hpp"
#include "protocol/packets.hpp"

namespace uet::test {
namespace {

constexpr std::size_t budget = 256 * kib;
constexpr std::array sizes{std::size_t{500}, 12 * kib, 100 * kib, 300 * kib};

struct tight_bed : bed {
  explicit tight_bed(const sim::conditions& faults = {}, std::uint64_t seed = 1)
      : bed({.peer_budget = budget, .eager_limit = 200 * kib}, faults, seed) {}
};

std::vector<operation<>> flood(node& from, const address& to, std::size_t count, std::size_t size,
                               std::uint64_t tag = 0) {
  const message content = patterned_message(size);
  std::vector<operation<>> sends;
  sends.reserve(count);
  while (sends.size() < count) sends.push_back(from.send(to, content.share(), {.tag = tag}));
  return sends;
}

/// Leaves `b` with an unread head from `a`, and a younger one from the result.
node two_heads(bed& t, operation<>& older) {
  node c{t.net, "192.0.2.3", t.a.options};
  older = t.a.send(t.b, patterned_message(2 * budget, 1), {.tag = 1});
  t.net.run_for(1ms);
  c.send(t.b, patterned_message(2 * budget, 2), {.tag = 2});
  t.net.run_for(1ms);
  return c;
}

}  // namespace

TEST_CASE_FIXTURE(bed, "budgets: unexpected messages of any size are taken in while they fit") {
  for (const std::size_t size : {std::size_t{0}, 100 * kib, 8 * mib}) get(a.send(b, message{size}));
  CHECK(b.stats(a).unexpected_bytes > 8 * mib);
  CHECK(b.stats().refusals_sent == 0);
}

TEST_CASE_FIXTURE(tight_bed, "budgets: tiny sends to an idle receiver stay within budget, and all arrive later") {
  constexpr std::size_t count = 50'000;
  const std::vector<operation<>> sends = flood(a, b, count, 8);
  net.run_for(20s);
  CHECK(b.stats().unexpected_bytes <= budget);
  CHECK(count_done(sends) < budget / 64);
  CHECK(a.stats().refusals_received > 0);

  std::size_t arrived = 0;
  b.keep_receiving([&](message&) { ++arrived; });
  get_all(sends);
  CHECK(arrived == count);
  CHECK(a.stats().packets_sent < 2 * count + count / 4);  // Each is refused about once, however long it waits.
}

TEST_CASE_FIXTURE(tight_bed, "budgets: a message beyond the budget costs only its head, until a receive asks for it") {
  const operation<> sending = a.send(b, patterned_message(4 * mib));
  net.filter = [](sim::datagram& packet) {
    CHECK(packet.bytes.size() < 200);
    return sim::fate{};
  };
  net.run_for(1min);
  CHECK(!sending.done());
  CHECK(b.stats().unexpected_bytes == 0);
  net.filter = nullptr;
  CHECK(is_patterned(get(b.recv()), 4 * mib));
  get(sending);
  CHECK(a.stats().rendezvous_sent == 1);
  settle();
}

TEST_CASE("budgets: a message that a receive waits for gets through a full budget") {
  for (const std::size_t unwanted : sizes) {
    for (const std::size_t wanted : sizes) {
      INFO(wanted, " bytes behind many of ", unwanted);
      tight_bed t;
      t.connect();
      const std::vector<operation<>> blocked = flood(t.a, t.b, 600, unwanted);
      t.net.run_for(5ms);
      const operation<> early = t.a.send(t.b, patterned_message(wanted), {.tag = 1});
      t.net.run_for(5ms);
      CHECK(is_patterned(t.get(t.b.recv({.tag = 1}), 100ms), wanted));
      const operation<message> posted = t.b.recv({.tag = 2});
      t.get(t.a.send(t.b, patterned_message(wanted), {.tag = 2}), 100ms);
      CHECK(is_patterned(t.get(posted), wanted));
      CHECK(count_done(blocked) < blocked.size());
    }
  }
}

TEST_CASE("budgets: a wanted tag gets through behind a thousand unwanted ones") {
  bed t{{.peer_budget = 0}};
  for (std::uint64_t tag = 1; tag <= 1000; ++tag) t.a.send(t.b, message{}, {.tag = tag});
  t.net.run_for(50ms);
  for (const std::uint64_t tag : {1000U, 500U, 1U, 999U}) t.get(t.b.recv({.tag = tag}), 100ms);
}

TEST_CASE("budgets: peers that have used up the total do not shut out another") {
  bed t{{.peer_budget = mib, .total_budget = mib}};
  node c{t.net, "192.0.2.3"};
  flood(t.a, t.b, 300, 8 * kib);
  t.net.run_for(10ms);
  t.get(c.send(t.b, message{16 * kib}), 1ms);
  flood(c, t.b, 300, 8 * kib);
  t.net.run_for(10ms);
  CHECK(t.b.stats().unexpected_bytes <= mib + 64 * kib);
}

TEST_CASE("budgets: owned bytes beyond the cap fail at once and unsent, while borrowed ones wait") {
  bed t{{.peer_budget = 0, .send_queue_limit = 100 * kib}};
  const std::vector<operation<>> queued = flood(t.a, t.b, 3, 30 * kib);
  CHECK_REFUSED(t.wait(t.a.send(t.b, message{30 * kib}), 0s), errc::queue_full);
  CHECK(t.a.stats(t.b).queued_bytes <= 100 * kib);

  const scattered content{30 * kib};
  const operation<> borrowed = t.a.send(t.b, content);
  for (int i = 0; i < 4; ++i) t.get(t.b.recv());
  t.get_all(queued);
  t.get(borrowed);
  t.transfer(t.a, t.b, 200 * kib);
  t.settle();
}

TEST_CASE("budgets: an echo server pushes back on a client that never reads, drops nothing, and serves others") {
  for (const std::size_t size : sizes) {
    INFO(size, " bytes");
    tight_bed t;
    node other{t.net, "192.0.2.3"};
    t.b.echo();
    const auto ask = [&] {
      other.send(t.b, message{"hi"});
      CHECK(t.get(other.recv()).text() == "hi");
    };
    ask();
    const duration alone = t.time(ask);

    const std::vector<operation<>> sends = flood(t.a, t.b, 12 * budget / size, size);
    t.net.run_for(15s);
    CHECK(count_done(sends) < sends.size() / 2);
    CHECK(t.b.stats().relayed_bytes > 0);
    CHECK(t.b.stats().relayed_bytes + t.b.stats().unexpected_bytes <= 2 * (budget + size));
    ask();
    CHECK(t.time(ask) <= alone + alone / 10);

    for (std::size_t i = 0; i < sends.size(); ++i) REQUIRE(is_patterned(t.get(t.a.recv()), size));
    t.get_all(sends);
  }
}

TEST_CASE("budgets: two peers that flood and echo each other never deadlock") {
  for (std::uint64_t seed = 1; seed <= 12; ++seed) {
    INFO("seed ", seed);
    const std::size_t size = sizes[seed % sizes.size()];
    const std::size_t count = 6 * budget / size;
    tight_bed t{{.loss = seed <= 4 ? 0 : 0.03, .reordering = seed <= 8 ? 0 : 0.1}, seed};
    std::size_t echoes = 0;
    for (node* const each : {&t.a, &t.b}) {
      const address other = each == &t.a ? t.b : t.a;
      flood(*each, other, count, size);
      each->keep_receiving([&echoes, each, other](message& arrived) {
        if (arrived.immediate()) {
          ++echoes;
        } else {
          each->send(other, std::move(arrived), {.immediate = 1});
        }
      });
    }
    t.run_until([&] { return echoes == 2 * count; });
  }
}

TEST_CASE("budgets: a sender that stalls mid-message does not keep a receive from another's") {
  bed t;
  node c{t.net, "192.0.2.3"};
  const scattered into{mib};
  const operation<message_info> arrival = t.b.recv(into);
  t.a.send(t.b, patterned_message(mib));
  t.run_until([&] { return t.b.stats().unexpected_bytes != 0; });
  t.net.pause(t.a, 2s);
  c.send(t.b, message{"hi"});
  CHECK(t.get(arrival, 20ms).source == t.b.handle(c));
  CHECK(is_patterned(t.get(t.b.recv()), mib));
}

TEST_CASE_FIXTURE(tight_bed, "budgets: a receive moves on to the next head when the one it set going falls through") {
  operation<> older;
  const node c = two_heads(*this, older);
  const scattered into{2 * budget};
  const operation<message> arrival = [&] {
    SUBCASE("its sender has cancelled it") { older.cancel(); }
    SUBCASE("its sender has stalled") { net.pause(a, 2s); }
    return b.recv({.ignore = any_tag});
  }();
  SUBCASE("a younger receive takes it over") { b.recv(into, {.tag = 1}); }
  CHECK(is_patterned(get(arrival, 20ms), 2 * budget, 2));
}

TEST_CASE_FIXTURE(tight_bed, "budgets: a receive moves on to the next head when an older receive gets its message") {
  node c{net, "192.0.2.3", a.options};
  node d{net, "192.0.2.4", a.options};
  a.send(b, message{8 * budget}, {.tag = 1});
  net.run_for(1ms);
  for (node* const each : {&c, &d}) each->send(b, message{2 * budget}, {.tag = 2});
  net.run_for(1ms);
  const operation<message> older = b.recv({.ignore = any_tag});
  get(b.recv({.tag = 2}), 20ms);
  CHECK(get(older).tag() == 2);
}

TEST_CASE("budgets: a small message does not wait behind a bulk transfer") {
  bed t{{.eager_limit = 16 * mib}};
  node c{t.net, "192.0.2.3"};
  t.connect();
  const operation<> bulk = t.a.send(t.b, message{16 * mib}, {.tag = 1});
  t.net.run_for(50us);
  t.transfer(t.a, t.b);
  t.transfer(t.a, c);
  t.transfer(c, t.b);
  CHECK(!bulk.done());
  t.get(bulk);
}

TEST_CASE("budgets: operations beyond max_operations fail at once") {
  bed t{{.max_operations = 2}};
  const operation<message> first = t.a.recv();
  t.a.recv();
  CHECK(t.wait(t.a.send(t.b, message{}), 0s) == errc::queue_full);
  first.cancel();
  t.get(t.a.send(t.b, message{}));
}

}  // namespace uet::test
