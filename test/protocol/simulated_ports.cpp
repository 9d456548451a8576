// How the simulated network hands out ports.
#include "protocol/bed.hpp"

namespace uet::test {

TEST_CASE_FIXTURE(bed, "sim: port 0 picks a free port, at which the endpoint can be reached") {
  const endpoint first = net.open("192.0.2.3:0");
  endpoint second = net.open("192.0.2.3:0");
  CHECK(first.local_address() != second.local_address());
  get(a.send(second.local_address(), message{8}));
  CHECK(second.stats().messages_received == 1);
}

}  // namespace uet::test
