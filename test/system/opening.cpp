#include "link/open.hpp"
#include "system/loopback.hpp"

namespace uet::test {
namespace {

TEST_CASE_FIXTURE(loopback, "opening: the back end that was asked for is the one in use") {
  const endpoint opened{io, "127.0.0.1:0", {.backend = backend_under_test()}};
  CHECK(opened.link().backend == to_string(backend_under_test()));
  CHECK(opened.link().note.empty());
  CHECK(opened.local_address().port != 0);
}

TEST_CASE("opening: without io_uring, automatic mode falls back and says why, and a demand for it fails") {
  const address local = address::parse("127.0.0.1:0");
  for (const int fault : {EPERM, ENOSYS, ENOMEM}) {
    const link::tuning refused{.ring_fault = [fault] { return fault; }};
    const std::string cause = UET_WITH_URING ? std::system_category().message(fault) : "no liburing";
    const link_info fallback = link::open_udp(local, {}, refused)->info();
    const link_info plain = link::open_udp(local, {.backend = backend::socket}, refused)->info();
    CHECK(fallback.backend == "socket");
    CHECK(mentions(fallback.note, cause));
    CHECK(fallback.gso == plain.gso);
    CHECK(fallback.gro == plain.gro);

    const auto demand = [&] { link::open_udp(local, {.backend = backend::uring}, refused); };
    CHECK(mentions(complaint_of(errc::backend_unavailable, demand), cause));
  }
}

TEST_CASE_FIXTURE(loopback, "opening: an address that cannot be bound is named, with the remedy") {
  const endpoint first = open();
  const std::string taken = first.local_address().to_string();
  const auto descriptors = entries_of("/proc/self/fd");

  const std::system_error in_use = thrown_by([&] { open(taken); });
  CHECK(in_use.code() == std::errc::address_in_use);
  CHECK(mentions(in_use.what(), "cannot bind " + taken + " (choose another port"));
  for (const char* const host : {"", "localhost"}) {
    const std::string overlapping = fmt::format("{}:{}", host, first.local_address().port);
    CHECK(thrown_by([&] { open(overlapping); }).code() == std::errc::address_in_use);
  }

  const std::system_error foreign = thrown_by([&] { open("203.0.113.77:0"); });
  CHECK(foreign.code() == std::errc::address_not_available);
  CHECK(mentions(foreign.what(), "an address of this host"));

  for (const char* const text : {"", "4793", "127.0.0.1:99999", "224.0.0.1:0", "255.255.255.255:0", "[fe80::1]:0"}) {
    CHECK_MESSAGE(thrown_by([&] { open(text); }).code() == errc::invalid_address, std::string{text});
  }
  CHECK(entries_of("/proc/self/fd") == descriptors);
}

TEST_CASE_FIXTURE(loopback, "opening: an option out of range is named") {
  const auto check = [this](const endpoint_options& options, std::string_view name) {
    CHECK(mentions(complaint_of(errc::invalid_option, [&] { endpoint{io, "127.0.0.1:0", options}; }), name));
  };
  check({.peer_timeout = 0s}, "peer_timeout");
  check({.idle_timeout = -1s}, "idle_timeout");
  check({.max_operations = 0}, "max_operations");
  check({.max_peers = 0}, "max_peers");
  check({.max_payload = 1500}, "max_payload");
  check({.max_payload = 16384}, "max_payload");
  check({.dscp = 64}, "dscp");
  check({.job = 1 << 24}, "job");
  check({.pid_on_fep = 4096}, "pid_on_fep");
  check({.resource_index = 4095}, "resource_index");
}

TEST_CASE_FIXTURE(loopback, "opening: the largest value of each limit means no limit") {
  constexpr std::size_t most = ~std::size_t{0};
  const endpoint_options unlimited{.peer_timeout = duration::max(),
                                   .idle_timeout = duration::max(),
                                   .peer_budget = most,
                                   .total_budget = most,
                                   .send_queue_limit = most,
                                   .max_operations = most,
                                   .max_peers = most,
                                   .eager_limit = most,
                                   .socket_buffer = most};
  endpoint client = open("127.0.0.1:0", unlimited);
  endpoint server = open("127.0.0.1:0", unlimited);
  const outcome<peer> connected;
  client.connect(server.local_address().to_string(), {.timeout = duration::max()}, connected);
  REQUIRE(wait(connected) == std::error_code{});
  const outcome<> sent;
  client.send(*connected, message{std::size_t{3} << 20}, {.timeout = duration::max()}, sent);
  CHECK(wait(sent) == std::error_code{});
  CHECK(next_message(server).size() == 3 << 20);
  run_for(20ms);
  CHECK(client.stats().contexts > 0);
}

TEST_CASE_FIXTURE(endpoint_pair, "opening: a mistyped peer throws from peer_at, and fails a connect") {
  const std::string port = fmt::format(":{}", server.local_address().port);
  for (const std::string& text :
       std::vector<std::string>{"", "127.0.0.1:0", "127.0.0.256" + port, "[::1]" + port, "udp://127.0.0.1" + port}) {
    INFO(text);
    CHECK(thrown_by([&] { client.peer_at(text); }).code() == errc::invalid_address);
    const outcome<peer> connected;
    client.connect(text, connected);
    CHECK_FALSE(connected.done());
    CHECK(wait(connected) == errc::invalid_address);
  }
  CHECK(client.stats().packets_sent == 0);
}

}  // namespace
}  // namespace uet::test
