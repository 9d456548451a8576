// The links alone, with no protocol above them to hide a lost packet or a missed wake-up.
#include <netinet/ip.h>
#include <netinet/udp.h>

#include <deque>
#include <thread>

#include "link/open.hpp"
#include "system/loopback.hpp"

namespace uet::test {
namespace {

class test_link {
 public:
  struct packet {
    path from;
    bytes data;
    bool congestion_mark = false;
  };

  explicit test_link(std::string_view local = "127.0.0.1:0", endpoint_options options = {},
                     const link::tuning& sizes = {}) {
    options.backend = backend_under_test();
    link_ = link::open_udp(address::parse(local), options, sizes);
  }

  link::socket_link* operator->() const { return link_.get(); }
  address at(const ip_address& ip = ip_address::v4({127, 0, 0, 1})) const {
    return {.ip = ip, .port = link_->local_address().port};
  }
  endpoint_stats stats() const {
    endpoint_stats counters;
    link_->report(counters);
    return counters;
  }

  /// Sends one batch, from slices that do not line up with its packets.
  std::error_code send(const address& to, const bytes& data, std::size_t segment_size = 0) const {
    if (segment_size == 0) segment_size = data.size();
    const std::size_t cut = data.size() / 3;
    const std::array<slice, 2> slices{{{data.data(), cut}, {data.data() + cut, data.size() - cut}}};
    outgoing_batch batch{
        {to, link_->find_route(to).source}, slices, segment_size, (data.size() - 1) / segment_size + 1, data.size()};
    link_->send({&batch, 1});
    return batch.error;
  }

  void read() {
    for (const incoming_batch& batch : link_->receive()) {
      for (std::size_t at = 0; at < batch.bytes.size(); at += batch.segment_size) {
        const auto part = batch.bytes.subspan(at, std::min(batch.segment_size, batch.bytes.size() - at));
        arrived_.push_back({batch.path, {part.begin(), part.end()}, batch.congestion_mark});
      }
    }
  }
  /// Sleeps whenever the link allows it.
  packet next() {
    for (read(); arrived_.empty(); read()) {
      if (!link_->backlogged() && link_->prepare_to_sleep()) await_readable(link_->wait_descriptor());
    }
    return take();
  }
  packet next_by_polling() {
    for (const time_point end = std::chrono::steady_clock::now() + patience; arrived_.empty(); read()) {
      if (std::chrono::steady_clock::now() > end) FAIL("nothing came");
    }
    return take();
  }
  void fall_asleep() {
    for (int tries = 0; !link_->prepare_to_sleep(); ++tries) {
      REQUIRE(tries < 1000);
      read();
    }
  }
  void expect_packets(const bytes& data, std::size_t segment_size) {
    for (std::size_t at = 0; at < data.size(); at += segment_size) {
      CHECK(same(next().data, std::span{data}.subspan(at, std::min(segment_size, data.size() - at))));
    }
  }

  void open_express_lane_to(const plain_socket& partner) {
    link_->begin_polling();
    for (int i = 0; i < 300; ++i) {
      REQUIRE_FALSE(send(partner.local(), patterned(8)));
      REQUIRE(partner.receive().source == at(partner.local().ip));
    }
    REQUIRE(sockets_on(at().port) == 2);
  }

 private:
  packet take() {
    packet first = std::move(arrived_.front());
    arrived_.pop_front();
    return first;
  }

