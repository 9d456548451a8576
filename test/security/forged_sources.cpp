// What holds without a key, against someone who can forge source addresses but cannot see our packets.
#include <set>

#include "security/open_bed.hpp"

namespace uet::test {
namespace {

constexpr std::size_t hello_size = 128;

bytes read_request(const auto& carrier, const remote_region& source, std::uint32_t length) {
  return packet_of(
      0, carrier,
      wire::ses_request{.opcode = wire::opcode::read, .rel = true, .match_bits = source.key, .request_length = length});
}

bytes opening_noop() {
  wire::control packet;
  static_cast<wire::sequenced&>(packet) = syn_header(1);
  packet.ctl_type = wire::control_type::noop;
  return packet_of(0, packet);
}

/// No two are equal, and their differences vary as well, as a counter's would not.
void check_patternless(const std::vector<std::uint64_t>& values) {
  std::set<std::uint64_t> steps;
  for (std::size_t i = 1; i < values.size(); ++i) steps.insert(values[i] - values[i - 1]);
  CHECK(std::set(values.begin(), values.end()).size() == values.size());
  CHECK(steps.size() + 1 == values.size());
}

}  // namespace

TEST_CASE_FIXTURE(open_bed, "forgery: first PSNs, PDC identifiers, region keys and cookies follow no pattern") {
  std::vector<std::uint64_t> psns, ids, keys, cookies;
  for (std::size_t i = 0; i < 12; ++i) {
    b.send(nobody(i), message{});
    let_it_land();
    const auto syn = std::get<wire::request>(decoded(*std::ranges::find_if(answers, is_message)).pds);
    psns.push_back(static_cast<std::uint32_t>(syn.psn));
    ids.push_back(static_cast<std::uint16_t>(syn.spdcid));
    keys.push_back(b->register_memory(message{8}, access::all).descriptor().key);
    cookies.push_back(ask(nobody(i), a).cookie);
    b.restart();
    answers.clear();
  }
  for (const auto& each : {psns, ids, keys, cookies}) check_patternless(each);
}

TEST_CASE_FIXTURE(open_bed, "forgery: no memory can be read or written before it is registered, or by another key") {
  const region memory = b->register_memory(patterned_message(64), access::all | access::idempotent);
  const std::uint64_t key = memory.descriptor().key;
  for (const std::uint64_t guess : {std::uint64_t{0}, std::uint64_t{1}, key - 1, key + 1, key & 0xffff'ffff}) {
    const remote_region target{guess, 64, access::all};
    bytes buffer(64);
    const operation<> reading, writing;
    a->read(a.handle(b), target, 0, buffer, reading);
    CHECK(wait(reading) == errc::bad_key);
    a->write(a.handle(b), target, 0, buffer, writing);
    CHECK(wait(writing) == errc::bad_key);
  }
  CHECK(same(memory.bytes(), patterned(64)));
}

TEST_CASE("forgery: the library sends an unproven address three times what came from it, and two hellos, at most") {
  const auto hello = greeting_packet({.command = probe::command::hello, .incarnation = 1});
  for (std::size_t kind = 0; kind < 8; ++kind) {
    INFO("kind ", kind);
    open_bed t;
    const region memory = t.b->register_memory(message{8192}, access::all | access::idempotent);
    const wire::rudi stateless{.type = wire::pds_type::rudi_request, .next_hdr = wire::next_header::request_standard};
    const std::array packets{opening_noop(),
                             hello,
                             first_of_message(syn_header(1), 0, 0),
                             first_of_message(syn_header(1), 8, 100'000),
                             rendezvous_head(syn_header(1), 10'000'000),
                             read_request(syn_header(1), memory.descriptor(), 8192),
                             read_request(stateless, memory.descriptor(), 8192),
                             read_request(stateless, {}, 8192)};
    t.forge(t.nobody(), packets.at(kind));
    t.wait(t.b.recv({.ignore = any_tag, .timeout = 1s}));
    t.net.run_for(2min);
    CHECK(!t.answers.empty());
    CHECK(t.bytes_answered() <= 3 * packets.at(kind).size() + 2 * hello_size);
    CHECK(t.net.quiet());
  }
}

TEST_CASE("forgery: what the application answers to an unproven address adds a dozen hellos at most") {
  for (const std::uint32_t size : {0U, 8000U}) {
    for (const std::size_t answer : {std::size_t{size}, mib}) {
      open_bed t;
      t.b.keep_receiving([&](message& request) { t.b.send(request.source().address(), message{answer}); });
      const bytes request = first_of_message(syn_header(1), size, size);
      t.forge(t.nobody(), request);
      t.net.run_for(2min);
      CHECK(t.b.stats().peer_timeouts == 1);
      CHECK(t.bytes_answered() <= 3 * request.size() + 12 * hello_size);
      t.b.destroy();
    }
  }
}

TEST_CASE_FIXTURE(open_bed,
                  "forgery: a true peer's long answer to its first message waits a round trip, and none is lost") {
  b.keep_receiving([this](message& /*request*/) { b.send(a, patterned_message(20 * kib)); });
  a.send(b, message{});
  CHECK(time([&] { CHECK(is_patterned(get(a.recv()), 20 * kib)); }) < 50us);
  CHECK(b.stats().retransmissions == 0);

  node c{net, "192.0.2.3"};
  get(c.send_datagram(b, message{}));
  get(b.recv_datagram());
  get(b.send_datagram(c, patterned_message(5000)));
  CHECK(is_patterned(get(c.recv_datagram()), 5000));
  b.destroy();
}

TEST_CASE_FIXTURE(open_bed, "forgery: greetings in a peer's name, with all that anyone can learn, disturb nothing") {
  get(a.connect(b.name(), {.stream = "true"}));
  const probe::greeting of_a = ask(nobody(), a);
  const probe::greeting of_b = ask(nobody(), b);
  const operation<message> waiting = b.recv({.from = b.handle(a)});
  for (const std::uint64_t incarnation : {of_a.incarnation, of_a.incarnation ^ 2, std::uint64_t{1}}) {
    for (const auto command : {probe::command::goodbye, probe::command::hello, probe::command::reply}) {
      forge(a, greeting_packet({.command = command,
                                .answers = probe::command::hello,
                                .incarnation = incarnation,
                                .proof = of_b.cookie}));
      let_it_land();
    }
  }
  CHECK(!waiting.done());
  CHECK(b.state(a).status == peer_status::connected);
  CHECK(b->details(b.handle(a)).stream == "true");
  CHECK(b.stats().peer_restarts == 0);
  get(a.send(b, message{}));
  get(waiting);
}

TEST_CASE_FIXTURE(open_bed, "forgery: a hello that outruns the true reply does not fail a first send") {
  const operation<> first = b.send(a, patterned_message(100 * kib));
  net.run_for(1us);
  forge(a, greeting_packet({.command = probe::command::hello, .incarnation = 1}));
  get(first);
  CHECK(b.stats().peer_restarts == 0);
}

TEST_CASE_FIXTURE(open_bed, "forgery: even with a PDC's identifiers, it takes a PSN in use to reset or close it") {
  std::vector<sim::datagram> seen;
  net.filter = record(is_ack, seen);
  transfer(b, a);
  const auto outward = std::get<wire::ack>(decoded(seen.back()).pds);
  transfer(a, b);
  const auto inward = std::get<wire::ack>(decoded(seen.back()).pds);
  net.filter = drop_all(is_message);
  const operation<> pending = b.send(a, message{});
  let_it_land();
  const std::size_t contexts = b.stats().contexts;

  for (std::uint32_t step = 1; step < 256; ++step) {
    wire::nack reset;
    reset.nack_code = wire::nack_code::invalid_dpdcid;
    reset.nack_psn = outward.cack_psn + (std::int64_t{step} << 24);
    reset.dpdcid = outward.dpdcid;
    forge(a, packet_of(0, reset));

    wire::control close;
    close.ctl_type = wire::control_type::close_command;
    close.psn = inward.cack_psn + (std::int64_t{step} << 24);
    close.spdcid = inward.dpdcid;
    close.to.dpdcid = inward.spdcid;
    forge(a, packet_of(0, close));
  }
  forge(a, first_of_message(syn_header(static_cast<std::uint16_t>(inward.dpdcid)), 0, 0));
  let_it_land();
  CHECK(b.stats().contexts == contexts);
  net.filter = nullptr;
  get(pending);
  transfer(a, b);
}

}  // namespace uet::test
