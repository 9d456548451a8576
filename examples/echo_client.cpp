// Sends each text to an echo server, and prints the replies.
#include <iostream>
#include <span>
#include <uet/uet.hpp>

using namespace std::chrono_literals;

namespace {

asio::awaitable<void> ask(uet::endpoint& ep, const char* where, std::span<char*> texts) {
  const uet::peer server = co_await ep.connect(where, {.timeout = 5s});
  for (const std::string_view text : texts) {
    co_await ep.send(server, text, {.timeout = 5s});
    const uet::message reply = co_await ep.recv({.from = server, .timeout = 5s});
    std::cout << reply.text() << '\n';
  }
  co_await ep.close();
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 3) {
    std::cerr << "usage: echo_client ADDR:PORT TEXT...\n";
    return 2;
  }
  asio::io_context io;
  uet::endpoint ep(io);  // Any free port, for IPv4 and IPv6.
  asio::co_spawn(io, ask(ep, argv[1], {argv + 2, argv + argc}), [](const std::exception_ptr& error) {
    if (error) std::rethrow_exception(error);
  });
  io.run();
} catch (const std::exception& error) {
  std::cerr << "echo_client: " << error.what() << '\n';
  return 1;
}