  std::unique_ptr<link::socket_link> link_;
  std::deque<packet> arrived_;
};

/// A link's own address, and that of a socket to talk to it.
std::vector<std::pair<std::string, std::string>> families() {
  if (!has_ipv6()) return {{"127.0.0.1:0", "127.0.0.1:0"}, {"0.0.0.0:0", "127.0.0.1:0"}};
  return {{"127.0.0.1:0", "127.0.0.1:0"},
          {"0.0.0.0:0", "127.0.0.1:0"},
          {"[::1]:0", "[::1]:0"},
          {":0", "[::1]:0"},
          {":0", "127.0.0.1:0"}};
}

TEST_CASE("link: the fullest batches keep their boundaries, whether the receiver is asleep or not") {
  for (const auto& [local, partner] : families()) {
    const test_link sender{partner};
    test_link receiver{local};
    for (const std::size_t segment_size : {1024U, 8248U}) {
      const bytes data = patterned(outgoing_batch::max_bytes, segment_size);
      if (segment_size > 1024) receiver.fall_asleep();
      REQUIRE_FALSE(sender.send(receiver.at(sender->local_address().ip), data, segment_size));
      receiver.expect_packets(data, segment_size);
    }
    CHECK(sender.stats().gso_fallbacks == 0);
    CHECK(receiver.stats().dropped_truncated == 0);
  }
}

TEST_CASE("link: a batch that the device cannot segment leaves at once as single packets, and that route learns") {
  for (const int fault : {EIO, EINVAL}) {
    int segmented = 0;
    const test_link sender{"127.0.0.1:0", {}, {.send_fault = [&](const outgoing_batch& batch) {
                             return batch.packets > 1 && ++segmented == 10 ? fault : 0;
                           }}};
    test_link receiver{"0.0.0.0:0"};
    for (unsigned i = 0; i < 20; ++i) {
      REQUIRE_FALSE(sender.send(receiver.at(), patterned(1050, i), 100));
      receiver.expect_packets(patterned(1050, i), 100);
    }
    CHECK(segmented == 10);
    CHECK(sender.stats().gso_fallbacks == 1);
    CHECK_FALSE(sender.send(receiver.at(ip_address::v4({127, 0, 0, 2})), patterned(200), 100));
    CHECK(segmented == 11);
  }
}

TEST_CASE("link: packets too large for the route are not blamed on segmentation") {
  const test_link sender{"127.0.0.1:0", {}, {.send_fault = [](const outgoing_batch& batch) {
                           return batch.packets > 1 ? EINVAL : EMSGSIZE;
                         }}};
  const plain_socket receiver;
  CHECK(sender.send(receiver.local(), patterned(4000), 2000) == std::errc::message_size);
  CHECK(sender.stats().gso_fallbacks == 0);
}

TEST_CASE("link: a datagram that the kernel cut short is dropped and counted") {
  test_link receiver{"127.0.0.1:0", {}, {.buffer_size = 1024}};
  const plain_socket sender;
  for (std::uint64_t round = 1; round <= 2; ++round) {
    sender.send(receiver.at(), patterned(2000));
    sender.send(receiver.at(), patterned(100));
    CHECK(receiver.next().data == patterned(100));
    CHECK(receiver.stats().dropped_truncated == round);
    receiver.fall_asleep();
  }
}

TEST_CASE("link: the granted receive buffer and the kernel's drops are reported") {
  test_link receiver{"127.0.0.1:0", {.socket_buffer = 16384}};
  CHECK(receiver->info().receive_buffer == 32768);
  const plain_socket sender;
  for (int i = 0; i < 100; ++i) sender.send(receiver.at(), patterned(1000));
  receiver.next();
  CHECK(receiver.stats().dropped_by_kernel > 0);
}

TEST_CASE("link: packets carry both DSCP and ECN, and a congestion mark covers a whole batch") {
  for (const auto& family : families()) {
    INFO(family.first, " with ", family.second);
    test_link ours{family.first, {.dscp = 46}};
    const plain_socket theirs{family.second};
    const auto check_traffic_class = [&] {
      REQUIRE_FALSE(ours.send(theirs.local(), patterned(200), 100));
      for (int i = 0; i < 2; ++i) CHECK(theirs.receive().traffic_class == (46 << 2 | IPTOS_ECN_ECT0));
    };
    check_traffic_class();

    theirs.set(SOL_UDP, UDP_SEGMENT, 100);
    for (const int ecn : {IPTOS_ECN_CE, IPTOS_ECN_ECT0, IPTOS_ECN_CE}) {
      theirs.local().ip.is_v4() ? theirs.set(IPPROTO_IP, IP_TOS, ecn) : theirs.set(IPPROTO_IPV6, IPV6_TCLASS, ecn);
      theirs.send(ours.at(theirs.local().ip), patterned(300));
      for (int i = 0; i < 3; ++i) CHECK(ours.next().congestion_mark == (ecn == IPTOS_ECN_CE));
      ours.fall_asleep();
    }
    ours.open_express_lane_to(theirs);
    check_traffic_class();
  }
}

TEST_CASE("link: of many batches, the kernel's refusal of one is that one's alone") {
  const test_link sender;
  test_link receiver;
  const bytes data = patterned(100);
  const bytes too_large = patterned(65'535);
  std::vector<slice> slices;
  std::vector<outgoing_batch> batches;
  slices.reserve(data.size());
  for (std::size_t i = 0; i < data.size(); ++i) {
    const slice& own = slices.emplace_back(i % 7 == 3 ? slice{too_large.data(), too_large.size()} : slice{&data[i], 1});
    batches.push_back({{receiver.at(), {}}, {&own, 1}, own.size, 1, own.size});
  }
  sender->send(batches);
  for (std::size_t i = 0; i < data.size(); ++i) {
    REQUIRE((batches[i].error == std::errc::message_size) == (i % 7 == 3));
    if (!batches[i].error) CHECK(receiver.next().data == bytes{data[i]});
  }
}

TEST_CASE("link: two receive buffers carry 10,000 packets in bursts, sleeping and polling by turns") {
  test_link receiver{"127.0.0.1:0", {}, {.receive_buffers = 2}};
  const plain_socket sender;
  for (unsigned sent = 0, round = 0; sent < 10'000; ++round) {
    receiver.fall_asleep();
    if (round % 3 == 0) receiver->begin_polling();
    const unsigned burst = 1 + round % 20;
    for (unsigned i = 0; i < burst; ++i) sender.send(receiver.at(), patterned(50, sent + i));
    if (round % 3 == 1) receiver->begin_polling();
    for (unsigned i = 0; i < burst; ++i) REQUIRE(receiver.next().data == patterned(50, sent++));
  }
}

TEST_CASE("link: it still wakes after the thread that put it to sleep has ended") {
  test_link receiver;
  const plain_socket sender;
  for (unsigned round = 0; round < 20; ++round) {
    std::thread{[&receiver] { receiver.fall_asleep(); }}.join();
    sender.send(receiver.at(), patterned(50, round));
    await_readable(receiver->wait_descriptor());
    CHECK(receiver.next().data == patterned(50, round));
  }
}

TEST_CASE("link: its port is free the moment it is destroyed, with packets waiting or not") {
  const plain_socket sender;
  for (int round = 0; round < 100; ++round) {
    CAPTURE(round);
    std::optional<test_link> receiver{std::in_place};
    const address where = receiver->at();
    receiver->fall_asleep();
    for (int i = 0; i < round % 3 * 6; ++i) sender.send(where, patterned(50));
    receiver.reset();
    const plain_socket successor{where.to_string()};
  }
}

TEST_CASE("express lane: it cannot be seen from outside, and other peers still get through") {
  for (const auto& family : families()) {
    INFO(family.first, " with ", family.second);
    test_link ours{family.first};
    const plain_socket busy{family.second};
    const plain_socket other{family.second};
    const address here = ours.at(busy.local().ip);
    ours.open_express_lane_to(busy);
    for (const plain_socket* const each : {&busy, &other, &busy}) {
      each->send(here, patterned(10));
      CHECK(ours.next_by_polling().from == path{each->local(), here.ip});
      REQUIRE_FALSE(ours.send(each->local(), patterned(10)));
      CHECK(each->receive().source == here);
    }
    CHECK(sockets_on(here.port) == 2);
  }
}

TEST_CASE("express lane: packets keep their boundaries when a long run of one shape gives way to another") {
  test_link ours;
  const plain_socket busy;
  ours.open_express_lane_to(busy);
  const bytes data = patterned(250);
  for (const std::size_t segment : {100U, 250U, 60U, 100U}) {
    for (int i = 0; i < 40; ++i) {
      REQUIRE_FALSE(ours.send(busy.local(), data, segment));
      for (std::size_t at = 0; at < data.size(); at += segment) {
        REQUIRE(same(busy.receive().data, std::span{data}.subspan(at, std::min(segment, data.size() - at))));
      }
    }
  }
}

TEST_CASE("express lane: sources stay right once it has stopped asking for them") {
  for (const auto& family : families()) {
    INFO(family.first, " with ", family.second);
    test_link ours{family.first};
    const plain_socket busy{family.second};
    const plain_socket other{family.second};
    const address here = ours.at(busy.local().ip);
    ours.open_express_lane_to(busy);
    for (int i = 0; i < 20'000; ++i) ours.read();
    for (const plain_socket* const each : {&busy, &other, &busy, &busy}) {
      each->send(here, patterned(10));
      CHECK(ours.next_by_polling().from == path{each->local(), here.ip});
    }
  }
}

TEST_CASE("express lane: nobody else can bind the port, while it is open or afterwards") {
  test_link ours{"0.0.0.0:0"};
  const plain_socket busy;
  const auto check_port_is_ours = [&ours] {
    for (const address& where : {ours.at(), ours->local_address()}) {
      const link::descriptor second{socket(AF_INET, SOCK_DGRAM, 0)};
      const int on = 1;
      REQUIRE(setsockopt(second.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0);
      const auto name = link::socket_address::of(where, AF_INET);
      CHECK(bind(second.get(), &name.any, name.size()) != 0);
    }
  };
  ours.open_express_lane_to(busy);
  check_port_is_ours();
  ours.fall_asleep();
  check_port_is_ours();
}

TEST_CASE("express lane: it closes before a sleep, and loses nothing at any step of that") {
  for (int steps = 0; steps < 4; ++steps) {
    test_link ours;
    const plain_socket busy;
    ours.open_express_lane_to(busy);
    for (int i = 0; i < steps && !ours->prepare_to_sleep(); ++i) ours.read();
    for (unsigned i = 0; i < 20; ++i) busy.send(ours.at(), patterned(10, i));
    for (unsigned i = 0; i < 20; ++i) CHECK(ours.next().data == patterned(10, i));
    ours.fall_asleep();
    CHECK(sockets_on(ours.at().port) == 1);
  }
}

TEST_CASE("express lane: it moves to the peer that has become the busiest") {
  test_link ours;
  const plain_socket earlier;
  const plain_socket later;
  ours.open_express_lane_to(earlier);
  for (int i = 0; i < 40; ++i) {
    REQUIRE_FALSE(ours.send(later.local(), patterned(8)));
    later.receive();
    ours.read();
  }
  CHECK(sockets_on(ours.at().port) == 1);
  ours.open_express_lane_to(later);
}

TEST_CASE("express lane: an ICMP error about one packet does not cost the next") {
  test_link ours;
  std::optional<plain_socket> partner{std::in_place};
  const address there = partner->local();
  ours.open_express_lane_to(*partner);
  partner.reset();
  CHECK_FALSE(ours.send(there, patterned(10)));
  partner.emplace(there.to_string());
  REQUIRE(ours.send(there, patterned(20)) == std::error_code{});
  CHECK(partner->receive().data == patterned(20));
}

}  // namespace
}  // namespace uet::test
