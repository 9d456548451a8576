// The parts of the security sublayer, on their own.
#include <doctest/doctest.h>

#include <random>
#include <set>

#include "support/pattern.hpp"
#include "tss/keyring.hpp"

namespace uet::test {
namespace {

tss::secret secret_from(const std::string& digits) { return tss::parse_keys(digits).at(0); }

bytes sealed(const tss::secret& key, const bytes& plain) {
  bytes out(plain.size() + tss::cipher::tag_size);
  tss::cipher under{key};
  under.begin(0, {});
  under.finish(under.encrypt(plain, out.data()));
  return out;
}

/// The sublayer with nothing above it, and a queue for a network.
struct bare_side final : packet_sink {
  bare_side(const char* name, std::uint64_t seed, const tss::lifetimes& limits = {},
            const endpoint_options& options = {})
      : where(address::parse(name)), env(options, std::mt19937_64{seed}, {}) {
    layer = tss::make_security(env, out, where.port, {tss::secret{}}, [](const address&, std::error_code) {}, limits);
    out.seal_with(*layer);
  }

  void send(std::span<outgoing_batch> batches) override {
    bytes scratch;
    for (const outgoing_batch& batch : batches) {
      batch.for_each_packet(scratch, [this](auto packet) { sent.emplace_back(packet.begin(), packet.end()); });
    }
  }
  route find_route(const address& /*to*/) override { return {}; }

  void say(const address& to) { out.add_copy({to, where.ip}, patterned(10)); }
  std::vector<bytes> turn() {
    env.timers.fire_due(env.now(), 1024);
    out.flush();
    return std::exchange(sent, {});
  }
  void hear(const std::vector<bytes>& datagrams, const address& source) {
    for (const bytes& each : datagrams) {
      path from{source, where.ip};
      if (same(layer->open(wire::tss::parse(each).value_or(wire::tss{}), each, from), patterned(10))) ++heard;
    }
  }
  void converse_with(bare_side& other) {
    for (int round = 0; round < 2; ++round) {
      other.hear(turn(), where);
      hear(other.turn(), other.where);
    }
  }

