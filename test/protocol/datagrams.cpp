#include "protocol/bed.hpp"
#include "protocol/packets.hpp"

namespace uet::test {

TEST_CASE_FIXTURE(bed, "datagrams: one carries its tag and immediate data, opens no PDC, and never matches recv") {
  const operation<message> reliable = b.recv({.ignore = any_tag});
  get(a.send_datagram(b, message{"hi"}, {.tag = 5, .immediate = 9}));
  const message arrived = get(b.recv_datagram({.tag = 5}));
  CHECK(arrived.text() == "hi");
  CHECK(arrived.immediate() == 9);
  CHECK(arrived.source() == b.handle(a));
  CHECK(!reliable.done());
  CHECK(a.stats().contexts + b.stats().contexts == 0);
}

TEST_CASE_FIXTURE(bed, "datagrams: a lost one is not resent") {
  net.filter = treat(any_packet, dropped);
  get(a.send_datagram(b, message{"hi"}));
  CHECK(wait(b.recv_datagram({.timeout = 1s})) == errc::timed_out);
  CHECK(a.stats().packets_sent == 1);
}

TEST_CASE_FIXTURE(bed, "datagrams: one holds a Payload MTU and no more") {
  const std::size_t most = a.stats(b).payload_mtu;
  get(a.send_datagram(b, patterned_message(most)));
  CHECK(is_patterned(get(b.recv_datagram()), most));
  const std::error_code error = wait(a.send_datagram(b, message{most + 1}));
  CHECK(error == errc::message_too_large);
  CHECK(mentions(error.message(), std::to_string(most)));
}

TEST_CASE_FIXTURE(bed, "datagrams: those that nobody reads are dropped beyond a bound, and counted") {
  for (int i = 0; i < 1000; ++i) a.send_datagram(b, message{8 * kib});
  net.run_for(10ms);
  CHECK(b.stats().dropped_datagrams > 400);
  CHECK(b.stats().dropped_datagrams < 600);
  transfer(a, b);
}

}  // namespace uet::test
