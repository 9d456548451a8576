// Endpoints with a key, on the simulated network.
#include <set>

#include "protocol/bed.hpp"
#include "protocol/packets.hpp"
#include "support/scratch_file.hpp"
#include "tss/signals.hpp"

namespace uet::test {
namespace {

const scratch_file cluster_key{std::string(64, 'a')};
const scratch_file other_key{std::string(64, 'b')};

struct keyed_bed : bed {
  explicit keyed_bed(const sim::conditions& faults = {}, std::uint64_t seed = 1)
      : bed({.eager_limit = 64 * kib, .key_file = cluster_key.name()}, faults, seed) {}

  void replay(const std::vector<sim::datagram>& packets) {
    for (const sim::datagram& each : packets) net.inject(each);
    net.run_for(1s);
  }
  void check_nothing_arrived(node& at) {
    CHECK(wait(at.recv({.ignore = any_tag, .timeout = 0s})) == errc::timed_out);
    CHECK(wait(at.recv_datagram({.ignore = any_tag, .timeout = 0s})) == errc::timed_out);
  }
  void outlive_keys() {
    net.run_for(4min);
    settle();
  }
};

wire::tss tss_of(const sim::datagram& packet) {
  const std::optional<wire::tss> header = wire::tss::parse(packet.bytes);
  REQUIRE(header);
  return header.value_or(wire::tss{});
}

bool is_traffic(const sim::datagram& packet) { return tss_of(packet).sdi == tss::traffic_domain; }

}  // namespace

TEST_CASE_FIXTURE(keyed_bed, "encryption: short and long packets are padded inside it") {
  transfer(a, b, 60 * kib);
  for (const std::size_t size : {100U, 3000U}) {
    std::vector<sim::datagram> sent;
    net.filter = record(sent_by(a), sent);
    get_all({a.send(b, patterned_message(size)), a.send(b, patterned_message(size - 9))});
    net.filter = nullptr;
    CHECK(sent.at(0).bytes.size() == sent.at(1).bytes.size());
    CHECK(is_patterned(get(b.recv()), size));
    CHECK(is_patterned(get(b.recv()), size - 9));
  }
  CHECK(a.stats().retransmissions == 0);
}

TEST_CASE_FIXTURE(keyed_bed, "encryption: every packet has a TSS header and a nonce of its own, and shows no data") {
  std::vector<sim::datagram> all;
  net.filter = record(any_packet, all);
  const bytes mark(16, std::byte{0x5a});
  for (const std::size_t size : {std::size_t{16}, 5 * kib, 200 * kib}) {
    const bytes content(size, mark.front());
    const scattered gathered{content, 5};
    get(a.send(b, gathered));
    CHECK(same(get(b.recv()).bytes(), content));
  }
  CHECK(a.stats().retransmissions == 0);
  net.faults.loss = 0.2;
  transfer(b, a, 100 * kib);
  get(a.send_datagram(b, message{mark}));
  outlive_keys();

  std::set<std::tuple<address, std::uint32_t, std::uint64_t>> nonces;
  for (const sim::datagram& each : all) {
    CHECK(std::ranges::search(each.bytes, mark).empty());
    if (is_traffic(each)) CHECK(nonces.emplace(each.from, tss_of(each).ssi, tss_of(each).counter).second);
  }
}

TEST_CASE("encryption: messages of every size arrive once amid loss, duplication and reordering") {
  for (std::uint64_t seed = 1; seed <= 20; ++seed) {
    INFO("seed ", seed);
    keyed_bed t{{.loss = 0.1, .duplication = 0.1, .reordering = 0.2, .mtu = seed % 2 == 0 ? 1500U : 9000U}, seed};
    for (const std::size_t size : {0U, 1U, 1024U, 1025U, 8192U, 40'000U, 300'000U}) t.transfer(t.a, t.b, size);
    t.check_nothing_arrived(t.b);
    t.outlive_keys();
  }
}

TEST_CASE("encryption: first contact survives any one packet being lost, repeated or late") {
  disturb_each_packet([](const packet_filter& filter) {
    keyed_bed t;
    t.net.filter = filter;
    const operation<> crossing = t.b.send(t.a, patterned_message(10));
    t.transfer(t.a, t.b);
    t.get(crossing);
    t.net.filter = nullptr;
    CHECK(is_patterned(t.get(t.a.recv()), 10));
    t.net.run_for(5s);
    t.check_nothing_arrived(t.a);
    t.check_nothing_arrived(t.b);
  });
}

TEST_CASE_FIXTURE(keyed_bed, "encryption: a datagram waits for the handshake, even if its sender closes at once") {
  const operation<> sent = a.send_datagram(b, patterned_message(2000));
  get(a.close());
  CHECK(sent.succeeded());
  CHECK(is_patterned(get(b.recv_datagram()), 2000));
}

TEST_CASE_FIXTURE(keyed_bed, "encryption: an endpoint can send to itself") { transfer(a, a, 20 * kib); }

TEST_CASE_FIXTURE(keyed_bed, "encryption: keys change under way, and not one datagram is lost to that") {
  net.faults.reordering = 0.5;
  for (std::uint64_t second = 0; second < 600; ++second) {
    for (const auto& [from, to] : {std::pair{&a, &b}, std::pair{&b, &a}}) {
      get(from->send_datagram(*to, patterned_message(50, second)));
      REQUIRE(is_patterned(get(to->recv_datagram()), 50, second));
    }
    net.run_for(1s);
  }
  CHECK(a.stats().handshakes == 5);
  net.run_for(160s);  // Too old to send under, though not yet gone.
  get(a.send_datagram(b, message{}));
  get(b.recv_datagram());
  CHECK(b.stats().handshakes == 6);
  CHECK(a.stats().dropped_unauthenticated + b.stats().dropped_unauthenticated == 0);
}

TEST_CASE_FIXTURE(keyed_bed, "encryption: a recording delivers nothing, not even to a receiver that has restarted") {
  std::vector<sim::datagram> recording;
  net.filter = record(sent_by(a), recording);
  transfer(a, b);
  get(a.send_datagram(b, message{8}));
  get(b.recv_datagram());
  net.filter = nullptr;

  replay(recording);
  check_nothing_arrived(b);
  CHECK(b.stats().dropped_replayed == static_cast<std::uint64_t>(std::ranges::count_if(recording, is_traffic)));
  transfer(b, a);

  a.crash();
  b.restart();
  replay(recording);
  check_nothing_arrived(b);
  CHECK(b.stats().peers == 0);
  CHECK(b.stats().handshakes == 0);
}

TEST_CASE_FIXTURE(keyed_bed, "encryption: no packet with a bit changed or its end cut off is taken") {
  connect();
  std::vector<sim::datagram> withheld;
  net.filter = record(any_packet, withheld, dropped);
  get(a.send_datagram(b, patterned_message(8)));
  const sim::datagram original = withheld.at(0);
  std::vector<sim::datagram> altered;
  for (std::size_t bit = 0; bit < 8 * original.bytes.size(); ++bit) {
    altered.emplace_back(original).bytes[bit / 8] ^= static_cast<std::byte>(1U << bit % 8);
    if (bit % 8 == 0) altered.emplace_back(original).bytes.resize(bit / 8);
  }
  replay(altered);
  check_nothing_arrived(b);
  CHECK(b.stats().dropped_unauthenticated + b.stats().dropped_replayed == altered.size());
  replay({original});
  CHECK(is_patterned(get(b.recv_datagram()), 8));
}

TEST_CASE_FIXTURE(keyed_bed, "encryption: a peer's restart is noticed within a few round trips") {
  connect();
  net.run_for(100ms);
  b.restart();
  CHECK(time([&] { CHECK(wait(a.send(b, message{})) == errc::peer_restarted); }) < 1ms);
  transfer(a, b);

  net.run_for(1min);  // With no PDC open, nothing has to fail.
  b.restart();
  CHECK(time([&] { transfer(a, b); }) < 1ms);
  CHECK(a.stats().peer_restarts == 2);
}

TEST_CASE("encryption: a wrong or missing key delivers nothing, is counted, and fails the sender with advice") {
  using key = std::optional<std::string>;
  const key ours = cluster_key.name();
  for (const auto& [sender, receiver, crc] : std::initializer_list<std::tuple<key, key, bool>>{
           {ours, other_key.name(), false}, {ours, {}, false}, {{}, ours, false}, {ours, {}, true}, {{}, ours, true}}) {
    keyed_bed t;
    for (const auto& [each, file] : {std::pair{&t.a, sender}, std::pair{&t.b, receiver}}) {
      each->options = {.crc = crc && !file, .key_file = file};
      each->restart();
    }
    const time_point start = t.net.now();
    for (const std::error_code error :
         {t.wait(t.a.send(t.b, message{10})), t.wait(t.a.connect(t.b.name())), t.wait(t.a.send(t.b, message{10}))}) {
      INFO(error.message());
      CHECK(error == errc::protection_mismatch);
      CHECK(mentions(error.message(), "key file"));
      CHECK(!may_have_arrived(error));
    }
    CHECK(t.net.now() - start < 500ms);
    t.check_nothing_arrived(t.b);
    CHECK(t.b.stats().dropped_unauthenticated > 0);
    CHECK(t.b.stats().peers == 0);

    t.b.options = t.a.options;
    t.b.restart();
    t.transfer(t.a, t.b);
  }
}

TEST_CASE_FIXTURE(keyed_bed, "encryption: what a peer took before it came back with another key may have arrived") {
  connect();
  net.filter = drop_all(sent_by(b));
  const operation<> unanswered = a.send(b, message{10});
  get(b.recv());
  b.options.key_file = other_key.name();
  b.restart();
  net.filter = nullptr;
  const std::error_code error = wait(unanswered);
  CHECK(may_have_arrived(error));
  CHECK(mentions(error.message(), "key file"));
}

TEST_CASE_FIXTURE(keyed_bed, "encryption: any key that two files have in common will do") {
  const scratch_file both{other_key.content() + "\n" + cluster_key.content()};
  a.options.key_file = both.name();
  a.restart();
  transfer(a, b);
  node c{net, "192.0.2.3", {.key_file = other_key.name()}};
  transfer(c, a);
  node d{net, "192.0.2.4", b.options};
  transfer(d, a);
}

TEST_CASE_FIXTURE(keyed_bed, "encryption: forged hints that outrun the true answers fail nothing") {
  net.filter = [this](sim::datagram& packet) {
    const tss::signal lie = is_traffic(packet) ? tss::signal::unknown_session : tss::signal::wrong_key;
    sim::datagram hint{packet.to, packet.from};
    overwrite(hint, 0, tss::signal_header(lie, tss_of(packet).ssi));
    net.inject(hint);
    return sim::fate{};
  };
  for (int i = 0; i < 20; ++i) {
    transfer(a, b, 20 * kib);
    net.run_for(5ms);
  }
  CHECK(a.stats().retransmissions == 0);
}

TEST_CASE_FIXTURE(keyed_bed, "encryption: an endpoint does not take its own packets, sent back, for its peer's") {
  net.filter = [](sim::datagram& packet) {
    std::swap(packet.from, packet.to);
    return sim::fate{};
  };
  CHECK(wait(a.send(b, message{10})) == errc::peer_unreachable);
  check_nothing_arrived(a);
}

TEST_CASE_FIXTURE(keyed_bed, "encryption: keys are found whatever the source port, and answers go back to that port") {
  connect();
  const address home = a;
  std::size_t answers_to_other_ports = 0;
  net.filter = [&, port = 0](sim::datagram& packet) mutable {
    if (packet.from.ip == home.ip && packet.bytes.size() > kib)
      packet.from.port = static_cast<std::uint16_t>(1 + ++port % 8);
    if (packet.to.ip == home.ip && packet.to.port <= 8) {
      packet.to.port = home.port;
      ++answers_to_other_ports;
    }
    return sim::fate{};
  };
  get(a.send(b, patterned_message(60 * kib)));
  CHECK(get(b.recv()).source().address() == home);
  CHECK(answers_to_other_ports > 0);
  CHECK(b.stats().peers == 1);
  CHECK(b.stats().handshakes == 1);
  CHECK(a.stats().retransmissions == 0);
}

TEST_CASE_FIXTURE(keyed_bed, "encryption: it works behind port mapping, and recovers when the mapping changes") {
  address outside = address::parse("198.51.100.7:1000");
  const address inside = a;
  net.filter = [&](sim::datagram& packet) {
    if (packet.from.ip == inside.ip) packet.from = outside;
    if (packet.to == outside) packet.to = inside;
    return sim::fate{};
  };
  b.echo();
  for (const char* const mapping : {"198.51.100.7:1000", "198.51.100.7:2000", "198.51.100.8:2000"}) {
    outside = address::parse(mapping);
    get(a.send(b, patterned_message(100)));
    CHECK(is_patterned(get(a.recv()), 100));
    net.run_for(20s);
  }
  b.destroy();
}

TEST_CASE("encryption: packets withheld from the start of a session are taken only while its keys may live") {
  for (const duration delay : {170s, 190s}) {
    CAPTURE(delay);
    keyed_bed t;
    std::vector<sim::datagram> withheld;
    t.net.filter = record(is_traffic, withheld, dropped);
    t.get(t.a.send_datagram(t.b, message{"late"}));
    t.net.run_for(delay);
    for (const sim::datagram& each : withheld) t.net.inject(each);
    const operation<message> arrival = t.b.recv_datagram({.timeout = 1s});
    t.wait(arrival);
    CHECK(arrival.succeeded() == (delay < 180s));
  }
}

}  // namespace uet::test
