// Whole endpoints on fake hardware and real loopback sockets.
#include <asio/steady_timer.hpp>
#include <deque>

#include "runtime/driver.hpp"
#include "runtime/system_host.hpp"
#include "support/scratch_file.hpp"
#include "verbs/fake_hardware.hpp"
#include "verbs/workload.hpp"

namespace uet::test {
namespace {

struct fake_cluster {
  endpoint open(const fake_card& card, endpoint_options options, std::string_view local = "127.0.0.1:0") {
    options.verbs_device = card.name;
    const asio::any_io_executor executor = io.get_executor();
    auto host = runtime::make_system_host(executor, local, options, {.verbs_calls = &hardware.calls()});
    return endpoint{runtime::driver::open(executor, std::move(host), options)};
  }
  address add_server(const fake_card& card, const endpoint_options& options = {}) {
    start_serving(servers.emplace_back(open(card, options)));
    return servers.back().local_address();
  }
  client connect(const endpoint_options& ours = {}, const endpoint_options& theirs = {}) {
    client made{io, open(near, ours)};
    made.connect(add_server(far, theirs));
    return made;
  }
  void set_port(fake_card& card, bool active) {
    card.port_active = active;
    hardware.raise(card, active ? IBV_EVENT_PORT_ACTIVE : IBV_EVENT_PORT_ERR);
  }
  std::string refusal() {
    return refusal_of_verbs([this](backend kind) { return open(near, {.backend = kind}); });
  }

