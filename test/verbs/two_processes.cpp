// Two processes on libibverbs itself. The suite "device" needs any RDMA device. The suite "guest" changes the network,
// so it runs only in the machine that guest.sh boots.
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "link/udp_socket.hpp"
#include "support/scratch_file.hpp"
#include "verbs/workload.hpp"

namespace uet::test {
namespace {

bool in_guest() { return std::getenv("UET_GUEST") != nullptr; }

/// The guest has a device for each process. Elsewhere they share one.
std::string device_name(int side) {
  if (in_guest()) return fmt::format("rxe{}", side);
  asio::io_context io;
  const std::string description = endpoint{io, "127.0.0.1:0", {.backend = backend::verbs}}.link().verbs;
  return description.substr(0, description.find(' '));
}

endpoint open_on(asio::io_context& io, int side, endpoint_options options) {
  const std::string device = device_name(side);
  options.verbs_device = device;
  options.peer_timeout = 60s;
  return endpoint{io, "127.0.0.1:0", options};
}

/// Runs a shell command, and gives what it printed.
std::string shell(const std::string& command) {
  FILE* const output = popen((command + " 2>&1").c_str(), "r");  // NOLINT(cert-env33-c)
  std::string text;
  for (int next = 0; (next = std::fgetc(output)) != EOF;) text += static_cast<char>(next);
  CHECK_MESSAGE(pclose(output) == 0, command, ": ", text);
  return text;
}

class server_process {
 public:
  explicit server_process(const endpoint_options& options) {
    std::array<int, 2> ends{};
    REQUIRE(pipe(ends.data()) == 0);
    const link::descriptor reading{ends[0]};
    id_ = fork();
    REQUIRE(id_ >= 0);
    if (const link::descriptor writing{ends[1]}; id_ == 0) serve(options, writing.get());
    REQUIRE(::read(reading.get(), &where_, sizeof where_) == sizeof where_);
  }
  server_process(const server_process&) = delete;
  server_process& operator=(const server_process&) = delete;
  ~server_process() {
    kill(id_, SIGTERM);
    int status = 0;
    waitpid(id_, &status, 0);
    CHECK_MESSAGE(WTERMSIG(status) == SIGTERM, "the server ended by itself");
  }

  const address& where() const { return where_; }

 private:
  [[noreturn]] static void serve(const endpoint_options& options, int report) noexcept {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    static_cast<void>(std::signal(SIGTERM, SIG_DFL));
    asio::io_context io;
    endpoint server = open_on(io, 1, options);
    start_serving(server);
    const address where = server.local_address();
    if (::write(report, &where, sizeof where) == sizeof where) io.run();
    _exit(1);
  }

  pid_t id_ = 0;
  address where_;
};

struct two_processes {
  explicit two_processes(const endpoint_options& ours = {}, const endpoint_options& theirs = {})
      : server(theirs), user(io, open_on(io, 0, ours)) {
    user.connect(server.where());
  }

