// The simulated network itself.
#include "protocol/bed.hpp"

namespace uet::test {

TEST_CASE_FIXTURE(bed, "simulator: port 0 picks a free port, at which the endpoint can be reached") {
  const endpoint first = net.open("192.0.2.3:0");
  endpoint second = net.open("192.0.2.3:0");
  CHECK(first.local_address() != second.local_address());
  get(a.send(second.local_address(), message{8}));
  CHECK(second.stats().messages_received == 1);
}

TEST_CASE("simulator: a seed replays exactly, and another does not") {
  const auto trace = [](std::uint64_t seed) {
    bed t{{}, {.loss = 0.05, .reordering = 0.1}, seed};
    t.transfer(t.a, t.b, 2 * mib);
    return std::tuple{t.net.now(), t.b.stats().packets_sent, t.a.stats().retransmissions};
  };
  CHECK((trace(1) == trace(1)));
  CHECK((trace(1) != trace(2)));
}

TEST_CASE("simulator: mistakes in a topology are named") {
  sim::network net;
  const sim::switch_id only = net.add_switch();
  net.attach(ip_address::v4({192, 0, 2, 1}), only);
  CHECK_THROWS_WITH(net.attach(ip_address::v4({192, 0, 2, 1}), only), "that host is attached already");
  CHECK_THROWS_WITH(net.join(only, sim::switch_id{7}), "this network has no such switch");
  CHECK_THROWS_AS(sim::fat_tree(net, 3), std::invalid_argument);
  CHECK(sim::fat_tree(net, 4).hosts.size() == 16);
  CHECK_THROWS_AS(net.run(net.sleep(2s), 1s), std::system_error);
}

}  // namespace uet::test
