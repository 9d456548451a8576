#include <set>

#include "protocol/bed.hpp"
#include "protocol/packets.hpp"

namespace uet::test {
namespace {

/// Two endpoints whose switches are joined by two cables.
struct two_paths : bed {
  explicit two_paths(std::uint64_t seed, const endpoint_options& options = {}) : bed(options, {}, seed) {
    const sim::switch_id left = net.add_switch();
    const sim::switch_id right = net.add_switch();
    net.attach(a->local_address().ip, left);
    net.attach(b->local_address().ip, right);
    paths = {&net.join(left, right), &net.join(left, right)};
    connect();
  }

  std::array<sim::cable*, 2> paths{};
};

}  // namespace

TEST_CASE("spraying: a message through eight ports arrives once, from one peer") {
  for (const bool crc : {false, true}) {
    bed t{{.source_ports = 8, .spray_batch = 2, .crc = crc}};
    std::set<std::uint16_t> data_ports;
    std::set<std::uint16_t> ack_ports;
    t.net.filter = [&](sim::datagram& packet) {
      if (packet.bytes.size() > 4096) data_ports.insert(packet.from_side_port);
      if (packet.from == t.b && packet.bytes.size() < 64) ack_ports.insert(packet.to_side_port);
      return sim::fate{};
    };
    t.connect();
    t.transfer(t.a, t.b, mib);
    CHECK(data_ports.size() == 8);
    CHECK(ack_ports.size() > 1);
    CHECK(t.b.stats().peers == 1);
    CHECK(t.b.stats().messages_received == 1);
    CHECK(t.a.stats().retransmissions == 0);
    t.net.filter = nullptr;
    t.settle();
  }
}

TEST_CASE_FIXTURE(bed, "spraying: small traffic keeps to the endpoint's own port") {
  connect();
  transfer(a, b, mib);
  REQUIRE(a.stats(b).source_ports == 16);
  std::size_t sprayed = 0;
  net.filter = [&](sim::datagram& packet) {
    sprayed += packet.from_side_port != 0 ? 1 : 0;
    return sim::fate{};
  };
  for (const std::size_t size : {std::size_t{0}, 4 * kib, 32 * kib}) transfer(a, b, size);
  CHECK(sprayed == 0);
}

TEST_CASE_FIXTURE(bed, "spraying: ports that a firewall blocks carry no data") {
  std::size_t blocked = 0;
  net.filter = [&](sim::datagram& packet) {
    blocked += packet.from_side_port != 0 ? packet.bytes.size() : 0;
    return packet.from_side_port != 0 ? dropped : sim::fate{};
  };
  connect();
  transfer(a, b, 32 * mib);
  CHECK(blocked > 0);
  CHECK(blocked < 16 * kib);
  CHECK(a.stats(b).source_ports == 1);
  CHECK(a.stats().retransmissions == 0);
}

TEST_CASE("spraying: a transfer uses both paths, and outlives either") {
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    INFO("seed ", seed);
    two_paths t{seed / 2};
    const operation<message> arrival = t.b.recv();
    const operation<> sending = t.a.send(t.b, patterned_message(16 * mib));
    t.net.run_for(1ms);
    for (const sim::cable* const each : t.paths) CHECK(each->carried_bytes > 256 * kib);
    t.paths.at(seed % 2)->failed = true;
    t.get(sending, 50ms);
    CHECK(is_patterned(t.get(arrival), 16 * mib));
    t.transfer(t.b, t.a);
    t.settle();
  }
}

TEST_CASE("spraying: small traffic leaves a dead path, also after an idle spell, and returns") {
  for (std::uint64_t seed = 0; seed < 16; ++seed) {
    INFO("seed ", seed);
    two_paths t{seed / 4};
    t.transfer(t.a, t.b);
    if (seed % 4 >= 2) t.net.run_for(10s);
    t.paths.at(seed % 2)->failed = true;
    CHECK(t.time([&] { t.transfer(t.a, t.b); }) < 400ms);
    CHECK(t.time([&] { t.transfer(t.b, t.a); }) < 400ms);
    CHECK(t.b.stats().peers == 1);

    t.paths.at(seed % 2)->failed = false;
    t.net.run_for(600ms);
    t.transfer(t.a, t.b);
    t.net.run_for(1ms);
    std::vector<sim::datagram> sent;
    t.net.filter = record(is_message, sent);
    t.transfer(t.a, t.b);
    t.net.filter = nullptr;
    CHECK(sent.at(0).from_side_port == 0);
    t.settle();
  }
}

TEST_CASE_FIXTURE(bed, "spraying: a flow with room in its window visits other ports, and soon leaves a dead one") {
  connect();
  for (int i = 0; i < 30; ++i) transfer(a, b, 200 * kib);  // Until the window has grown.
  std::uint16_t dead_port = 0;
  net.filter = [&](sim::datagram& packet) {
    if (dead_port == 0 && packet.bytes.size() > 4096) dead_port = packet.from_side_port;
    return dead_port != 0 && packet.from_side_port == dead_port ? dropped : sim::fate{};
  };
  for (int i = 0; i < 40; ++i) CHECK(time([&] { transfer(a, b, 200 * kib); }) < 500us);
  CHECK(dead_port != 0);
  CHECK(a.stats().retransmissions > 0);
}

TEST_CASE("spraying: a restarted receiver takes no side port for a new peer") {
  bed t{{.spray_batch = 1}};
  t.connect();
  REQUIRE(t.a.stats(t.b).source_ports == 16);
  t.b.restart();
  CHECK(t.wait(t.a.send(t.b, patterned_message(mib))) == errc::peer_restarted);
  CHECK(t.b.stats().peers == 1);
  t.transfer(t.a, t.b, mib);
  CHECK(t.b.stats().messages_received == 1);
}

}  // namespace uet::test
