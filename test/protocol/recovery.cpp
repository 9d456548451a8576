#include "protocol/bed.hpp"
#include "protocol/packets.hpp"
#include "ses/addressing.hpp"

namespace uet::test {
namespace {

constexpr std::size_t full_packet = 8192;

/// Has its PDCs open and its round trip measured.
struct warm_bed : bed {
  explicit warm_bed(const sim::conditions& faults = {}) : bed({}, faults) {
    connect();
    for (int i = 0; i < 10; ++i) transfer(a, b, i % 2 == 0 ? 64 : 4 * full_packet);
    net.run_for(1ms);
  }
};

sim::datagram nack_for(const sim::datagram& refused, wire::nack_code code) {
  const auto request = std::get<wire::request>(decoded(refused).pds);
  sim::datagram answer{.from = refused.to, .to = refused.from};
  overwrite(
      answer, 0,
      wire::nack{.nack_code = code, .nack_psn = request.psn, .spdcid = request.to.dpdcid, .dpdcid = request.spdcid});
  return answer;
}

}  // namespace

TEST_CASE_FIXTURE(bed, "recovery: a first send needs no handshake") {
  CHECK(time([&] { get(a.send(b, message{"hi"})); }) < 3 * net.faults.delay);
  CHECK(get(b.recv()).text() == "hi");
  settle();
}

TEST_CASE_FIXTURE(bed, "recovery: any SYN packet opens the PDC") {
  net.filter = treat(is_message, {.extra_delay = 3us}, 0, 3);
  transfer(a, b, 4 * full_packet);
  CHECK(a.stats().nacks_received == 0);
  CHECK(b.stats().contexts == 1);
}

TEST_CASE("recovery: a clean network sees no retransmission") {
  warm_bed t;
  for (const std::size_t size : {std::size_t{0}, full_packet, full_packet + 1, mib, 8 * mib})
    t.transfer(t.a, t.b, size);
  CHECK(t.a.stats().rendezvous_sent == 1);
  CHECK(t.a.stats().retransmissions + t.b.stats().retransmissions == 0);
  t.settle();
}

TEST_CASE("recovery: only the missing packet is resent, also across the PSN wrap") {
  for (const bool near_wrap : {false, true}) {
    for (std::size_t missing = 0; missing < 39; ++missing) {
      INFO("packet ", missing);
      warm_bed t{{.start_near_wrap = near_wrap}};
      t.net.filter = treat(is_message, dropped, missing);
      t.transfer(t.a, t.b, 40 * full_packet);
      CHECK(t.a.stats().retransmissions == 1);
      CHECK(t.a.stats().timeouts == 0);
      CHECK(t.b.stats().duplicates == 0);
    }
  }
}

TEST_CASE_FIXTURE(warm_bed, "recovery: a probe repairs a lost tail in a few round trips") {
  net.filter = treat(is_message, dropped, 2, 4);
  CHECK(time([&] { transfer(a, b, 6 * full_packet); }) < 150us);
  CHECK(a.stats().timeouts == 1);
  CHECK(a.stats().retransmissions == 4);
}

TEST_CASE_FIXTURE(warm_bed, "recovery: a lost ACK draws a duplicate, which is not delivered") {
  net.filter = treat(is_ack, dropped);
  transfer(a, b);
  CHECK(b.stats().duplicates == 1);
  CHECK(wait(b.recv({.timeout = 1s})) == errc::timed_out);
}

TEST_CASE_FIXTURE(warm_bed, "recovery: resends back off up to a cap, and the first after an outage gets through") {
  std::vector<time_point> sent;
  net.filter = [&](sim::datagram& packet) {
    if (is_message(packet)) sent.push_back(net.now());
    return dropped;
  };
  const operation<> sending = a.send(b, message{"hi"});
  net.run_for(2s);
  REQUIRE(sent.size() > 20);
  CHECK(sent.size() < 40);
  for (std::size_t i = 2; i < sent.size(); ++i) {
    CHECK(sent[i] - sent[i - 1] == std::min<duration>(2 * (sent[i - 1] - sent[i - 2]), 100ms));
  }
  net.filter = nullptr;
  get(sending, 101ms);
}

TEST_CASE_FIXTURE(warm_bed, "recovery: a NACK draws a resend at once") {
  std::vector<sim::datagram> trimmed;
  net.filter = record(is_message, trimmed, dropped);
  const operation<> sending = a.send(b, message{"hi"});
  run_until([&] { return !trimmed.empty(); });
  net.filter = nullptr;
  net.inject(nack_for(trimmed.front(), wire::nack_code::trimmed));
  get(sending, 3 * net.faults.delay);
  CHECK(a.stats().nacks_received == 1);
  CHECK(a.stats().retransmissions == 1);
  CHECK(a.stats().timeouts == 0);
}

TEST_CASE_FIXTURE(warm_bed, "recovery: a caller is told when only the PDC of its reply is lost") {
  b->serve(1, [](message request) { return request; });
  std::vector<sim::datagram> replies;
  const auto is_reply = [](const sim::datagram& packet) {
    const wire::packet headers = decoded(packet);
    return headers.as_request() != nullptr && headers.as_request()->resource_index == ses::reply_index;
  };
  net.filter = record(is_reply, replies, dropped);
  const operation<message> calling;
  a->call(a.handle(b), 1, message{"hi"}, operation<message>{calling});
  run_until([&] { return !replies.empty(); });
  net.filter = nullptr;
  net.inject(nack_for(replies.front(), wire::nack_code::invalid_dpdcid));
  CHECK(wait(calling, 1s) == errc::handler_failed);
  CHECK(may_have_arrived(calling.error()));
}

TEST_CASE_FIXTURE(warm_bed, "recovery: a peer that has become slow is soon spared resends, and draws no port probes") {
  std::vector<sim::datagram> probes;
  net.filter = record([](const sim::datagram& packet) { return packet.from_side_port != 0; }, probes);
  net.faults.delay = 10ms;
  for (int i = 0; i < 2; ++i) transfer(a, b);
  const std::uint64_t resent = a.stats().retransmissions;
  for (int i = 0; i < 4; ++i) transfer(a, b);
  CHECK(a.stats().retransmissions == resent);
  CHECK(probes.empty());
}

TEST_CASE("recovery: a refusal whose ACK is lost is replayed, and later ACKs do not pass it off as a success") {
  bed t{{.peer_budget = 0}};
  t.connect();
  t.net.filter = treat(is_ack, dropped);
  const operation<message> wanted = t.b.recv({.tag = 2});
  const operation<> refused = t.a.send(t.b, message{"unwanted"}, {.tag = 1});
  t.get(t.a.send(t.b, message{"wanted"}, {.tag = 2}));
  t.run_until([&] { return t.a.stats().refusals_received != 0; });
  CHECK(t.b.stats().refusals_sent == 1);
  CHECK(t.b.stats().duplicates == 1);
  CHECK(!refused.done());
  CHECK(t.get(t.b.recv({.tag = 1})).text() == "unwanted");
  t.get(refused);
  t.settle();
}

TEST_CASE_FIXTURE(warm_bed, "recovery: ACKs echo congestion marks, which shrink the window if they persist") {
  const std::size_t window = a.stats(b).window;
  std::size_t echoes = 0;
  net.filter = [&](sim::datagram& packet) {
    packet.congestion_mark = is_message(packet);
    if (is_ack(packet) && std::get<wire::ack>(decoded(packet).pds).m) ++echoes;
    return sim::fate{};
  };
  transfer(a, b);
  CHECK(b.stats().ecn_marks == 1);
  CHECK(echoes == 1);
  CHECK(a.stats(b).window == window);
  transfer(a, b, mib);
  CHECK(a.stats(b).window < window);
}

TEST_CASE_FIXTURE(warm_bed, "recovery: a packet that was only late is known as such by its ACK") {
  net.filter = [&](sim::datagram& packet) { return sim::fate{.extra_delay = is_message(packet) ? 45us : 0us}; };
  transfer(a, b);
  CHECK(a.stats().retransmissions == 1);
  CHECK(a.stats().spurious_retransmissions == 1);
}

TEST_CASE("recovery: reordering is not taken for loss") {
  warm_bed t{{.reordering = 0.25}};
  for (int i = 0; i < 4; ++i) t.transfer(t.a, t.b, mib);
  const endpoint_stats before = t.a.stats();
  for (int i = 0; i < 16; ++i) t.transfer(t.a, t.b, mib);
  const endpoint_stats after = t.a.stats();
  CHECK(100 * (after.retransmissions - before.retransmissions) < after.packets_sent - before.packets_sent);
}

TEST_CASE("recovery: a long path is measured, and then sees no needless resend") {
  warm_bed t{{.delay = 20ms}};
  const std::uint64_t before = t.a.stats().retransmissions;
  for (int i = 0; i < 10; ++i) t.transfer(t.a, t.b, 100 * kib);
  CHECK(t.a.stats().retransmissions == before);
  CHECK(t.a.stats(t.b).round_trip >= 39ms);
  CHECK(t.a.stats(t.b).round_trip < 45ms);
}

TEST_CASE_FIXTURE(bed, "recovery: a SYN that comes after its PDC has closed delivers nothing") {
  std::vector<sim::datagram> first;
  net.filter = record(is_message, first);
  transfer(a, b);
  REQUIRE(std::get<wire::request>(decoded(first.front()).pds).to.syn);
  settle();
  net.inject(first.front());
  CHECK(wait(b.recv({.timeout = 1s})) == errc::timed_out);
  CHECK(b.stats().nacks_sent == 1);
  CHECK(b.stats().contexts == 0);
}

TEST_CASE("recovery: one message stays outstanding while message identifiers wrap") {
  constexpr std::uint64_t count = 70'000;
  bed t{{.peer_budget = mib}, {.loss = 0.01, .reordering = 0.05, .start_near_wrap = true}};
  const operation<> outstanding = t.a.send(t.b, patterned_message(2 * mib), {.tag = 1});
  std::vector<bool> seen(count);
  std::uint64_t distinct = 0;
  t.b.keep_receiving([&](message& each) {
    if (!seen.at(*each.immediate())) ++distinct;
    seen[*each.immediate()] = true;
  });
  for (std::uint64_t i = 0; i < count; ++i) t.a.send(t.b, message{}, {.immediate = i});
  t.run_until([&] { return distinct == count; });
  CHECK(!outstanding.done());
  CHECK(is_patterned(t.get(t.b.recv({.tag = 1})), 2 * mib));
  t.get(outstanding);
  CHECK(t.b.stats().messages_received == count + 1);
}

TEST_CASE("recovery: a rendezvous ends though the ACKs for its data are lost until the reader has gone idle") {
  bed t{{.eager_limit = 100}};
  t.connect();
  const operation<message> arrival = t.b.recv();
  const operation<> sending = t.a.send(t.b, patterned_message(1000));
  t.net.filter = [&](sim::datagram& packet) {
    return arrival.done() && sent_by(t.b)(packet) && is_ack(packet) ? dropped : sim::fate{};
  };
  t.net.run_for(4s);
  t.net.filter = nullptr;
  t.get(sending);
  CHECK(is_patterned(t.get(arrival), 1000));
  t.settle();
}

}  // namespace uet::test
