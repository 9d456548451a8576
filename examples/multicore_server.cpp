// An echo server on several cores. Each has a thread, a context and an endpoint of its own, on consecutive ports, so
// they share nothing and take no locks. Clients spread themselves over the ports, as by a hash of their key.
#include <asio/post.hpp>
#include <asio/signal_set.hpp>
#include <csignal>
#include <deque>
#include <thread>
#include <uet/metrics.hpp>

#include "common.hpp"

using namespace std::chrono_literals;

namespace {

asio::awaitable<void> echo(uet::endpoint& ep) {
  for (;;) {
    uet::message request = co_await ep.recv();
    const uet::peer client = request.source();
    ep.send(client, std::move(request), asio::detached);
  }
}

struct shard {
  explicit shard(const std::string& local) : ep(io, local) { asio::co_spawn(io, echo(ep), asio::detached); }

  /// From any thread: an endpoint is touched only on its own executor.
  void stop() {
    asio::post(io, [this] { ep.close({.timeout = 1s}, asio::detached); });
  }

  asio::io_context io{1};
  uet::endpoint ep;
};

}  // namespace

int main(int argc, char** argv) try {
  const std::size_t cores = argc == 3 ? positive_number(argv[2]) : std::thread::hardware_concurrency();
  if (argc < 2 || argc > 3 || argv[1][0] == '-' || cores == 0) {
    std::cerr << "usage: multicore_server ADDR:FIRST_PORT [CORES]\n";
    return 2;
  }
  asio::io_context control;
  asio::signal_set signals(control, SIGINT, SIGTERM);

  std::deque<shard> shards;
  const uet::address first = uet::address::parse(argv[1]);
  if (first.port + cores > 65536) throw std::invalid_argument{"there are not enough ports from there on"};
  for (std::size_t i = 0; i < cores; ++i) {
    const auto port = static_cast<std::uint16_t>(first.port == 0 ? 0 : first.port + i);
    announce(shards.emplace_back(first.at_port(port).to_string()).ep);
  }

  std::vector<std::thread> threads;
  threads.reserve(cores);
  for (shard& each : shards) threads.emplace_back([&each] { each.io.run(); });
  signals.async_wait([&shards](std::error_code, int) {
    for (shard& each : shards) each.stop();
  });
  control.run();
  for (std::thread& each : threads) each.join();

  uet::prometheus_page page;
  for (std::size_t i = 0; i < cores; ++i) page.add(shards[i].ep.stats(), {{"core", std::to_string(i)}});
  std::cout << page.text();
} catch (const std::exception& error) {
  std::cerr << "multicore_server: " << error.what() << '\n';
  return 1;
}
