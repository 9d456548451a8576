// Packets that cannot be true are dropped and counted, and harm nothing else.
#include <random>

#include "protocol/bed.hpp"
#include "protocol/packets.hpp"

namespace uet::test {
namespace {

/// Sends a damaged copy after each packet, from `source` if one is given.
packet_filter add_mutants(sim::network& net, std::uint64_t seed, std::optional<address> source = {}) {
  return [&net, source, random = std::mt19937_64{seed}, left = 300](sim::datagram& packet) mutable {
    if (left == 0 || packet.to == source) return sim::fate{};
    --left;
    sim::datagram mutant = packet;
    const std::size_t headers = std::min<std::size_t>(mutant.bytes.size(), 84);
    switch (random() % 4) {
      case 0: mutant.bytes.resize(random() % headers); break;
      case 1: mutant.bytes = patterned(random() % 200, random()); break;
      case 2: mutant.bytes[random() % headers] ^= static_cast<std::byte>(1 + random() % 255); break;
      default: mutant.bytes[random() % headers] ^= static_cast<std::byte>(1U << random() % 8);
    }
    mutant.from = source.value_or(mutant.from);
    net.inject(std::move(mutant), duration{random() % 10'000});
    return sim::fate{};
  };
}

constexpr std::array sample_sizes{std::size_t{0}, std::size_t{100}, 30 * kib, 60 * kib};
constexpr endpoint_options early_rendezvous{.eager_limit = 40 * kib};

void drain(bed& t) {
  for (node* const each : {&t.a, &t.b}) {
    while (!t.wait(each->recv({.ignore = any_tag, .timeout = 0s}))) {}
  }
}

}  // namespace

TEST_CASE_FIXTURE(bed, "junk: a packet cut short at any length is counted, and leaves no state") {
  std::vector<sim::datagram> whole;
  net.filter = record(is_message, whole, dropped);
  a.send(b, message{20});
  run_until([&] { return !whole.empty(); });
  a.crash();
  net.run_for(1ms);
  b.restart();
  for (sim::datagram cut = whole.front(); !cut.bytes.empty(); net.inject(cut)) cut.bytes.pop_back();
  net.run_for(1ms);
  CHECK(b.stats().dropped_malformed == whole.front().bytes.size());
  CHECK(b.stats().peers == 0);
}

TEST_CASE_FIXTURE(bed, "junk: an ACK for packets that were never sent completes nothing") {
  std::vector<sim::datagram> acks;
  net.filter = record(is_ack, acks);
  transfer(a, b);
  net.filter = drop_all(is_message);
  const operation<> unheard = a.send(b, message{});
  net.run_for(1us);
  auto ack = std::get<wire::ack>(decoded(acks.back()).pds);
  ack.cack_psn = ack.cack_psn + 2;
  overwrite(acks.back(), 0, ack);
  net.inject(acks.back());
  net.run_for(1ms);
  CHECK(!unheard.done());
  CHECK(a.stats().dropped_stray == 1);
}

TEST_CASE("junk: transfers finish amid a stranger's mutants, and what those built expires") {
  for (std::uint64_t seed = 1; seed <= 150; ++seed) {
    INFO("seed ", seed);
    bed t{early_rendezvous, {}, seed};
    t.net.filter = add_mutants(t.net, seed, address::parse("192.0.2.66"));
    for (const std::size_t size : sample_sizes) {
      t.get(t.a.send(t.b, patterned_message(size)));
      CHECK(is_patterned(t.get(t.b.recv({.from = t.b.handle(t.a)})), size));
    }
    t.net.run_for(1min);
    drain(t);
    t.settle();
  }
}

TEST_CASE("junk: with the CRC trailer, mutants from the peer's own address change nothing") {
  for (std::uint64_t seed = 1; seed <= 150; ++seed) {
    INFO("seed ", seed);
    bed t{{.eager_limit = 40 * kib, .crc = true}, {}, seed};
    t.net.filter = add_mutants(t.net, seed);
    for (const std::size_t size : sample_sizes) t.transfer(t.a, t.b, size);
    CHECK(t.b.stats().dropped_crc > 0);
    t.settle();
  }
}

// Without a trailer such a packet may pass for the real one, so only termination and memory can be checked.
TEST_CASE("junk: mutants from the peer's own address leave nothing behind once both have closed") {
  for (std::uint64_t seed = 1; seed <= 300; ++seed) {
    INFO("seed ", seed);
    bed t{early_rendezvous, {}, seed};
    t.net.filter = add_mutants(t.net, seed);
    for (const std::size_t size : sample_sizes) {
      const scattered into{size, 2};
      const operation<message_info> arrival = t.b.recv(into, {.timeout = 50ms});
      t.wait(t.a.send(t.b, patterned_message(size), {.timeout = 50ms}));
      t.wait(arrival);
    }
    t.get_all({t.a.close(), t.b.close()});
    drain(t);
    t.settle();
  }
}

}  // namespace uet::test