  server_process server;
  asio::io_context io;
  client user;
};

// With no side ports to probe, UDP carries nothing but hellos.
constexpr endpoint_options verbs_only{.backend = backend::verbs, .source_ports = 1};

TEST_SUITE("device" * doctest::skip()) {
  TEST_CASE("device: messages, calls, channels and remote memory go over verbs") {
    two_processes{verbs_only, verbs_only}.user.work_over_verbs_alone();
  }

  TEST_CASE("device: so they do with a CRC, and through injected loss, duplication and reordering") {
    constexpr endpoint_options checked{.backend = backend::verbs, .crc = true};
    two_processes pair{checked, checked};
    pair.user.own().inject_faults({.drop = 0.02, .duplicate = 0.02, .reorder = 0.02});
    for (const client::work kind : client::every_kind) (pair.user.*kind)([] {});
    CHECK(pair.user.own().stats().retransmissions != 0);
    CHECK(pair.user.own().stats().verbs_packets_sent > 1000);
  }

#if UET_WITH_OPENSSL
  TEST_CASE("device: so they do with a key") {
    const fresh_key key;
    const endpoint_options keyed{.backend = backend::verbs, .key_file = key.name()};
    two_processes pair{keyed, keyed};
    for (const client::work kind : client::every_kind) (pair.user.*kind)([] {});
    for (const endpoint_stats& side : {pair.user.own().stats(), pair.user.ask_server().stats}) {
      CHECK(side.verbs_packets_received > 1000);
      CHECK(side.packets_sent - side.verbs_packets_sent < side.verbs_packets_sent / 4);
      CHECK(side.dropped_unauthenticated <= side.packets_received - side.verbs_packets_received);  // Late handshakes.
    }
  }
#endif

  TEST_CASE("device: a verbs endpoint and a UDP-only one talk, whichever connects") {
    for (const bool ours_has_verbs : {true, false}) {
      constexpr endpoint_options udp_only{.backend = backend::socket};
      two_processes pair{ours_has_verbs ? verbs_only : udp_only, ours_has_verbs ? udp_only : verbs_only};
      pair.user.messages([] {});
      CHECK(pair.user.path().path_reason ==
            (ours_has_verbs ? "the peer does not use verbs" : "another back end was asked for"));
      CHECK(pair.user.own().stats().verbs_packets_sent + pair.user.ask_server().stats.verbs_packets_sent == 0);
    }
  }

  TEST_CASE("device: a transfer survives a child that is forked and one that is spawned") {
    two_processes pair{verbs_only, verbs_only};
    pair.user.remote_memory([] {
      const pid_t child = fork();
      if (child == 0) _exit(0);
      CHECK(!mentions(shell("ls -l /proc/self/fd"), "infiniband"));
      waitpid(child, nullptr, 0);
    });
    CHECK(pair.user.own().stats().verbs_rebuilds == 0);
  }

  TEST_CASE("device: an idle endpoint sleeps, and a packet over verbs wakes it") {
    constexpr endpoint_options sleepy{.backend = backend::verbs, .polling = polling::never};
    two_processes pair{sleepy, sleepy};
    const std::uint64_t before = pair.user.ask_server().stats.turns;
    pair.io.run_for(500ms);
    const endpoint_stats after = pair.user.ask_server().stats;
    CHECK(after.turns - before < 100);
    const std::uint64_t hellos = pair.user.own().stats().hellos_sent;
    for (int i = 0; i < 200; ++i) pair.user.ask_server();
    CHECK_MESSAGE(pair.user.own().stats().hellos_sent - hellos < 200, "the server woke only for UDP");
  }
}

/// The guest's `wire0` and `wire1` are the two ends of one cable, under `rxe0` and `rxe1`.
struct guest {
  guest() { REQUIRE_MESSAGE(in_guest(), "this case changes the network; run it with `./dev test verbs guest`"); }

