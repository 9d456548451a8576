#include <asio/steady_timer.hpp>
#include <thread>

#include "system/loopback.hpp"

namespace uet::test {
namespace {

TEST_CASE_FIXTURE(loopback, "idle: an endpoint that knows 1,000 peers takes no turns") {
  endpoint server = open("127.0.0.1:0", {.idle_timeout = 10ms});
  for (int i = 0; i < 1000; ++i) {
    endpoint client = open(fmt::format("127.1.{}.{}:0", i / 250, 1 + i % 250));
    transfer(server, transfer(client, server, 8), client, 8);
  }
  CHECK(server.stats().peers == 1000);
  server.recv(outcome<message>{});

  // Timers that the traffic left may still ring. After them there must be a whole second in which nothing runs.
  run_until([&] { return server.stats().contexts == 0 && io.run_one_for(1s) == 0; });
  CHECK(sockets_on(server.local_address().port) == 1);
  endpoint client = open();
  client.send(client.peer_at(server.local_address()), message{"wake up"}, outcome<>{});
  run_until([&] { return server.stats().messages_received == 1001; });
}

TEST_CASE_FIXTURE(loopback, "polling: dense traffic opens the express lane, and a second peer still gets through") {
  endpoint client = open("127.0.0.1:0", {.polling = polling::always});
  endpoint server = open(":0", {.polling = polling::always});
  endpoint other = open();
  for (int i = 0; i < 400; ++i) transfer(client, server, 64);
  CHECK(sockets_on(client.local_address().port) == 2);
  CHECK(sockets_on(server.local_address().port) == 2);
  transfer(server, transfer(other, server, 64), other, 64);
  transfer(client, server, 4 << 20);
  CHECK(server.stats().peers == 2);

  const outcome<> closed;
  server.close(closed);
  CHECK_FALSE(wait(closed));
  CHECK(sockets_on(server.local_address().port) == 0);
}

TEST_CASE_FIXTURE(endpoint_pair, "fairness: a bulk transfer leaves room for a timer and for another peer") {
  endpoint other = open();
  const bytes block = patterned(1 << 20);
  bytes target(block.size());
  const outcome<> bulk;
  server.recv(std::vector(1024, asio::buffer(target)), {.tag = 1}, outcome<message_info>{});
  client.send(to_server, std::vector(1024, asio::buffer(block)), {.tag = 1}, bulk);
  run_until([&] { return server.stats().packets_received > 200; });

  // Measured in the transfer's progress, which a busy machine slows along with everything else.
  for (int i = 0; i < 5; ++i) {
    const std::uint64_t before = server.stats().packets_received;
    asio::steady_timer timer{io, 1ms};
    const outcome<> rang;
    timer.async_wait(rang);
    wait(rang);
    transfer(other, server, 64);
    CHECK(server.stats().packets_received - before < 20'000);
  }
  CHECK_FALSE(bulk.done());
  client = open();  // Ends the transfer while its buffers are still here.
  server = open();
}

TEST_CASE_FIXTURE(endpoint_pair,
                  "fairness: an endless chain of ready operations shares the context, in constant stack") {
  int completions = 0;
  std::vector<const void*> frames;
  std::function<void(std::error_code, message)> again = [&](std::error_code, message) {
    if (++completions % 10'000 == 0) frames.push_back(__builtin_frame_address(0));
    if (completions < 200'000) client.recv({.timeout = 0s}, std::ref(again));
  };
  again({}, {});
  CHECK(completions == 1);
  const outcome<message> received;
  client.recv({.tag = 1}, received);
  server.send(server.peer_at(client.local_address()), message{"meanwhile"}, {.tag = 1}, outcome<>{});
  CHECK_FALSE(wait(received));
  CHECK(completions < 50'000);
  run_until([&] { return completions == 200'000; });
  const auto [lowest, highest] = std::ranges::minmax(frames);
  CHECK(static_cast<const char*>(highest) - static_cast<const char*>(lowest) < 65'536);
}

TEST_CASE_FIXTURE(endpoint_pair, "timeouts: one counts from its call, however long the context stood still before") {
  run_for(100ms);
  const outcome<message> later;
  server.recv({.timeout = 1h}, later);
  run_for(5ms);

  const outcome<message> sooner;
  const time_point started = std::chrono::steady_clock::now();
  server.recv({.timeout = 50ms}, sooner);
  CHECK(wait(sooner) == errc::timed_out);
  CHECK(std::chrono::steady_clock::now() - started >= 50ms);
  CHECK_FALSE(later.done());
}

TEST_CASE_FIXTURE(endpoint_pair, "timeouts: a message that came while a handler computed beats its deadline") {
  loopback elsewhere;
  endpoint other = elsewhere.open();
  const outcome<message> in_time;
  server.recv([&](std::error_code /*error*/, message /*bulky*/) {
    server.recv({.tag = 1, .timeout = 10ms}, in_time);
    other.send(other.peer_at(server.local_address()), message{"hi"}, {.tag = 1}, outcome<>{});
    elsewhere.run_until([&] { return other.stats().packets_sent != 0; });
    std::this_thread::sleep_for(20ms);
    server.recv({.tag = 2, .timeout = 1h}, outcome<message>{});  // This reads the clock.
  });
  client.send(to_server, message{std::size_t{48} << 10}, outcome<>{});
  CHECK_FALSE(wait(in_time));
}

TEST_CASE_FIXTURE(loopback, "timeouts: so does one that waits in the socket behind work that takes long") {
  loopback elsewhere;
  endpoint other = elsewhere.open("127.0.0.1:0", {.source_ports = 1});
  endpoint server = open("127.0.0.1:0", {}, {.receive_buffers = 2});
  const peer to_server = other.peer_at(server.local_address());
  const outcome<message> in_time;
  server.recv({.tag = 1, .timeout = 10ms}, in_time);
  for (int i = 0; i < 2; ++i) {
    server.recv_datagram([](std::error_code /*error*/, message /*bulky*/) { std::this_thread::sleep_for(1ms); });
    for (int packet = 0; packet < 7; ++packet) other.send_datagram(to_server, message{8192}, outcome<>{});
  }
  elsewhere.run_until([&] { return other.stats().packets_sent >= 14; });
  const std::uint64_t before = other.stats().packets_sent;
  other.send(to_server, message{"hi"}, {.tag = 1}, outcome<>{});
  elsewhere.run_until([&] { return other.stats().packets_sent > before; });
  std::this_thread::sleep_for(20ms);
  CHECK_FALSE(wait(in_time));
}

TEST_CASE_FIXTURE(loopback, "handlers: slow ones do not hold back the ACKs of a whole window") {
  endpoint client = open("127.0.0.1:0", {.source_ports = 1});
  endpoint server = open("127.0.0.1:0", {}, {.receive_buffers = 2});
  const peer to_server = client.peer_at(server.local_address());
  constexpr std::size_t size = 40 << 10;
  transfer(client, server, size);
  std::vector<std::uint64_t> batches_sent;
  for (int i = 0; i < 5; ++i) {
    server.recv([&](std::error_code /*error*/, message /*bulky*/) {
      batches_sent.push_back(server.stats().batches_sent);
      std::this_thread::sleep_for(1ms);
    });
    client.send(to_server, message{size}, outcome<>{});
  }
  run_until([&] { return batches_sent.size() == 5; });
  CHECK(batches_sent.back() > batches_sent.front());
}

TEST_CASE_FIXTURE(endpoint_pair, "handlers: one that throws loses none of the packets that were read with its own") {
  constexpr int count = 21;  // Three batches.
  transfer(client, server, 64);
  server.recv_datagram([](std::error_code /*error*/, message /*first*/) { throw std::runtime_error{"handler"}; });
  for (int i = 0; i < count; ++i) client.send_datagram(to_server, message{8192}, outcome<>{});
  CHECK_THROWS_WITH(io.run_for(30s), "handler");
  for (int i = 1; i < count; ++i) {
    const outcome<message> next;
    server.recv_datagram({.timeout = 5s}, next);
    REQUIRE_FALSE(wait(next));
  }
}

}  // namespace
}  // namespace uet::test
