// Each limit on what others can make an endpoint hold, and that its established peers keep working there.
#include "pds/receiver.hpp"
#include "peer/stranger.hpp"
#include "security/open_bed.hpp"

namespace uet::test {
namespace {

constexpr std::uint64_t unwanted_tag = 7;

struct crowded_bed : open_bed {
  explicit crowded_bed(const endpoint_options& options = {}) : open_bed(options) {
    connect();
    net.run_for(5s);  // So that it needs new PDCs.
  }

  void check_peers_still_work() {
    let_it_land();
    transfer(a, b, 2 * mib);
    transfer(b, a, 100 * kib);
  }
  void check_newcomer_gets_in() {
    node newcomer{net, "192.0.2.3"};
    CHECK(time([&] { transfer(newcomer, b, 100 * kib); }) < 20ms);
  }
};

}  // namespace

TEST_CASE_FIXTURE(crowded_bed, "limits: strangers' PDCs fill only their own pool, and true newcomers get past it") {
  net.filter = nullptr;
  for (std::size_t i = 0; i < 20'000; ++i)
    forge(nobody(i / 4), first_of_message(syn_header(static_cast<std::uint16_t>(1 + i % 4)), 8, 8, unwanted_tag));
  let_it_land();
  CHECK(b.stats().contexts > 10'000);
  CHECK(b.stats().contexts < probe::stranger_pool::limit / probe::stranger_pool::charge_per_context);
  check_peers_still_work();
  check_newcomer_gets_in();
}

TEST_CASE("limits: strangers do not push established peers out of a full table") {
  crowded_bed t{{.max_peers = 8}};
  const std::uint64_t life = t.b.state(t.a).incarnation;
  for (std::size_t i = 0; i < 100; ++i) t.ask(t.nobody(i), t.b);
  CHECK(t.b.stats().peers == 8);
  CHECK(t.b.state(t.a).incarnation == life);
  t.check_newcomer_gets_in();

  for (std::size_t i = 100; i < 200; ++i) t.forge(t.nobody(i), first_of_message(syn_header(1), 8, 8, unwanted_tag));
  t.check_peers_still_work();
  CHECK(t.b.stats().peers == 8);
}

TEST_CASE_FIXTURE(crowded_bed, "limits: a stranger's claim of 4 GiB allocates nothing, even with a receive waiting") {
  const operation<message> waiting = b.recv();
  forge(nobody(), first_of_message(syn_header(1), 8, 0xffff'ffff));
  forge(nobody(), rendezvous_head(syn_header(2), 0xffff'ffff));
  let_it_land();
  CHECK(b.stats().partial_messages == 0);
  CHECK(b.stats().unexpected_bytes == 0);
  waiting.cancel();

  prove(nobody(1));
  forge(nobody(1), first_of_message(syn_header(1), 8, 0xffff'ffff, unwanted_tag));
  let_it_land();
  CHECK(b.stats().refusals_sent == 1);
  CHECK(b.stats().unexpected_bytes == 0);
}

TEST_CASE("limits: strangers have a quarter of the budget, and other peers a bounded reserve beyond it") {
  crowded_bed t{{.total_budget = 4 * mib}};
  for (std::size_t i = 0; i < 100; ++i) t.forge(t.nobody(i), first_of_message(syn_header(1), 8, 60'000, unwanted_tag));
  t.let_it_land();
  CHECK(t.b.stats().unexpected_bytes > mib / 2);
  CHECK(t.b.stats().unexpected_bytes <= mib);
  t.get(t.a.send(t.b, message{2 * mib}, {.tag = unwanted_tag}));

  for (std::size_t i = 100; i < 1400; ++i) {
    t.prove(t.nobody(i));
    t.forge(t.nobody(i), first_of_message(syn_header(1), 8, 60'000, unwanted_tag));
  }
  t.check_peers_still_work();
  CHECK(t.b.stats().unexpected_bytes > 60 * mib);
  CHECK(t.b.stats().unexpected_bytes <= 68 * mib);
}

TEST_CASE_FIXTURE(crowded_bed, "limits: one peer has 256 PDCs, 256 waiting heads and 16 MiB out of order") {
  for (std::size_t i = 0; i < 3; ++i) prove(nobody(i));
  for (std::uint16_t id = 1; id <= 300; ++id) forge(nobody(0), first_of_message(syn_header(id), 0, 0, unwanted_tag));
  let_it_land();
  CHECK(b.stats().contexts == 256);

  for (std::uint16_t i = 0; i < 300; ++i)
    forge(nobody(1), rendezvous_head(syn_header(1, i), 0xffff'ffff, unwanted_tag));
  let_it_land();
  CHECK(b.stats().partial_messages == 256);

  const std::uint64_t nacks = b.stats().nacks_sent;
  for (std::uint16_t i = 1; i <= 2100; ++i)
    forge(nobody(2), first_of_message(syn_header(1, i, wire::pds_type::rod_request), 8192, 8192));
  let_it_land();
  CHECK(2100 - (b.stats().nacks_sent - nacks) <= 16 * mib / 8192);
  check_peers_still_work();
}

// Each packet begins a message that is refused, and leaves both a stored response and a partial message.
TEST_CASE_FIXTURE(crowded_bed, "limits: stored responses and partial messages are bounded over all peers") {
  constexpr std::size_t limit = pds::receiver::max_stored_responses;
  constexpr std::uint16_t contexts = 70;
  prove(nobody());
  net.filter = [](sim::datagram& packet) { return packet.to == nobody() ? dropped : sim::fate{}; };
  for (std::uint16_t id = 1; id <= contexts; ++id) {
    for (std::uint16_t i = 0; i < 4000; ++i)
      forge(nobody(), first_of_message(syn_header(id, i), 8, 0xffff'ffff, unwanted_tag));
    let_it_land();
  }
  for (const std::size_t held : {b.stats().stored_responses, b.stats().partial_messages}) {
    CHECK(held >= limit);
    CHECK(held <= limit + std::size_t{8} * contexts);
  }
  net.faults.loss = 0.05;
  check_peers_still_work();
  std::vector<operation<>> sends;
  for (int i = 0; i < 100; ++i) sends.push_back(a.send(b, message{30 * kib}));
  get_all(sends);
  net.run_for(1min);
  CHECK(b.stats().stored_responses + b.stats().partial_messages == 0);
}

TEST_CASE("limits: strangers' calls leave half of the handlers to established peers") {
  crowded_bed t{{.max_handlers = 8}};
  t.b->serve(1, [](message request) { return request; });
  const auto call = [&t](node& from) {
    const operation<message> answer;
    from->call(from.handle(t.b), 1, message{8}, answer);
    return answer;
  };
  node model{t.net, "192.0.2.3"};
  std::vector<sim::datagram> requests;
  t.net.filter = record(is_message, requests, dropped);
  call(model);
  t.let_it_land();
  t.net.filter = nullptr;
  model.crash();
  for (std::size_t i = 0; i < 20; ++i) {
    t.forge(t.nobody(i), requests.at(0).bytes);
    t.let_it_land();
  }
  CHECK(t.b.stats().calls_served == 5);
  CHECK(t.time([&] { t.get(call(t.a)); }) < 1ms);
}

TEST_CASE_FIXTURE(crowded_bed, "limits: strangers' channels leave half of the places to established peers") {
  const bytes opening = packet_of(
      0, syn_header(1, 0, wire::pds_type::rod_request),
      wire::ses_request{
          .opcode = wire::opcode::tagged_send, .rel = true, .hd = true, .resource_index = ses::channel_index});
  net.filter = nullptr;
  for (std::size_t i = 0; i < 4200; ++i) forge(nobody(i), opening);
  let_it_land();
  CHECK(b.stats().nacks_sent == 4200 - 2048);
  const operation<channel> opened;
  a->open_channel(a.handle(b), 1, opened);
  get(opened);
}

TEST_CASE_FIXTURE(crowded_bed, "limits: datagrams that nobody receives hold 4 MiB") {
  const bytes datagram = packet_of(
      8000, wire::uud{}, wire::ses_request{.opcode = wire::opcode::datagram_send, .rel = true, .request_length = 8000});
  for (std::size_t i = 0; i < 1000; ++i) forge(nobody(i), datagram);
  let_it_land();
  CHECK(1000 - b.stats().dropped_datagrams <= 4 * mib / 8000);
  check_peers_still_work();
}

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
