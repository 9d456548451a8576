// The round trips that a user gets from Asio's coroutines over TCP.
#include <string>
#include <utility>

// After <utility>, which Asio 1.22 needs but does not include.
#include <asio.hpp>

#include "resources.hpp"
#include "timing.hpp"

namespace {

using asio::ip::tcp;

asio::awaitable<void> echo_one_client(tcp::socket socket, std::size_t size) {
  socket.set_option(tcp::no_delay(true));
  std::vector<std::byte> message(size);
  for (;;) {
    co_await asio::async_read(socket, asio::buffer(message), asio::use_awaitable);
    co_await asio::async_write(socket, asio::buffer(message), asio::use_awaitable);
  }
}

asio::awaitable<void> accept_clients(asio::io_context& io, tcp::endpoint local, std::size_t size) {
  tcp::acceptor acceptor(io, local);
  for (;;)
    asio::co_spawn(io, echo_one_client(co_await acceptor.async_accept(asio::use_awaitable), size), asio::detached);
}

asio::awaitable<void> keep_pinging(tcp::socket& socket, std::size_t size, std::chrono::microseconds pause,
                                   timed_run& run) {
  std::vector<std::byte> message(size);
  asio::steady_timer timer{socket.get_executor()};
  while (run.going()) {
    const auto began = timed_run::clock::now();
    co_await asio::async_write(socket, asio::buffer(message), asio::use_awaitable);
    co_await asio::async_read(socket, asio::buffer(message), asio::use_awaitable);
    run.count(size, began);
    if (pause.count() == 0) continue;
    timer.expires_after(pause);
    co_await timer.async_wait(asio::use_awaitable);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> args(argv + 1, argv + argc);
  if (args.size() != 7) {
    throw std::invalid_argument{"usage: asio_tcp_pingpong listen|connect IP PORT BYTES SECONDS CONNECTIONS PAUSE_US"};
  }
  const tcp::endpoint server(asio::ip::make_address(args[1]), static_cast<std::uint16_t>(std::stoul(args[2])));
  const std::size_t size = std::stoul(args[3]);
  allow_descriptors(std::stoul(args[5]) + 100);
  asio::io_context io(1);  // The hint lets Asio use its single-thread fast path.
  std::vector<tcp::socket> sockets;
  if (args[0] == "listen") asio::co_spawn(io, accept_clients(io, server, size), rethrow);
  while (args[0] == "connect" && sockets.size() < std::stoul(args[5])) {
    sockets.emplace_back(io).connect(server);
    sockets.back().set_option(tcp::no_delay(true));
  }
  timed_run run{std::stod(args[4])};
  for (tcp::socket& each : sockets) {
    asio::co_spawn(io, keep_pinging(each, size, std::chrono::microseconds{std::stol(args[6])}, run), rethrow);
  }
  io.run();
} catch (const std::exception& failure) {
  fmt::print(stderr, "asio_tcp_pingpong: {}\n", failure.what());
  return 1;
}
