#include <deque>

#include "cc/receive_share.hpp"
#include "cc/window.hpp"
#include "protocol/bed.hpp"
#include "protocol/packets.hpp"

namespace uet::test {
namespace {

/// Senders on one switch, all sending to one receiver on it.
struct incast {
  incast(std::size_t count, const sim::cable& last_hop) {
    const sim::switch_id hub = net.add_switch();
    bottleneck = &net.attach(receiver->local_address().ip, hub, last_hop);
    receiver.keep_receiving([](message& /*taken*/) {});
    for (std::size_t i = 0; i < count; ++i) {
      net.attach(senders.emplace_back(net, "192.0.2." + std::to_string(10 + i))->local_address().ip, hub);
    }
  }

  void keep_sending(node& from) {
    from.send(receiver, content).then([this, &from](std::error_code error, std::monostate& /*none*/) {
      if (!error) keep_sending(from);
    });
  }

  /// Starts the senders `stagger` apart, so that the later ones never see an empty queue.
  void run(duration stagger, duration time) {
    for (node& each : senders) {
      for (int i = 0; i < 8; ++i) keep_sending(each);
      net.run_for(stagger);
    }
    net.run_for(time / 4);
    std::vector<endpoint_stats> before;
    for (const node& each : senders) before.push_back(each.stats());
    net.run_for(time);

    double sum = 0;
    double squares = 0;
    double resent = 0;
    for (std::size_t i = 0; i < senders.size(); ++i) {
      const auto bytes = static_cast<double>((senders[i].stats().messages_sent - before[i].messages_sent) * size);
      sum += bytes;
      squares += bytes * bytes;
      resent += static_cast<double>(senders[i].stats().retransmissions - before[i].retransmissions) * 8192;
    }
    utilisation = sum / (bottleneck->bytes_per_second * std::chrono::duration<double>{time}.count());
    fairness = sum * sum / (static_cast<double>(senders.size()) * squares);
    resends = resent / sum;
  }

