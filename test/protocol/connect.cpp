#include "peer/greeting.hpp"
#include "protocol/bed.hpp"
#include "protocol/packets.hpp"

namespace uet::test {
namespace {

/// Makes every greeting look, to its receiver, as if it came from a later release.
sim::fate speak_later_versions(sim::datagram& packet) {
  if (std::optional<probe::greeting> hello = probe::greeting::parse(decoded(packet))) {
    hello->oldest_version = 7;
    hello->newest_version = 9;
    overwrite(packet, wire::uud::size() + wire::ses_request{}.size(), *hello);
  }
  return {};
}

}  // namespace

TEST_CASE_FIXTURE(bed, "connect: a healthy path takes a few round trips, and is measured") {
  peer server;
  CHECK(time([&] { server = get(a.connect(b.name())); }) <= 6 * net.faults.delay);
  CHECK(server == a.handle(b));
  CHECK(a.state(b).status == peer_status::connected);
  CHECK(a.stats(b).round_trip >= 2 * net.faults.delay);
  CHECK(a.stats(b).payload_mtu == 8192);
  CHECK(wait(b.recv({.ignore = any_tag, .timeout = 1ms})) == errc::timed_out);
  CHECK(b.state(a).status == peer_status::connected);
  settle();
}

TEST_CASE_FIXTURE(bed, "connect: the server sees the stream name and version") {
  get(a.connect(b.name(), {.stream = "camera 1"}));
  const peer_notice notice = get(b.peer_event());
  CHECK(b->details(notice.peer).stream == "camera 1");
  CHECK(b->details(notice.peer).version == 1);
  CHECK(wait(a.connect(b.name(), {.stream = std::string(max_stream_name + 1, 'x')})) == errc::invalid_option);
}

TEST_CASE_FIXTURE(bed, "connect: it waits for a late server until its own timeout, even past peer_timeout") {
  b.crash();
  const operation<peer> connecting = a.connect(b.name(), {.timeout = 1min});
  net.run_for(45s);
  b.start();
  get(connecting, 101ms);
  transfer(a, b);
  settle();
}

TEST_CASE_FIXTURE(bed, "connect: with no server it fails in bounded time, naming the address") {
  b.crash();
  check_names(wait(a.connect(b.name(), {.timeout = 1s}), 1s), errc::timed_out, {b.name()});
  check_names(wait(a.connect(b.name()), 11s), errc::peer_unreachable, {b.name()});
  settle();
  CHECK(a.stats().peers == 0);
}

TEST_CASE_FIXTURE(bed, "connect: one that starts late in another's wait still gets all of peer_timeout") {
  b.crash();
  a.send(b, message{});
  net.run_for(9500ms);
  const operation<peer> connecting = a.connect(b.name());
  net.run_for(5s);
  b.start();
  get(connecting);
}

TEST_CASE_FIXTURE(bed, "connect: each address of a name is tried") {
  const ip_address dead = address::parse("192.0.2.9").ip;
  net.names["server"] = {address::parse("[2001:db8::1]").ip, dead, b->local_address().ip};
  CHECK(get(a.connect("server"), 100ms) == a.handle(b));
  net.names["nobody"] = {dead, address::parse("192.0.2.10").ip};
  CHECK(wait(a.connect("nobody"), 12s) == errc::peer_unreachable);
  settle();
}

TEST_CASE_FIXTURE(bed, "connect: an unknown or mistyped name fails at once") {
  check_names(wait(a.connect("nowhere:1"), 2ms), errc::name_not_found, {"nowhere"});
  check_names(wait(a.connect("192.0.2.2:99999"), 0s), errc::invalid_address, {"99999"});
}

TEST_CASE_FIXTURE(bed, "connect: several at once, from both sides, all succeed") {
  const std::vector connecting{a.connect(b.name()), a.connect(b.name()), b.connect(a.name())};
  for (const operation<peer>& each : connecting) get(each, 100us);
  get(a.connect(b.name()), 100us);
  settle();
}

TEST_CASE_FIXTURE(bed, "connect: a server that restarts in the middle is still reached") {
  for (duration delay{}; delay < 30us; delay += 2us) {
    INFO("after ", delay);
    a.restart();
    const operation<peer> connecting = a.connect(b.name());
    net.run_for(delay);
    b.restart();
    get(connecting, 1s);
    settle();
  }
}

TEST_CASE("connect: a mismatch fails at once, naming both sides' settings") {
  for (const bool connecting : {true, false}) {
    INFO("connecting: ", connecting);
    const auto attempt = [connecting](const endpoint_options& client, const endpoint_options& server) {
      bed t;
      t.a.options = client;
      t.b.options = server;
      t.a.restart();
      t.b.restart();
      const auto once = [&] {
        return connecting ? t.wait(t.a.connect(t.b.name()), 5ms) : t.wait(t.a.send(t.b, message{"hi"}), 5ms);
      };
      const std::error_code error = once();
      CHECK(once() == error.default_error_condition());
      CHECK(!may_have_arrived(error));
      t.settle();
      return error;
    };
    check_names(attempt({.job = 17}, {.job = 42}), errc::job_mismatch, {"job 17", "job 42"});
    check_names(attempt({.crc = true}, {}), errc::protection_mismatch, {"CRC", "none"});
    check_names(attempt({}, {.crc = true}), errc::protection_mismatch, {"CRC", "none"});
    check_names(attempt({.pid_on_fep = 3}, {.pid_on_fep = 4}), errc::job_mismatch, {"pid_on_fep 3", "pid_on_fep 4"});
  }
}

TEST_CASE_FIXTURE(bed, "connect: a version mismatch names both ranges, and is forgotten once it is mended") {
  net.filter = speak_later_versions;
  check_names(wait(a.connect(b.name()), 1ms), errc::version_mismatch, {"1 to 1", "7 to 9"});
  CHECK(b.stats().peers == 0);
  net.filter = nullptr;
  connect();
  transfer(a, b);
}

TEST_CASE_FIXTURE(bed, "connect: two peers that connect to each other are both ready to send") {
  const operation<peer> back = b.connect(a.name());
  connect();
  get(back);
  net.run_for(1ms);
  CHECK(time([&] { get(a.send(b, message{"hi"})); }) < 3 * net.faults.delay);
}

TEST_CASE_FIXTURE(bed, "connect: after a send, its probes still share one PDC") {
  transfer(a, b);
  const operation<peer> connecting = a.connect(b.name());
  run_until([&] { return connecting.done() || a.stats().contexts > 2; });
  CHECK(a.stats().contexts == 2);
}

TEST_CASE("connect: the probe's PDC closes as soon as another is in use") {
  for (const duration pause : {0ms, 1ms}) {
    bed t;
    t.get(t.a.connect(t.b.name()));
    t.net.run_for(pause);
    const std::uint64_t hellos = t.a.stats().hellos_sent;
    t.transfer(t.a, t.b);
    t.net.run_for(1ms);
    CHECK(t.b.stats().contexts == 1);
    CHECK(t.a.stats().hellos_sent == hellos);
  }
}

}  // namespace uet::test
