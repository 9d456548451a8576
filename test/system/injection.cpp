// The faults that users can switch on for their own tests.
#include "support/use_future.hpp"
#include "system/loopback.hpp"

namespace uet::test {
namespace {

/// The numbers of 200 datagrams, in the order in which they arrive.
std::vector<std::uint64_t> datagrams_through(const faults& chosen) {
  endpoint_pair rig;
  rig.client.inject_faults(chosen);
  for (std::uint64_t number = 0; number <= 200; ++number) {
    if (number == 200) rig.client.inject_faults({});
    const outcome<> sent;
    rig.client.send_datagram(rig.to_server, message{}, {.immediate = number}, sent);
    rig.wait(sent);
  }
  rig.client.send_datagram(rig.to_server, message{"end"}, asio::detached);
  std::vector<std::uint64_t> arrived;
  for (;;) {
    const outcome<message> next;
    rig.server.recv_datagram(next);
    REQUIRE_FALSE(rig.wait(next));
    if (!next->empty()) break;
    if (next->immediate() != 200) arrived.push_back(next->immediate().value());
  }
  CHECK((rig.client.stats().send_errors != 0) == (chosen.send_error != 0));
  return arrived;
}

TEST_CASE("injection: each kind of fault does what it says, and the seed repeats it") {
  const std::vector<std::uint64_t> all = datagrams_through({});
  CHECK(all.size() == 200);
  for (const faults& losing : {faults{.drop = 0.5}, faults{.send_error = 0.5}}) {
    const std::vector<std::uint64_t> some = datagrams_through(losing);
    CHECK((some.size() > 60 && some.size() < 140));
    CHECK(some == datagrams_through(losing));
  }
  CHECK(datagrams_through({.drop = 0.5, .seed = 2}) != datagrams_through({.drop = 0.5}));
  CHECK(datagrams_through({.duplicate = 1}).size() == 400);
  const std::vector<std::uint64_t> shuffled = datagrams_through({.reorder = 0.5});
  CHECK(shuffled != all);
  CHECK(std::ranges::is_permutation(shuffled, all));
}

TEST_CASE_FIXTURE(endpoint_pair, "injection: a packet that is held back stalls no message") {
  for (endpoint* const each : {&client, &server}) each->inject_faults({.reorder = 1});
  for (int i = 0; i < 3; ++i) transfer(client, server, 8);
  CHECK(client.stats().injected_faults >= 3);
}

TEST_CASE_FIXTURE(endpoint_pair, "injection: a probability must be one") {
  for (const double bad : {-0.1, 1.1, std::numeric_limits<double>::quiet_NaN()}) {
    CHECK(thrown_by([&] { client.inject_faults({.reorder = bad}); }).code() == errc::invalid_option);
  }
}

asio::awaitable<void> use_every_operation(endpoint& client, endpoint& server, peer to, remote_region target) {
  channel out = co_await client.open_channel(to, 1);
  channel in = co_await server.accept_channel(1);
  for (std::uint64_t round = 0; round < 20; ++round) {
    const bytes content = patterned(round * 10'000, round);
    const message answer = co_await client.call(to, 1, content);
    CHECK(same(answer.bytes(), content));
    co_await out.send(content);
    const message streamed = co_await in.recv();
    CHECK(same(streamed.bytes(), content));
    bytes found(content.size());
    co_await client.write(to, target, 8, content);
    co_await client.read(to, target, 8, found);
    CHECK(same(found, content));
    const std::uint64_t old = co_await client.fetch_add(to, target, 0, std::uint64_t{1});
    CHECK(old == round);
  }
}

TEST_CASE_FIXTURE(endpoint_pair, "injection: every operation survives all the faults at once") {
  for (endpoint* const each : {&client, &server}) {
    each->inject_faults({.drop = 0.05, .duplicate = 0.05, .reorder = 0.05, .send_error = 0.05});
  }
  const region memory = server.register_memory(message{200'000}, access::all);
  server.serve(1, [](message request) { return request; });
  std::future<void> done =
      asio::co_spawn(io, use_every_operation(client, server, to_server, memory.descriptor()), asio::use_future);
  run_until([&done] { return done.wait_for(0s) == std::future_status::ready; });
  done.get();
  CHECK(server.stats().calls_served == 20);
  CHECK(client.stats().injected_faults > 0);
  CHECK(client.stats().retransmissions > 0);
  CHECK(server.stats().duplicates > 0);
}

}  // namespace
}  // namespace uet::test