  static constexpr std::size_t size = 64 * kib;
  scattered content{size};
  sim::network net;
  node receiver{net, "192.0.2.1"};
  std::deque<node> senders;
  sim::cable* bottleneck = nullptr;
  double utilisation = 0;
  double fairness = 0;
  double resends = 0;
};

}  // namespace

TEST_CASE("congestion: marks keep an incast fair and its queue from overflowing") {
  incast t{8, {}};
  t.run(0us, 4ms);
  CHECK(t.utilisation > 0.95);
  CHECK(t.fairness > 0.95);
  CHECK(t.resends < 0.005);
  CHECK(t.bottleneck->marks > 0);
}

TEST_CASE("congestion: a slow link that only drops is shared with few resends") {
  incast t{16, {.bytes_per_second = 125e6, .queue_bytes = 256 * kib, .mark_from = 2, .mark_to = 2}};
  t.run(3ms, 2s);
  CHECK(t.utilisation > 0.9);
  CHECK(t.fairness > 0.95);
  CHECK(t.resends < 0.02);
  CHECK(t.bottleneck->marks == 0);
}

TEST_CASE("congestion: each trimmed packet draws one NACK and one resend") {
  incast t{16, {.trims = true, .priority_below = 256}};
  std::vector<operation<>> sends;
  for (node& each : t.senders) sends.push_back(each.send(t.receiver, patterned_message(256 * kib)));
  REQUIRE(t.net.run_until([&] { return count_done(sends) == sends.size(); }, 500us));
  std::uint64_t nacks = 0;
  for (const node& each : t.senders) nacks += each.stats().nacks_received;
  CHECK(t.bottleneck->overflows > 100);
  CHECK(t.receiver.stats().trimmed == t.bottleneck->overflows);
  CHECK(nacks + 16 >= t.bottleneck->overflows);  // A probe may have got there first.
  CHECK(t.receiver.stats().messages_received == sends.size());
}

TEST_CASE("congestion: the window finds a long, fast path by itself, and stops near its size") {
  bed t{{}, {.delay = 50us}};
  t.connect();
  t.transfer(t.a, t.b, 16 * mib);
  const duration took = t.time([&] { t.transfer(t.a, t.b, 16 * mib); });
  CHECK(took < 1750us);  // 1350 us on the wire, and two round trips.
  CHECK(t.a.stats(t.b).window < 3 * 1'250'000);
}

TEST_CASE("congestion: stray loss does not slow a transfer") {
  bed t{{}, {.loss = 0.01}};
  t.connect();
  CHECK(t.time([&] { t.transfer(t.a, t.b, 32 * mib); }) < 3300us);  // 2700 us on the wire.
}

TEST_CASE("congestion: a permutation on a fat tree draws no resends, though its paths reorder") {
  sim::network net;
  const sim::fat_tree tree{net, 4};
  std::deque<node> hosts;
  for (const ip_address& ip : tree.hosts) {
    hosts.emplace_back(net, address{.ip = ip, .port = default_port}.to_string(),
                       endpoint_options{.max_payload = 4096, .source_ports = 64, .spray_batch = 1});
  }
  const auto partner = [&hosts](std::size_t i) -> node& { return hosts[(i + 5) % hosts.size()]; };
  for (std::size_t i = 0; i < hosts.size(); ++i) hosts[i].connect(partner(i).name());
  net.run_for(1ms);
  const scattered content{mib};
  std::vector<operation<>> sends;
  sends.reserve(hosts.size());
  for (std::size_t i = 0; i < hosts.size(); ++i) sends.push_back(hosts[i].send(partner(i), content));
  CHECK(net.run_until([&] { return count_done(sends) == sends.size(); }, 130us));  // 86 us on the wire.
  for (const node& each : hosts) CHECK(each.stats().spurious_retransmissions == 0);
}

TEST_CASE_FIXTURE(bed, "congestion: a receiver's penalty shrinks the window, and can be taken back") {
  connect();
  const std::size_t before = a.stats(b).window;
  const auto alter_acks = [this](std::uint8_t penalty, bool restore) {
    net.filter = [=](sim::datagram& packet) {
      if (!is_ack(packet)) return sim::fate{};
      auto ack = std::get<wire::ack>(decoded(packet).pds);
      ack.rcv_cwnd_pend = penalty;
      ack.restore_cwnd = restore;
      overwrite(packet, 0, ack);
      return sim::fate{};
    };
  };
  alter_acks(127, false);
  transfer(a, b, mib);
  CHECK(a.stats(b).window < 16 * kib);
  alter_acks(0, true);
  transfer(a, b);
  CHECK(a.stats(b).window == before);
}

TEST_CASE("congestion: a receiver offers more of a small buffer, except for a while after a loss") {
  const time_point start{1s};
  cc::receive_share::sender from;
  cc::receive_share small{300 * kib};
  CHECK(small.penalty(from, 200 * kib, start) == 0);
  CHECK(small.penalty(from, 220 * kib, start) != 0);
  small.on_loss(start);
  CHECK(small.penalty(from, 100 * kib, start + 500ms) == 0);
  CHECK(small.penalty(from, 110 * kib, start + 500ms) != 0);
  CHECK(small.penalty(from, 200 * kib, start + 1s) == 0);
  cc::receive_share::sender another;
  CHECK(cc::receive_share{9 * mib}.penalty(another, 4 * mib, start) != 0);
}

TEST_CASE("congestion: a cut is undone if its packets were only late, and not if one was resent") {
  for (const bool resent : {false, true}) {
    cc::window window;
    const std::size_t before = window.size();
    for (int i = 0; i < 2; ++i) window.lost(cc::packet_cost(8192), time_point{1s});
    if (resent) window.loss_confirmed();
    window.loss_was_mistaken();
    CHECK(window.size() < before);
    window.loss_was_mistaken();
    CHECK((window.size() == before) == !resent);
  }
}

}  // namespace uet::test