  /// The end drops all that arrives, and no event tells of it.
  static void deafen(int end, bool deaf) {
    std::ofstream{fmt::format("/proc/sys/net/ipv4/conf/wire{}/accept_local", end)} << (deaf ? 0 : 1);
  }
  static std::uint64_t packets_sent_by(int side) {
    std::uint64_t count = 0;
    std::ifstream{fmt::format("/sys/class/net/wire{}/statistics/tx_packets", side)} >> count;
    return count;
  }
  static std::string refusal() {
    asio::io_context io;
    return refusal_of_verbs([&io](backend kind) { return open_on(io, 0, {.backend = kind}); });
  }
  /// The kernel changes GIDs and ports in the background.
  static void await_device() {
    asio::io_context io;
    for (int tries = 0; tries < 600; ++tries, std::this_thread::sleep_for(100ms)) {
      if (open_on(io, 0, {}).link().has_verbs && open_on(io, 1, {}).link().has_verbs) return;
    }
    FAIL("the devices did not come back");
  }
};

TEST_SUITE("guest" * doctest::skip()) {
  TEST_CASE_FIXTURE(guest, "guest: the local address chooses the device, and the cable carries what we count") {
    asio::io_context io;
    CHECK(mentions(endpoint{io, "192.0.2.1:0"}.link().verbs, "rxe0 port 1, GID 1 (RoCEv2 192.0.2.1), MTU 4096"));
    CHECK(mentions(endpoint{io, "192.0.2.2:0"}.link().verbs, "rxe1 port 1, GID 1 (RoCEv2 192.0.2.2), MTU 4096"));

    const std::uint64_t before = packets_sent_by(0);
    two_processes pair;
    pair.user.await_verbs();
    pair.user.calls([] {});
    const std::uint64_t counted = pair.user.own().stats().verbs_packets_sent;
    pair.io.run_for(50ms);
    CHECK(counted > 100);
    CHECK(packets_sent_by(0) - before >= counted);
  }

  TEST_CASE_FIXTURE(guest, "guest: a silent cut in mid-transfer loses nothing, and verbs returns") {
    two_processes pair;
    for (int end = 0; const client::work kind : client::every_kind) {
      end = 1 - end;
      pair.user.fail_over(kind, [end] { deafen(end, true); }, [end] { deafen(end, false); });
    }
  }

  TEST_CASE_FIXTURE(guest, "guest: so it is when the link goes down, and comes back with its GID at another index") {
    two_processes pair;
    pair.user.fail_over(
        &client::messages, [] { shell("ip link set wire0 down"); },
        [] {
          shell(
              "ip address flush dev wire0 && ip address add 198.51.100.1/24 dev wire0 &&"
              "ip address add 192.0.2.1/24 dev wire0 && ip link set wire0 up");
        });
    CHECK(pair.user.own().stats().verbs_rebuilds != 0);
    CHECK(mentions(endpoint{pair.io, "192.0.2.1:0"}.link().verbs, "GID 2"));
    shell("ip address delete 198.51.100.1/24 dev wire0");
    await_device();
  }

  TEST_CASE_FIXTURE(guest, "guest: the uet command runs every benchmark over verbs, and says so") {
    CHECK(mentions(shell("./uet info"), "available; rxe"));
    const std::string output = shell(R"({ set -e
      ./uet perf --listen 127.0.0.1:4793 --backend verbs --verbs-device rxe1 & trap "kill $!" EXIT
      client="127.0.0.1:4793 --backend verbs --verbs-device rxe0"
      ./uet ping $client -c 1 -W 60
      for test in latency rate bandwidth stream call write read atomic; do
        ./uet perf $client --test $test --seconds 0.2 --verify --json | grep -c '"errors":0,.*"backend":"verbs"'
      done; })");
    CHECK_MESSAGE(mentions(output, "data goes over verbs: the verbs path is proven"), output);
    CHECK_MESSAGE(mentions(output, "\n1\n1\n1\n1\n1\n1\n1\n1\n"), output);
  }

  TEST_CASE_FIXTURE(guest, "guest: a low locked-memory limit is named, and a modest one is enough") {
    rlimit usual{};
    getrlimit(RLIMIT_MEMLOCK, &usual);
    const auto limit_to = [&usual](rlim_t size) {
      const rlimit lower{size, usual.rlim_max};
      REQUIRE(setrlimit(RLIMIT_MEMLOCK, &lower) == 0);
    };
    REQUIRE(seteuid(65534) == 0);  // Root has no limit.
    limit_to(64 << 10);
    CHECK(mentions(refusal(),
                   "ibv_reg_mr: Cannot allocate memory; the locked-memory limit is 64 KiB; raise `ulimit -l`"));
    limit_to(1 << 20);
    two_processes{verbs_only, verbs_only}.user.calls([] {});
    limit_to(usual.rlim_cur);
    REQUIRE(seteuid(0) == 0);
  }

  TEST_CASE_FIXTURE(guest, "guest: no GID, a port that is down and no device are named, with their remedies") {
    const auto await_refusal = [](const char* change, std::string_view expected) {
      shell(change);
      asio::io_context io;
      run_until(io, [&] { return mentions(open_on(io, 0, {}).link().verbs, expected); });
      CHECK(mentions(refusal(), expected));
    };
    await_refusal("ip -4 address flush dev wire0", "rxe0 has no routable RoCEv2 GID; give its network interface an IP");
    await_refusal("ip link set wire0 down", "rxe0 port 1 is down; check its cable");
    await_refusal("rdma link delete rxe0", R"(there is no device "rxe0")");
    await_refusal("rdma link delete rxe1", "no RDMA device; load its driver");
    CHECK(mentions(shell("./uet info"), "no RDMA device"));
    shell(
        "ip address add 192.0.2.1/24 dev wire0 && ip link set wire0 up &&"
        "rdma link add rxe0 type rxe netdev wire0 && rdma link add rxe1 type rxe netdev wire1");
    await_device();
  }
}

}  // namespace
}  // namespace uet::test
