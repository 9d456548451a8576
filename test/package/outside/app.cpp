// A user's first program. It includes nothing else, since one header and one target must be enough.
#include <uet/uet.hpp>

using namespace std::chrono_literals;

asio::awaitable<void> echo(uet::endpoint& ep) {
  for (;;) {
    uet::message request = co_await ep.recv();
    uet::peer client = request.source();
    ep.send(client, std::move(request), asio::detached);  // owns the bytes, so a slow client stalls nobody
  }
}

asio::awaitable<void> hello(uet::endpoint& ep) {
  uet::peer server = co_await ep.connect("localhost:4793");
  co_await ep.send(server, asio::buffer("hi", 2), {.timeout = 1s});
  uet::message reply = co_await ep.recv();
}

int main() {
  asio::io_context io;
  uet::endpoint ep(io, "127.0.0.1:4793");
  uet::endpoint client(io, "127.0.0.1:0");
  asio::co_spawn(io, echo(ep), asio::detached);
  asio::co_spawn(io, hello(client), [&](const std::exception_ptr& error) {
    if (error) std::rethrow_exception(error);
    client.close(asio::detached);
    ep.close(asio::detached);
  });
  io.run();
  return client.stats().messages_received == 1 ? 0 : 1;
}
