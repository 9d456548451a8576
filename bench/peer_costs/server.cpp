// Echoes on two endpoints, reports what it is using, and restarts when asked.
#include <fmt/format.h>
#include <malloc.h>
#include <unistd.h>

#include <ctime>

#include "../resources.hpp"
#include "protocol.hpp"

namespace peer_costs {
namespace {

usage measure_usage(const uet::endpoint& crowded) {
  const auto heap = mallinfo2();
  const uet::endpoint_stats stats = crowded.stats();
  return {.resident_bytes = resident_bytes(),
          .heap_bytes = static_cast<double>(heap.uordblks + heap.hblkhd),
          .cpu_seconds = static_cast<double>(std::clock()) / CLOCKS_PER_SEC,
          .peers = stats.peers,
          .contexts = stats.contexts,
          .peer_timeouts = stats.peer_timeouts};
}

asio::awaitable<void> echo(uet::endpoint& ep) {
  for (;;) {
    uet::message request = co_await ep.recv();
    const uet::peer client = request.source();
    ep.send(client, std::move(request), asio::detached);
  }
}

asio::awaitable<void> report_usage(uet::endpoint& ep, const uet::endpoint& crowded) {
  for (;;) {
    const uet::message request = co_await ep.recv({.tag = usage_request});
    const usage now = measure_usage(crowded);
    co_await ep.send(request.source(), asio::buffer(&now, sizeof now));
  }
}

// No destructor runs, so no goodbye is sent: to a peer, this is a crash.
asio::awaitable<void> restart_when_asked(uet::endpoint& ep, char** argv) {
  co_await ep.recv({.tag = restart_request});
  execv("/proc/self/exe", argv);
  throw std::system_error{errno, std::system_category(), "execv"};
}

void serve(char** argv) {
  asio::io_context io{1};
  uet::endpoint crowded{io, crowded_address(uet::address::parse(argv[1])).to_string()};
  uet::endpoint alone{io, argv[1]};
  asio::co_spawn(io, echo(alone), rethrow);
  asio::co_spawn(io, echo(crowded), rethrow);
  asio::co_spawn(io, report_usage(alone, crowded), rethrow);
  asio::co_spawn(io, restart_when_asked(alone, argv), rethrow);
  io.run();
}

}  // namespace
}  // namespace peer_costs

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument{"usage: peer_costs_server ADDR:PORT (it takes the next port too)"};
  peer_costs::serve(argv);
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
