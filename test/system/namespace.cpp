// Cases that need a network of their own, to change its MTU or to have no route.
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

#include "support/skip.hpp"
#include "system/loopback.hpp"

namespace uet::test {
namespace {

/// Moves the process, for good, to a network of its own that has only loopback.
struct private_network {
  private_network() {
    static const int refusal = unshare(CLONE_NEWUSER | CLONE_NEWNET) == 0 ? 0 : errno;
    if (refusal != 0) skip("cannot make a network namespace: " + std::system_category().message(refusal));
    ifreq up{};
    up.ifr_flags = IFF_UP;
    configure(SIOCSIFFLAGS, up);
    set_mtu(65536);
  }
  static void set_mtu(int size) {
    ifreq request{};
    request.ifr_mtu = size;
    configure(SIOCSIFMTU, request);
  }
  static void configure(unsigned long command, ifreq request) {
    std::memcpy(request.ifr_name, "lo", 3);
    const link::descriptor control{socket(AF_INET, SOCK_DGRAM, 0)};
    if (ioctl(control.get(), command, &request) != 0) skip("cannot configure loopback in a network namespace");
  }
};

struct namespace_rig : private_network, loopback {};

TEST_CASE_FIXTURE(namespace_rig, "namespace: packets are sized to the route's MTU" * doctest::skip()) {
  for (const std::string local : {"127.0.0.1:0", "[::1]:0"}) {
    if (local.starts_with('[') && !has_ipv6()) continue;
    for (int mtu = 2100; mtu <= 2200; ++mtu) {  // Around the least that holds 2,048 bytes of data.
      INFO(local, " with an MTU of ", mtu);
      set_mtu(mtu);
      endpoint client = open(local, {.eager_limit = 10'000, .crc = true});
      endpoint server = open(local, {.crc = true});
      transfer(client, server, 9000);
      transfer(client, server, 30'000);
      CHECK(client.stats().send_errors + server.stats().send_errors == 0);
      const std::uint32_t payload = client.stats(client.peer_at(server.local_address())).payload_mtu;
      const int headers = (local.starts_with('[') ? 40 : 20) + 8 + 60;
      CHECK(static_cast<int>(payload) == (mtu - headers) / 64 * 64);
    }
  }
}

TEST_CASE_FIXTURE(namespace_rig,
                  "namespace: an MTU that shrinks during a transfer is followed down" * doctest::skip()) {
  for (const polling mode : {polling::never, polling::always}) {
    set_mtu(65536);
    endpoint client = open("127.0.0.1:0", {.polling = mode});
    endpoint server = open("127.0.0.1:0", {.polling = mode});
    const peer to_server = client.peer_at(server.local_address());
    const bytes data = patterned(24 << 20);
    const outcome<> sent;
    client.send(to_server, data, sent);
    run_until([&] { return client.stats().packets_sent > 2500; });
    set_mtu(1500);
    REQUIRE(wait(sent) == std::error_code{});
    CHECK(same(next_message(server).bytes(), data));
    CHECK(client.stats(to_server).payload_mtu == 1024);
    CHECK(client.stats().gso_fallbacks == 0);
  }
}

TEST_CASE_FIXTURE(namespace_rig, "namespace: an address with no route fails, saying so" * doctest::skip()) {
  endpoint client = open(":0", {.peer_timeout = 200ms});
  const outcome<> sent;
  client.send(client.peer_at("192.0.2.1"), message{"lost"}, sent);
  CHECK(wait(sent) == errc::peer_unreachable);
  CHECK(mentions(sent.error().message(), "Network is unreachable"));
}

TEST_CASE_FIXTURE(namespace_rig, "namespace: a name that does not resolve is quoted in the error" * doctest::skip()) {
  CHECK(thrown_by([&] { open("nobody.invalid:0"); }).code() == errc::name_not_found);
  const outcome<peer> connected;
  const outcome<peer> abandoned;
  {
    endpoint client = open();
    client.connect("nobody.invalid", connected);
    CHECK(wait(connected) == errc::name_not_found);
    CHECK(mentions(connected.error().message(), "\"nobody.invalid\""));
    client.connect("nobody.invalid", abandoned);
  }
  run_out();
  CHECK(abandoned.error() == errc::cancelled);
}

// In a user namespace even root is held to the limit.
TEST_CASE_FIXTURE(namespace_rig,
                  "namespace: 200 endpoints open in a row under 64 KiB of locked memory" * doctest::skip()) {
  rlimit usual{};
  REQUIRE(getrlimit(RLIMIT_MEMLOCK, &usual) == 0);
  const rlimit low{std::min<rlim_t>(64 << 10, usual.rlim_max), usual.rlim_max};
  endpoint server = open();
  REQUIRE(setrlimit(RLIMIT_MEMLOCK, &low) == 0);
  for (int i = 0; i < 200; ++i) {
    endpoint client{io, "127.0.0.1:0"};
    transfer(client, server, 10);
    CHECK((client.link().backend == "uring" || !client.link().note.empty()));
  }
  REQUIRE(setrlimit(RLIMIT_MEMLOCK, &usual) == 0);
}

}  // namespace
}  // namespace uet::test
