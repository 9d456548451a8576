// Packets of unequal size are padded so as to share a batch, but only where that pays and is understood.
#include "peer/greeting.hpp"
#include "protocol/bed.hpp"
#include "protocol/packets.hpp"
#include "support/dice.hpp"

namespace uet::test {
namespace {

using size_list = std::vector<std::size_t>;

size_list sizes_below(std::size_t limit, std::size_t count = 120) {
  dice roll{1};
  size_list drawn(count);
  std::ranges::generate(drawn, [&] { return roll.below(limit); });
  return drawn;
}

void learn_path(bed& t) {
  t.connect();
  t.transfer(t.a, t.b, mib);
}

/// Sends messages all at once, and checks what arrives. Returns how many batches they took.
std::uint64_t burst(bed& t, const size_list& lengths) {
  const std::uint64_t before = t.a.stats().batches_sent;
  std::vector<operation<>> sending;
  for (std::size_t i = 0; i < lengths.size(); ++i) {
    sending.push_back(t.a.send(t.b, patterned_message(lengths[i], i), {.tag = i}));
  }
  t.get_all(sending);
  for (std::size_t i = 0; i < lengths.size(); ++i) CHECK(is_patterned(t.get(t.b.recv({.tag = i})), lengths[i], i));
  CHECK(t.b.stats().dropped_malformed == 0);
  return t.a.stats().batches_sent - before;
}

/// The same, but returns the padding of each packet.
size_list padding_in_burst(bed& t, const size_list& lengths) {
  std::vector<sim::datagram> sent;
  const packet_filter earlier = std::exchange(t.net.filter, record(is_message, sent));
  burst(t, lengths);
  t.net.filter = earlier;
  size_list padding(sent.size());
  std::ranges::transform(sent, padding.begin(), padding_of);
  return padding;
}

}  // namespace

TEST_CASE("padding: small messages of any sizes share batches, and arrive as they were sent") {
  for (const bool crc : {false, true}) {
    for (const std::size_t limit : {100U, 1000U}) {
      INFO("below ", limit, " bytes, CRC ", crc);
      bed t{{.crc = crc}};
      learn_path(t);
      CHECK(burst(t, sizes_below(limit)) <= 10);
    }
  }
}

TEST_CASE("padding: messages that do not divide evenly share batches") {
  bed t{{}, {.mtu = 1500}};
  learn_path(t);
  CHECK(burst(t, size_list(10, 4099)) == 1);
  CHECK(padding_in_burst(t, {4099}) == size_list{0, 0, 2});
}

TEST_CASE_FIXTURE(bed, "padding: lone messages and equal ones have none") {
  learn_path(*this);
  for (const std::size_t size : {1000U, 1U, 300U}) {
    CHECK(padding_in_burst(*this, {size}) == size_list{0});
    CHECK(padding_in_burst(*this, size_list(100, size)) == size_list(100, 0));
  }
}

TEST_CASE_FIXTURE(bed, "padding: one long message lengthens only a few of the short ones behind it") {
  learn_path(*this);
  size_list lengths(100, 10);
  lengths.front() = 1000;
  CHECK(std::ranges::count(padding_in_burst(*this, lengths), 990) == 16);
}

TEST_CASE("padding: it never makes a packet longer than the path carries") {
  bed t{{}, {.mtu = 1500}};
  t.net.filter = drop_all(longer_than(900));
  learn_path(t);
  const std::uint64_t before = t.a.stats().retransmissions;
  CHECK(std::ranges::max(padding_in_burst(t, sizes_below(2000))) > 256);
  CHECK(t.a.stats().retransmissions == before);
}

TEST_CASE("padding: it does not keep pushing packets that fit into a black hole") {
  bed t{{}, {.mtu = 1500}};
  learn_path(t);
  t.net.filter = drop_all(longer_than(900));
  burst(t, sizes_below(700));
  const std::uint64_t before = t.a.stats().retransmissions;
  for (int i = 0; i < 20; ++i) burst(t, sizes_below(700));
  CHECK(t.a.stats().retransmissions == before);
}

TEST_CASE("padding: a slow path gets hardly any") {
  const auto most_at = [](double bytes_per_second) {
    bed t{{}, {.bytes_per_second = bytes_per_second}};
    learn_path(t);
    return std::ranges::max(padding_in_burst(t, sizes_below(1000)));
  };
  CHECK(most_at(1.25e9) > 900);
  CHECK(most_at(125e6) <= 256);
  CHECK(most_at(12.5e6) <= 32);
}

TEST_CASE_FIXTURE(bed, "padding: a peer whose hello does not offer to take it gets none") {
  net.filter = [](sim::datagram& packet) {
    if (std::optional<probe::greeting> hello = probe::greeting::parse(decoded(packet))) {
      hello->features &= ~probe::greeting::takes_padding;
      overwrite(packet, wire::uud::size() + wire::ses_request{}.size(), *hello);
    }
    return sim::fate{};
  };
  learn_path(*this);
  CHECK(std::ranges::max(padding_in_burst(*this, sizes_below(1000))) == 0);
}

}  // namespace uet::test