  address where;
  task::environment env;
  wire::outbox out{*this, where.port, false, env.stats, {}};
  std::unique_ptr<tss::security> layer;
  std::vector<bytes> sent;
  std::size_t heard = 0;
};

}  // namespace

// From vectors.txt of github.com/flynn/noise, version 1.0.0.
TEST_CASE("handshake: it gives the published Noise_NNpsk0_25519_AESGCM_SHA256 test vector") {
  const tss::key_pair first{secret_from("202122232425262728292a2b2c2d2e2f303132333435363738393a3b3c3d3e3f")};
  const tss::key_pair second{secret_from("4142434445464748494a4b4c4d4e4f505152535455565758595a5b5c5d5e5f60")};
  tss::handshake initiator{from_hex("6e6f74736563726574"),
                           secret_from("2176657279736563726574766572797365637265747665727973656372657421")};
  tss::handshake responder = initiator;
  bytes payload(10);
  bytes message(payload.size() + tss::handshake::overhead);

  initiator.write_initiation(first, from_hex("746573745f6d73675f30"), message);
  CHECK(same(message, from_hex("358072d6365880d1aeea329adf9121383851ed21a28e3b75e965d0d2cd166254"
                               "d2f8054fcaf80f347006e0fc25590a31fd33c4626fe59283ea40")));
  REQUIRE(responder.read_initiation(message, payload));
  CHECK(same(payload, from_hex("746573745f6d73675f30")));

  const tss::traffic_keys theirs =
      responder.write_response(second, from_hex("746573745f6d73675f31"), message).value_or(tss::traffic_keys{});
  CHECK(same(message, from_hex("64b101b1d0be5a8704bd078f9895001fc03e8e9f9522f188dd128d9846d48466"
                               "e21a3177614fce09f014af55e853ed6b88b0e4628e071b23e905")));
  const tss::traffic_keys ours = initiator.read_response(first, message, payload).value_or(tss::traffic_keys{});

  CHECK(same(sealed(ours.sending, from_hex("79656c6c6f777375626d6172696e65")),
             from_hex("6a7b199c69a64cc2ea3c556cf17489fd2ae452d3f3c2a0871cebd327fc31c6")));
  CHECK(same(sealed(theirs.sending, from_hex("7375626d6172696e6579656c6c6f77")),
             from_hex("e58d43e0c69d8c15df523586b2c58ca40cb0472b5b3775f1cca807fee28a71")));
  CHECK(same(ours.sending.bytes, theirs.receiving.bytes));
  CHECK(same(ours.receiving.bytes, theirs.sending.bytes));
}

TEST_CASE("handshake: a public key of low order agrees on nothing") { CHECK(!tss::key_pair{tss::secret{}}.agree({})); }

TEST_CASE("handshake: the replay window takes each counter at most once, and any new one within its reach") {
  std::mt19937_64 random{1};
  tss::replay_window window;
  std::set<std::uint64_t> seen;
  std::uint64_t newest = 20'000;
  for (int step = 0; step < 30'000; ++step) {
    const std::uint64_t leap = step % 5000 == 0 ? 9000 : 40;
    const std::uint64_t counter = random() % 4 == 0 ? newest + random() % leap : newest - random() % 9000;
    const bool fresh = window.fresh(counter);
    if (seen.contains(counter) || counter + tss::replay_window::reach >= newest)
      REQUIRE(fresh != seen.contains(counter));
    if (!fresh) continue;
    window.record(counter);
    seen.insert(counter);
    newest = std::max(newest, counter);
  }
}

TEST_CASE("handshake: keys are renewed after so many packets, and never used past their limit") {
  const tss::lifetimes brief{.renew_after_packets = 10, .max_packets = 20};
  bare_side a{"192.0.2.1", 1, brief};
  bare_side b{"192.0.2.2", 2, brief};
  for (int i = 0; i < 100; ++i) {
    a.say(b.where);
    a.converse_with(b);
  }
  CHECK(b.heard == 100);
  CHECK(a.env.stats.handshakes >= 9);

  std::size_t unanswered = 0;
  for (int i = 0; i < 100; ++i) a.say(b.where);
  for (const bytes& each : a.turn()) unanswered += each.size() != tss::handshake_packet::size ? 1 : 0;
  CHECK(unanswered <= 20);
  CHECK(a.layer->holding());
}

TEST_CASE("limits: the oldest unconfirmed session makes way, and sessions in use are untouched") {
  bare_side server{"192.0.2.1", 1};
  bare_side established{"192.0.2.2", 2};
  established.say(server.where);
  established.converse_with(server);

  bare_side slow{"192.0.2.3", 3};
  slow.say(server.where);
  server.hear(slow.turn(), slow.where);
  slow.hear(server.turn(), server.where);

  bare_side crowd{"192.0.2.4", 4};
  for (std::uint16_t port = 1; port <= tss::keyring::max_unconfirmed; ++port) {
    crowd.say({.ip = server.where.ip, .port = port});
    server.hear(crowd.turn(), crowd.where);
  }
  slow.converse_with(server);
  CHECK(server.heard == 1);
  established.say(server.where);
  established.converse_with(server);
  CHECK(server.heard == 2);
}

TEST_CASE("limits: packets that wait for handshakes are bounded for each peer and for all") {
  task::timer_queue timers;
  std::size_t total = 0;
  std::list<task::held_packets> peers;
  const bytes packet(8192);
  for (int peer = 0; peer < 10; ++peer) {
    task::held_packets& held = peers.emplace_back(timers, total);
    for (int i = 0; i < 300; ++i) held.add({}, packet);
    if (peer == 0) CHECK(total <= task::held_packets::max_bytes_per_peer);
  }
  CHECK(total <= task::held_packets::max_bytes);
  CHECK(total > task::held_packets::max_bytes / 2);
  timers.set_time(time_point{task::held_packets::max_wait});
  timers.fire_due(timers.now(), 100);
  CHECK(total == 0);
}

}  // namespace uet::test
