// Echoes each message to its sender.
#include <asio/signal_set.hpp>
#include <csignal>
#include <iostream>
#include <uet/uet.hpp>

using namespace std::chrono_literals;

namespace {

asio::awaitable<void> echo(uet::endpoint& ep) {
  for (;;) {
    uet::message request = co_await ep.recv({.ignore = uet::any_tag});
    const uet::message_info from = request.info();
    // The send owns the bytes and nobody waits for it, so a slow client stalls no other.
    ep.send(from.source, std::move(request), {.tag = from.tag, .immediate = from.immediate}, asio::detached);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2 || argv[1][0] == '-') {
    std::cerr << "usage: echo_server ADDR:PORT\n";
    return 2;
  }
  asio::io_context io;
  uet::endpoint ep(io, argv[1]);
  asio::signal_set stop(io, SIGINT, SIGTERM);
  stop.async_wait([&ep](std::error_code, int) { ep.close({.timeout = 1s}, asio::detached); });
  std::cout << "listening on " << ep.local_address().to_string() << '\n' << std::flush;

  asio::co_spawn(io, echo(ep), asio::detached);  // Ends when `recv` reports that the endpoint has closed.
  io.run();
} catch (const std::exception& error) {
  std::cerr << "echo_server: " << error.what() << '\n';
  return 1;
}
