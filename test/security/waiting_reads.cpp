// Peers that ask for data, and never acknowledge it.
#include "security/open_bed.hpp"

namespace uet::test {

TEST_CASE("limits: waiting reads are bounded over all peers, and others still read") {
  open_bed t{{.total_budget = mib}};
  const region memory = t.b->register_memory(patterned_message(mib), access::read);
  constexpr std::size_t peers = 3;
  for (std::size_t i = 0; i < peers; ++i) t.prove(t.nobody(i));
  t.net.filter = nullptr;
  const wire::ses_request one_byte{
      .opcode = wire::opcode::read, .rel = true, .match_bits = memory.descriptor().key, .request_length = 1};
  for (std::size_t i = 0; i < peers; ++i) {
    for (std::uint16_t n = 0; n < 3000; ++n) t.forge(t.nobody(i), packet_of(0, syn_header(1, n), one_byte));
    t.let_it_land();
  }
  CHECK(t.b.stats().read_slots == 8192);
  CHECK(t.b.stats().nacks_sent == peers * 3000 - 8192);

  bytes found(mib);
  const operation<> reading;
  t.a->read(t.a.handle(t.b), memory.descriptor(), 0, found, reading);
  t.get(reading, 1s);
  CHECK(same(found, memory.bytes()));
  t.let_it_land();
  CHECK(t.b.stats().read_slots == 8192);
  t.net.run_for(1min);
  CHECK(t.b.stats().read_slots == 0);
}

}  // namespace uet::test
