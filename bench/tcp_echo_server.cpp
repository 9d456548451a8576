// The echo example on plain Asio TCP, with only the headers it needs. Only its compile time is measured.
#include <array>
#include <csignal>
#include <iostream>
#include <utility>

// After <utility>, which Asio 1.22 needs but does not include.
#include <asio/co_spawn.hpp>
#include <asio/detached.hpp>
#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/signal_set.hpp>
#include <asio/write.hpp>

namespace {

asio::awaitable<void> echo_stream(asio::ip::tcp::socket socket) {
  std::array<char, 4096> bytes{};
  for (;;) {
    const std::size_t size = co_await socket.async_read_some(asio::buffer(bytes), asio::use_awaitable);
    co_await asio::async_write(socket, asio::buffer(bytes, size), asio::use_awaitable);
  }
}

asio::awaitable<void> accept_streams(asio::ip::tcp::acceptor& acceptor) {
  for (;;) {
    asio::co_spawn(acceptor.get_executor(), echo_stream(co_await acceptor.async_accept(asio::use_awaitable)),
                   asio::detached);
  }
}

}  // namespace

int main() try {
  asio::io_context io;
  asio::ip::tcp::acceptor acceptor(io, {asio::ip::address_v4::loopback(), 0});
  asio::signal_set stop(io, SIGINT, SIGTERM);
  stop.async_wait([&io](std::error_code, int) { io.stop(); });
  std::cout << "listening on " << acceptor.local_endpoint() << '\n' << std::flush;
  asio::co_spawn(io, accept_streams(acceptor), asio::detached);
  io.run();
} catch (const std::exception& error) {
  std::cerr << "tcp_echo_server: " << error.what() << '\n';
  return 1;
}
