#include <asio/strand.hpp>

#include "system/loopback.hpp"

namespace uet::test {
namespace {

/// Leaves one operation of each kind waiting on a peer that never answers. Each handler holds a share of `witness`.
int start_one_of_each(endpoint& waiting, const address& silent, const std::shared_ptr<int>& witness) {
  const auto count = [witness](std::error_code error, auto&&... /*results*/) {
    CHECK(error == errc::cancelled);
    ++*witness;
  };
  static std::array<char, 8> buffer;
  const peer nobody = waiting.peer_at(silent);
  waiting.send(nobody, message{"small"}, count);
  waiting.send(nobody, message{std::size_t{2} << 20}, {.timeout = 1h}, count);
  waiting.recv(count);
  waiting.recv(buffer, {.from = nobody}, count);
  waiting.recv_datagram(count);
  waiting.connect(silent.to_string(), count);
  waiting.state_change(nobody, waiting.state(nobody), count);
  waiting.peer_event(count);
  return 8;
}

TEST_CASE_FIXTURE(loopback, "lifetime: destroying an endpoint cancels each operation once, later, and run returns") {
  const plain_socket silent;
  for (const bool ran : {false, true}) {
    const auto completions = std::make_shared<int>();
    std::optional<endpoint> doomed = open("127.0.0.1:0", {.peer_timeout = {}});
    const int started = start_one_of_each(*doomed, silent.local(), completions);
    if (ran) run_for(5ms);
    doomed.reset();
    CHECK(*completions == 0);
    run_out();
    CHECK(*completions == started);
    CHECK(completions.use_count() == 1);
  }
}

TEST_CASE("lifetime: destroying the context destroys handlers uncalled, whether or not the endpoint went first") {
  const plain_socket silent;
  for (int variant = 0; variant < 8; ++variant) {
    CAPTURE(variant);
    const bool ran = (variant & 1) != 0;
    const bool endpoint_first = (variant & 2) != 0;
    const bool on_strand = (variant & 4) != 0;
    const auto completions = std::make_shared<int>();
    std::optional<loopback> rig{std::in_place};
    asio::any_io_executor executor = rig->io.get_executor();
    if (on_strand) executor = asio::make_strand(executor);
    std::optional<endpoint> doomed{std::in_place, std::exchange(executor, {}), "127.0.0.1:0",
                                   endpoint_options{.backend = backend_under_test(), .peer_timeout = {}}};
    const std::uint16_t port = doomed->local_address().port;
    start_one_of_each(*doomed, silent.local(), completions);
    if (ran) rig->run_for(5ms);
    if (endpoint_first) doomed.reset();
    rig.reset();
    CHECK(sockets_on(port) == 0);
    CHECK(completions.use_count() == 1);

    if (doomed) start_one_of_each(*doomed, silent.local(), completions);
    CHECK(completions.use_count() == 1);
    CHECK(*completions == 0);
  }
}

TEST_CASE("lifetime: endpoints that only their own and each other's handlers keep alive go with the context") {
  std::weak_ptr<endpoint> watched;
  {
    loopback rig;
    const auto first = std::make_shared<endpoint>(rig.open());
    const auto second = std::make_shared<endpoint>(rig.open());
    rig.transfer(*first, *second, 10);
    first->recv([first, second](std::error_code, message) {});
    second->recv([first](std::error_code, message) {});
    watched = first;
  }
  CHECK(watched.expired());
}

asio::awaitable<void> serve_for_ever(std::shared_ptr<int> turns) {
  endpoint local{co_await asio::this_coro::executor, "127.0.0.1:0", {.backend = backend_under_test()}};
  local.send(local.peer_at(local.local_address()), message{"first"}, asio::detached);
  for (;; ++*turns) co_await local.recv();
}

TEST_CASE("lifetime: an endpoint inside a suspended coroutine goes with the context") {
  const auto turns = std::make_shared<int>();
  {
    loopback rig;
    asio::co_spawn(rig.io, serve_for_ever(turns), asio::detached);
    rig.run_until([&] { return *turns == 1; });
  }
  CHECK(turns.use_count() == 1);
}

TEST_CASE_FIXTURE(loopback, "lifetime: a handler may destroy its own endpoint, and bind the port again at once") {
  for (const polling mode : {polling::never, polling::always}) {
    endpoint client = open();
    std::optional<endpoint> server = open("127.0.0.1:0", {.polling = mode});
    const address where = server->local_address();
    const outcome<> large;
    const outcome<message> unmatched;
    client.send(client.peer_at(where), patterned(16 << 20), {.tag = 1}, large);
    run_until([&] { return server->stats().packets_received > 100; });
    server->recv({.tag = 2}, unmatched);
    server->recv({.timeout = 0s}, [&](std::error_code, message) {
      server.reset();
      server = open(where.to_string());
    });
    CHECK(wait(unmatched) == errc::cancelled);
    wait(large);
    transfer(client, *server, 100);
  }
  run_out();
}

TEST_CASE_FIXTURE(endpoint_pair, "lifetime: after close the port is free, new work is refused, and run returns") {
  const outcome<> sent;
  client.send(to_server, message{"held"}, sent);
  client.close(outcome<>{});
  REQUIRE_FALSE(wait(sent));
  const outcome<> closed;
  server.close([&](std::error_code error) {
    const plain_socket successor{server.local_address().to_string()};
    closed(error);
  });
  run_out();
  CHECK(closed.succeeded());
  CHECK(server.stats().messages_received == 1);
  CHECK(next_message(server).text() == "held");

  const outcome<message> received;
  const outcome<> refused;
  const outcome<peer> connected;
  const outcome<> closed_again;
  server.recv(received);
  client.send(to_server, message{"late"}, refused);
  client.connect(to_server.to_string(), connected);
  client.close(closed_again);
  run_out();
  for (const std::error_code each : {received.error(), refused.error(), connected.error()}) CHECK(each == errc::closed);
  CHECK(closed_again.succeeded());
}

TEST_CASE_FIXTURE(endpoint_pair, "lifetime: operations and peers follow an endpoint that is moved") {
  const outcome<message> received;
  const outcome<message> replaced;
  server.recv(received);
  endpoint moved = open();
  moved.recv(replaced);
  moved = std::move(server);
  CHECK(wait(replaced) == errc::cancelled);

  endpoint sender{std::move(client)};
  sender.send(to_server, message{"hello"}, outcome<>{});
  CHECK_FALSE(wait(received));
  const outcome<> foreign;
  moved.send(to_server, message{"not my handle"}, foreign);
  CHECK(wait(foreign) == errc::invalid_peer);
}

TEST_CASE("lifetime: a message outlives its endpoint and its context") {
  message kept;
  {
    endpoint_pair rig;
    rig.client.send(rig.to_server, message{"kept"}, asio::detached);
    kept = rig.next_message(rig.server);
  }
  CHECK(kept.text() == "kept");
}

TEST_CASE_FIXTURE(endpoint_pair, "lifetime: a handler's exception leaves through run, and the endpoint carries on") {
  const outcome<> sent;
  const outcome<message> second;
  server.recv([](std::error_code, message) { throw std::runtime_error{"from a handler"}; });
  server.recv(second);
  client.send(to_server, message{"one"}, sent);
  client.send(to_server, message{"two"}, outcome<>{});
  CHECK_THROWS_WITH(run_for(patience), "from a handler");
  CHECK_FALSE(wait(sent));
  CHECK_FALSE(wait(second));
  CHECK(second->text() == "two");
  transfer(client, server, 100'000);
}

}  // namespace
}  // namespace uet::test