  fake_hardware hardware;
  fake_card& near = hardware.add_card();
  fake_card& far = hardware.add_card();
  asio::io_context io;
  std::deque<endpoint> servers;
};

// With no side ports to probe, UDP carries nothing but hellos.
constexpr endpoint_options demanded{.backend = backend::verbs, .source_ports = 1};
// Both ends run on one thread, so a pause of the machine cannot pass for silence. Paths are retried ten times as often.
constexpr endpoint_options brisk{.peer_timeout = 1s};
constexpr endpoint_options brisk_demanded{.backend = backend::verbs, .peer_timeout = 500ms};

TEST_CASE_FIXTURE(fake_cluster, "endpoints: every kind of work goes over verbs, in packets that fit both ports") {
  endpoint_options options = demanded;
  std::uint32_t payload = 4096 - 56;
  SUBCASE("alike") {}
  SUBCASE("with a CRC, and polling") {
    options.crc = true;
    options.polling = polling::always;
    payload -= 8;
  }
  SUBCASE("unequal ports") {
    far.mtu = IBV_MTU_1024;
    payload = 1024 - 56;
  }
  SUBCASE("little locked memory") { near.lockable_bytes = far.lockable_bytes = 1 << 20; }
  client user = connect(options, options);
  CHECK(user.own().link().verbs == "fake0 port 1, GID 1 (RoCEv2 192.0.2.1), MTU 4096");
  CHECK(user.path().payload_mtu == payload);
  CHECK(user.path().path_reason == "the verbs path is proven");
  user.work_over_verbs_alone();
}

TEST_CASE_FIXTURE(fake_cluster, "endpoints: queues four deep carry 10,000 messages") {
  for (fake_card* const card : {&near, &far}) {
    card->queue_depth = 4;
    card->inline_space = 0;
  }
  client user = connect(demanded, demanded);
  for (std::uint64_t tag = 0; tag < 10'000; tag += 2) {
    const std::array<outcome<message>, 2> echoes;
    for (std::size_t i = 0; i < echoes.size(); ++i) {
      user.own().send(user.server(), message{"x"}, {.tag = tag + i}, outcome<>{});
      user.own().recv({.tag = tag + i}, echoes.at(i));
    }
    for (const auto& each : echoes) REQUIRE(!user.wait(each));
  }
  CHECK(user.own().stats().verbs_packets_sent >= 10'000);

  // The probes that a loss sets off must leave room for the resend.
  near.cut = true;
  const outcome<> resent;
  const std::uint64_t timeouts = user.own().stats().timeouts;
  user.own().send(user.server(), message{"x"}, resent);
  run_until(io, [&] { return user.own().stats().timeouts > timeouts + 1; });
  near.cut = false;
  CHECK(!user.wait(resent));
}

TEST_CASE_FIXTURE(fake_cluster, "endpoints: work that starts with no connect moves to verbs on the way") {
  client user{io, open(near, brisk)};
  user.aim_at(add_server(far, brisk));
  SUBCASE("messages") {
    user.messages([] {});
  }
  SUBCASE("channels") {
    user.channels([] {});
  }
  user.await_verbs();
}

TEST_CASE_FIXTURE(fake_cluster, "failover: a silent cut of either direction loses nothing, and verbs returns") {
  client user = connect(brisk, brisk);
  for (bool outward = true; const client::work kind : client::every_kind) {
    fake_card& card = std::exchange(outward, !outward) ? near : far;
    user.fail_over(kind, [&] { card.cut = true; }, [&] { card.cut = false; });
  }
  CHECK(user.own().stats().verbs_rebuilds == 0);
}

TEST_CASE_FIXTURE(fake_cluster,
                  "failover: so it is with a key, and so is a restart" * doctest::skip(!UET_WITH_OPENSSL)) {
  const fresh_key key;
  const endpoint_options keyed{.peer_timeout = 1s, .key_file = key.name()};
  client user = connect(keyed, keyed);
  user.fail_over(&client::messages, [&] { near.cut = true; }, [&] { near.cut = false; });

  servers.back().inject_faults({.drop = 1});
  servers.clear();
  start_serving(servers.emplace_back(open(far, keyed, user.server().to_string())));
  const outcome<> sent;
  user.own().send(user.server(), message{"for its earlier life"}, sent);
  CHECK(user.wait(sent) == errc::peer_restarted);
  user.await_verbs();
}

TEST_CASE_FIXTURE(fake_cluster, "failover: a handle that comes too late for connect is used once it is there") {
  far.resolution_stalls = true;
  client user = connect(brisk);
  CHECK(!user.path().on_verbs);
  far.resolution_stalls = false;
  far.resolution_stalls.notify_all();
  user.await_verbs();
}

TEST_CASE_FIXTURE(fake_cluster, "failover: a port flaps, and its GID comes back at another index") {
  client user = connect(brisk, brisk);
  for (fake_card* const card : {&near, &far}) {
    const auto heal = [&] {
      run_until(io, [&] {
        user.ask_server();
        return mentions(user.path().path_reason, card == &near ? "fake0 port 1 is down" : "peer's verbs port is down");
      });
      card->gids = {card->gids[0], std::nullopt, std::nullopt, card->gids[1]};
      set_port(*card, true);
    };
    user.fail_over(&client::messages, [&] { set_port(*card, false); }, heal);
  }
  CHECK(user.own().stats().verbs_rebuilds == 1);
  CHECK(user.ask_server().stats.verbs_rebuilds == 1);
}

TEST_CASE_FIXTURE(fake_cluster, "failover: events that change nothing of ours disturb nothing") {
  client user = connect(demanded, demanded);
  near.gids.emplace_back(address::parse("198.51.100.1").ip);
  hardware.raise(near, IBV_EVENT_GID_CHANGE);
  hardware.raise(near, IBV_EVENT_PORT_ERR, 2);
  user.work_over_verbs_alone();
}

TEST_CASE_FIXTURE(fake_cluster, "failover: a queue pair that fails is replaced, even when verbs is demanded") {
  client user = connect(demanded, demanded);
  user.messages([this] { near.fails_send = true; });
  user.channels([this] { hardware.raise(far, IBV_EVENT_QP_FATAL); });
  CHECK(user.own().stats().verbs_rebuilds == 1);
  CHECK(user.ask_server().stats.verbs_rebuilds == 1);
}

TEST_CASE_FIXTURE(fake_cluster, "failover: a device that is removed is let go, and opened again when it is back") {
  client user = connect(brisk, brisk);
  const auto remove = [this] {
    near.present = false;
    hardware.raise(near, IBV_EVENT_DEVICE_FATAL);
  };
  std::string log;
  user.own().set_log([&log](const log_entry& entry) { log.append(entry.text) += '\n'; });
  user.fail_over(&client::calls, remove, [this] {
    CHECK(hardware.times_open(near) == 0);
    near.present = true;
  });
  CHECK_MESSAGE(mentions(log, "is reached over UDP: fake0 "), log);
  CHECK(mentions(log, "is reached over verbs"));
  user.own().set_log(nullptr);
}

TEST_CASE_FIXTURE(fake_cluster, "failover: datagrams alone find the cut and the cure") {
  client user = connect();
  user.await_verbs();
  for (const bool cut : {true, false}) {
    near.cut = cut;
    run_until(io, [&] {
      user.own().send_datagram(user.server(), message{"x"}, outcome<>{});
      io.run_for(20ms);
      return user.path().on_verbs != cut;
    });
  }
  CHECK(user.own().stats().verbs_fallbacks >= 1);
}

TEST_CASE_FIXTURE(fake_cluster, "failover: a path that never works is reported, or is an error if demanded") {
  far.cut = true;
  client user = connect(brisk, brisk);
  CHECK(mentions(user.path().path_reason, "the verbs path carries no packets"));
  user.calls([] {});

  client strict{io, open(near, brisk_demanded)};
  const std::error_code error = strict.try_connect(user.server().address());
  CHECK(error == errc::peer_unreachable);
  CHECK(mentions(error.message(), "the verbs path carries no packets"));
}

TEST_CASE_FIXTURE(fake_cluster,
                  "failover: if demanded, work fails on a dead path, and new work succeeds once it heals") {
  client user = connect(brisk_demanded, brisk_demanded);
  set_port(near, false);
  const outcome<> sent;
  user.own().send(user.server(), message{"lost"}, sent);
  CHECK(user.wait(sent) == errc::peer_unreachable);
  CHECK(mentions(sent.error().message(), "fake0 port 1 is down"));
  set_port(near, true);
  user.messages([] {});
}

TEST_CASE_FIXTURE(fake_cluster, "failover: a caller does not wait for ever on a server that demands a dead path") {
  client user = connect(brisk, brisk_demanded);
  constexpr handler_id slow = 100;
  std::optional<asio::steady_timer> delay;
  servers.back().serve(
      slow, [&](const message& /*request*/) { return delay.emplace(io, 1h).async_wait(asio::use_awaitable); });
  const outcome<message> answer;
  user.own().call(user.server(), slow, message{}, answer);
  run_until(io, [&] { return delay && user.path().in_flight == 0; });
  far.cut = true;
  delay->cancel();
  CHECK(user.wait(answer) == errc::peer_unreachable);
  CHECK(mentions(answer.error().message(), "the verbs path stopped carrying packets"));
}

TEST_CASE_FIXTURE(fake_cluster, "failover: a dead peer is not blamed on the path, and its next life is reached") {
  client user = connect(brisk_demanded, demanded);
  const address where = user.server().address();
  servers.back().inject_faults({.drop = 1});
  servers.clear();
  const outcome<> sent;
  user.own().send(user.server(), message{"lost"}, sent);
  CHECK(user.wait(sent) == errc::peer_unreachable);
  CHECK(mentions(sent.error().message(), "no answer"));

  bool has_verbs = true;
  SUBCASE("with verbs") {}
  SUBCASE("without") { has_verbs = false; }
  start_serving(servers.emplace_back(open(far, {has_verbs ? backend::verbs : backend::socket}, where.to_string())));
  user.calls([] {});
  CHECK(user.path().on_verbs == has_verbs);
  CHECK(user.path().payload_mtu == (has_verbs ? 4040 : 8192));
}

TEST_CASE_FIXTURE(fake_cluster, "endpoints: one that is destroyed on receiving a message still acknowledges it") {
  std::optional<endpoint> receiver{open(far, demanded)};
  client user{io, open(near, demanded)};
  user.connect(receiver->local_address());
  receiver->recv([&receiver](std::error_code /*error*/, const message& /*last*/) { receiver.reset(); });
  const outcome<> sent;
  user.own().send(user.server(), message{"last"}, sent);
  CHECK(user.wait(sent) == std::error_code{});
}

TEST_CASE_FIXTURE(fake_cluster, "handles: one that stalls and then fails hurts only its own peer") {
  fake_card& stuck = hardware.add_card();
  stuck.resolution_stalls = stuck.resolution_fails = true;
  client user = connect({.backend = backend::verbs, .peer_timeout = 1s}, demanded);
  const outcome<peer> other;
  user.own().connect(add_server(stuck).to_string(), other);
  run_until(io, [&stuck] { return stuck.resolutions != 0; });
  user.ask_server();
  CHECK(stuck.resolutions == 1);
  CHECK(user.own().stats(user.own().peer_at(servers.back().local_address())).path_reason ==
        "GID 192.0.2.3 is being resolved");

  stuck.resolution_stalls = false;
  stuck.resolution_stalls.notify_all();
  CHECK(user.wait(other) == errc::peer_unreachable);
  CHECK(mentions(other.error().message(), "ibv_create_ah cannot reach GID 192.0.2.3"));
  user.calls([] {});
}

TEST_CASE_FIXTURE(fake_cluster, "handles: peers on one port share one") {
  client user = connect(demanded, demanded);
  const int before = far.resolutions;
  for (int i = 0; i < 3; ++i) user.connect(add_server(far, demanded));
  CHECK(far.resolutions == before);
}

TEST_CASE_FIXTURE(fake_cluster, "opening: what is wrong is named with its remedy, in an error or a reported fallback") {
  near.lockable_bytes = 64 << 10;
  CHECK(mentions(refusal(), "ibv_reg_mr: Cannot allocate memory; the locked-memory limit is"));
  near.gids.pop_back();
  CHECK(mentions(refusal(), "fake0 has no routable RoCEv2 GID; give its network interface an IP address"));
  near.gids.clear();
  near.port_active = false;
  CHECK(mentions(refusal(), "fake0 port 1 is down; check its cable"));
  near.open_error = far.open_error = EACCES;
  CHECK(mentions(refusal(), "ibv_open_device: Permission denied; check the permissions"));
  near.transport_type = far.transport_type = IBV_TRANSPORT_IWARP;
  CHECK(mentions(refusal(), "no RDMA device here is InfiniBand or RoCE"));
  near.present = far.present = false;
  CHECK(mentions(refusal(), "no RDMA device; load its driver"));
}

}  // namespace
}  // namespace uet::test
