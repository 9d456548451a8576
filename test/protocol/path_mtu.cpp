#include "protocol/bed.hpp"
#include "protocol/packets.hpp"

namespace uet::test {

TEST_CASE("path MTU: packets are sized from the route") {
  bed t{{}, {.mtu = 1500}};
  t.transfer(t.a, t.b, 100 * kib);
  CHECK(t.a.stats(t.b).payload_mtu == 1408);
  CHECK(t.a.stats().send_errors == 0);
}

TEST_CASE_FIXTURE(bed, "path MTU: a size that the route starts to refuse is not sent for ever") {
  transfer(a, b, 100 * kib);
  net.faults.mtu = 1500;
  transfer(a, b, 100 * kib);
  transfer(a, b, 2 * mib);
  CHECK(a.stats().send_errors > 0);
  CHECK(a.stats(b).payload_mtu == 1024);
  settle();
}

TEST_CASE_FIXTURE(bed, "path MTU: connect finds a black hole, so that messages never meet it") {
  net.filter = drop_all(longer_than(1280));
  connect();
  CHECK(a.stats(b).payload_mtu == 1024);
  const std::uint64_t before = a.stats().retransmissions;
  transfer(a, b, 100 * kib);
  CHECK(a.stats().retransmissions == before);
  settle();
}

TEST_CASE("path MTU: connect proves the size that it steps down to") {
  bed t{{}, {.mtu = 1500}};
  t.net.filter = drop_all(longer_than(900));
  t.connect();
  CHECK(t.a.stats(t.b).payload_mtu == 512);
}

TEST_CASE("path MTU: a sender that never connected steps down through a black hole") {
  for (const std::size_t size : {std::size_t{1300}, 8 * kib, 9 * kib, 100 * kib, 2 * mib}) {
    for (const double loss : {0.0, 0.05}) {
      INFO(size, " bytes, loss ", loss);
      bed t{{}, {.loss = loss}};
      t.net.filter = drop_all(longer_than(1280));
      CHECK(t.time([&] { t.transfer(t.a, t.b, size); }) < 3s);
      CHECK(t.a.stats().mtu_reductions > 0);
      CHECK(t.a.stats(t.b).payload_mtu == 1024);
      t.transfer(t.b, t.a, size);
      t.settle();
    }
  }
}

TEST_CASE("path MTU: a black hole that opens in the middle of a transfer is found") {
  for (const std::size_t size : {mib, 2 * mib}) {
    for (const std::size_t passed : {1U, 5U, 50U}) {
      INFO(size, " bytes, after ", passed, " packets");
      bed t;
      t.connect();
      t.net.filter = treat(longer_than(1280), dropped, passed, SIZE_MAX);
      t.transfer(t.a, t.b, size);
      CHECK(t.a.stats(t.b).payload_mtu == 1024);
      t.settle();
    }
  }
}

TEST_CASE("path MTU: a reader asks in pieces that its sender can carry") {
  bed t;
  t.a.options.max_payload = 1024;
  t.a.restart();
  t.transfer(t.a, t.b, 2 * mib);
  t.transfer(t.b, t.a, 2 * mib);
  t.settle();
}

TEST_CASE("path MTU: a path too narrow for any size fails in bounded time, naming the MTU") {
  for (const std::size_t size : {10 * kib, 2 * mib}) {
    INFO(size, " bytes");
    bed t;
    t.net.filter = drop_all(longer_than(200));
    check_names(t.wait(t.a.send(t.b, message{size}), 30s), errc::path_mtu, {"MTU"});
    check_names(t.wait(t.a.connect(t.b.name()), 30s), errc::path_mtu, {"MTU"});
    t.transfer(t.a, t.b, 16);
    t.settle();
  }
}

TEST_CASE_FIXTURE(bed, "path MTU: an outage is not blamed on size") {
  connect();
  net.filter = drop_all(any_packet);
  const operation<> sending = a.send(b, message{100 * kib});
  net.run_for(5s);
  net.filter = nullptr;
  get(sending);
  CHECK(a.stats().mtu_reductions == 0);
}

TEST_CASE_FIXTURE(bed, "path MTU: a path that has healed gets large packets again") {
  net.filter = drop_all(longer_than(1280));
  connect();
  net.filter = nullptr;
  net.run_for(10min);
  transfer(a, b);
  net.run_for(2s);
  CHECK(a.stats(b).payload_mtu == 8192);
}

TEST_CASE("path MTU: a short message is cut into equal packets, so that batches run on past its end") {
  const auto data_sizes = [](std::size_t size, bool greeted) {
    bed t{{}, {.mtu = 1500}};
    if (greeted) t.connect();
    std::vector<sim::datagram> sent;
    t.net.filter = record(is_message, sent);
    t.transfer(t.a, t.b, size);
    std::vector<std::size_t> sizes;
    sizes.reserve(sent.size());
    for (const sim::datagram& each : sent) sizes.push_back(decoded(each).data.size() - padding_of(each));
    return sizes;
  };
  CHECK(data_sizes(3003, true) == std::vector<std::size_t>(3, 1001));
  CHECK(data_sizes(3001, true) == std::vector<std::size_t>{1001, 1001, 999});
  CHECK(data_sizes(3003, false) == std::vector<std::size_t>{1024, 1024, 955});  // It may be another implementation.
}

TEST_CASE_FIXTURE(bed, "path MTU: a packet is not blamed on its size while others as long get through") {
  connect();
  const auto is_unlucky = [](const sim::datagram& packet) {
    return is_message(packet) && decoded(packet).as_request()->match_bits == 1;
  };
  net.filter = treat(is_unlucky, dropped, 0, 20);
  const operation<> unlucky = a.send(b, message{5000}, {.tag = 1});
  b.keep_receiving([](message& /*taken*/) {});
  while (!unlucky.done()) {
    a.send(b, message{5000});
    a.send(b, message{100});
    net.run_for(1us);
  }
  get(unlucky);
  CHECK(a.stats().retransmissions == 20);
  CHECK(a.stats().mtu_reductions == 0);
}

}  // namespace uet::test
