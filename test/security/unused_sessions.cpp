// Sessions that were answered for, and whose first packet never came.
#include "protocol/bed.hpp"
#include "protocol/packets.hpp"
#include "security/scratch_file.hpp"
#include "tss/signals.hpp"

namespace uet::test {

TEST_CASE("encryption: packets withheld from the start of a session are taken only while its keys may live") {
  const scratch_file key{std::string(64, 'c')};
  const packet_test under_session = [](const sim::datagram& packet) {
    return wire::tss::parse(packet.bytes).value_or(wire::tss{}).sdi == tss::traffic_domain;
  };
  for (const duration delay : {170s, 190s}) {
    CAPTURE(delay);
    bed t{{.key_file = key.name()}};
    std::vector<sim::datagram> withheld;
    t.net.filter = record(under_session, withheld, dropped);
    t.get(t.a.send_datagram(t.b, message{"late"}));
    t.net.run_for(delay);
    for (const sim::datagram& each : withheld) t.net.inject(each);
    const operation<message> arrival = t.b.recv_datagram({.timeout = 1s});
    t.wait(arrival);
    CHECK(arrival.succeeded() == (delay < 180s));
  }
}

}  // namespace uet::test
