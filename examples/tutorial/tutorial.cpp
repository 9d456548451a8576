// The program of docs/tutorial.md. Both endpoints are in one process, so that it runs with no setup.
#include <asio/redirect_error.hpp>
#include <uet/format.hpp>
#include <uet/sim.hpp>
#include <uet/uet.hpp>

using namespace std::chrono_literals;

namespace {

asio::awaitable<void> messages(uet::endpoint& client, uet::peer to, uet::endpoint& server) {
  const std::string_view routine = "routine";
  co_await client.send(to, routine);
  co_await client.send(to, uet::message{"urgent"}, {.tag = 7, .timeout = 5s});

  const uet::message first = co_await server.recv({.tag = 7});
  const uet::message second = co_await server.recv();
  fmt::print("messages: {}, then {}\n", first.text(), second.text());
}

asio::awaitable<void> failures(uet::endpoint& client, uet::peer to) {
  std::error_code error;
  co_await client.recv({.from = to, .timeout = 10ms}, asio::redirect_error(asio::use_awaitable, error));
  if (error == uet::errc::timed_out) fmt::print("failures: nothing came\n");

  try {
    co_await client.call(to, 99, uet::message{}, {.timeout = 5s});
  } catch (const std::system_error& failure) {
    if (!uet::may_have_arrived(failure.code())) fmt::print("failures: the call did not run\n");
  }
}

asio::awaitable<void> calls(uet::endpoint& client, uet::peer to, uet::endpoint& server) {
  constexpr uet::handler_id greet = 1;
  server.serve(greet, [](const uet::message& name) { return fmt::format("hello, {}", name.text()); });

  const uet::message reply = co_await client.call(to, greet, uet::message{"world"}, {.timeout = 5s});
  fmt::print("calls: {}\n", reply.text());
}

asio::awaitable<void> channels(uet::endpoint& client, uet::peer to, uet::endpoint& server) {
  constexpr uet::channel_id numbers = 1;
  uet::channel out = co_await client.open_channel(to, numbers);
  for (int i = 1; i <= 1000; ++i) co_await out.send(std::to_string(i));
  const std::uint64_t acknowledged = co_await out.close();

  uet::channel in = co_await server.accept_channel(numbers);
  std::error_code error;
  std::string last;
  while (!error) {
    const uet::message next = co_await in.recv(asio::redirect_error(asio::use_awaitable, error));
    if (!error) last = next.text();
  }
  if (error != uet::errc::end_of_channel) throw std::system_error{error};
  fmt::print("channels: {} acknowledged, the last is {}\n", acknowledged, last);
}

asio::awaitable<void> remote_memory(uet::endpoint& client, uet::peer to, uet::endpoint& server) {
  std::array<std::uint64_t, 4> counters{};
  const uet::region region = server.register_memory(counters, uet::access::all);
  const uet::message descriptor = region.descriptor().encode();  // Between processes, send this.

  const auto remote = uet::remote_region::decode(descriptor.bytes());
  const std::array<std::uint64_t, 2> values{10, 20};
  co_await client.write(to, remote, 0, values);
  const std::uint64_t before = co_await client.fetch_add(to, remote, 8, std::uint64_t{5});
  fmt::print("remote memory: it was {}, and is {}\n", before, counters[1]);
}

asio::awaitable<void> tour(uet::endpoint& client, uet::endpoint& server) {
  const uet::peer to = co_await client.connect(server.local_address().to_string(), {.timeout = 5s});
  co_await messages(client, to, server);
  co_await failures(client, to);
  co_await calls(client, to, server);
  co_await channels(client, to, server);
  co_await remote_memory(client, to, server);
  co_await client.close();
  co_await server.close();
}

void on_loopback() {
  asio::io_context io;
  uet::endpoint server(io, "127.0.0.1:0");
  uet::endpoint client(io, "127.0.0.1:0");
  client.set_log([](const uet::log_entry& entry) { fmt::print(stderr, "{}\n", entry); });

  asio::co_spawn(io, tour(client, server), [](const std::exception_ptr& error) {
    if (error) std::rethrow_exception(error);
  });
  io.run();
  fmt::print(stderr, "{}\n", client.stats());
}

void on_a_bad_network() {
  uet::sim::network net{/*seed=*/1, {.loss = 0.2, .duplication = 0.1, .reordering = 0.1}};
  uet::endpoint server = net.open("10.0.0.1:4793");
  uet::endpoint client = net.open("10.0.0.2:4793");
  net.run(tour(client, server));
  fmt::print(stderr, "{} packets were sent again\n", client.stats().retransmissions);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 2 || (argc == 2 && std::string_view{argv[1]} != "--simulate")) {
    fmt::print(stderr, "usage: tutorial [--simulate]\n");
    return 2;
  }
  argc == 2 ? on_a_bad_network() : on_loopback();
} catch (const std::exception& error) {
  fmt::print(stderr, "tutorial: {}\n", error.what());
  return 1;
}
