// Measures what connecting, a restart and many idle peers cost, and prints the figures as one JSON object.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <asio/redirect_error.hpp>
#include <asio/steady_timer.hpp>
#include <deque>
#include <vector>

#include "../resources.hpp"
#include "protocol.hpp"

namespace peer_costs {
namespace {

using namespace std::chrono_literals;
using clock = std::chrono::steady_clock;
using fractional_seconds = std::chrono::duration<double>;

constexpr std::size_t crowd_size = 10'000;
constexpr int repeats = 31;
constexpr auto patience = 20s;
/// Long enough for both sides to stop polling and sleep.
constexpr auto lull = 2ms;

double median(std::vector<double> samples) {
  const auto middle = samples.begin() + std::ssize(samples) / 2;
  std::ranges::nth_element(samples, middle);
  return *middle;
}

asio::awaitable<void> sleep_for(fractional_seconds length) {
  asio::steady_timer timer{co_await asio::this_coro::executor, std::chrono::duration_cast<clock::duration>(length)};
  co_await timer.async_wait(asio::use_awaitable);
}

/// An endpoint that talks to one of the server's.
struct caller {
  caller(const asio::any_io_executor& executor, const uet::address& where, const uet::endpoint_options& options = {})
      : ep(executor, ":0", options), server(ep.peer_at(where)) {}

  asio::awaitable<void> connect() {
    const std::string name = server.to_string();
    co_await ep.connect(name, {.timeout = patience});
  }

  /// The mean of `count` of them, in microseconds.
  asio::awaitable<double> round_trips(int count) {
    const clock::time_point start = clock::now();
    for (int i = 0; i < count; ++i) {
      co_await ep.send(server, payload);
      co_await ep.recv({.from = server});
    }
    co_return microseconds_since(start) / count;
  }

  static constexpr std::array<std::byte, 64> payload{};
  uet::endpoint ep;
  uet::peer server;
};

class benchmark {
 public:
  benchmark(const asio::any_io_executor& executor, const uet::address& server, fractional_seconds length)
      : executor_(executor), server_(server), length_(length), control_(executor, server) {}

  asio::awaitable<void> run() {
    co_await control_.connect();
    co_await measure_connects();
    co_await measure_restarts();
    co_await measure_idle_crowd();
    co_await measure_active_peer();
    fmt::print("{{{}}}\n", fmt::join(figures_, ","));
  }

 private:
  void record(std::string_view name, double value) { figures_.push_back(fmt::format(R"("{}":{})", name, value)); }

  /// Connecting and noticing a restart both begin with the peer asleep, so that is the round trip they are counted in.
  static asio::awaitable<double> waking_round_trip(caller& client) {
    co_await client.round_trips(1);
    co_await sleep_for(lull);
    co_return co_await client.round_trips(1);
  }

  asio::awaitable<void> measure_connects() {
    std::vector<double> connects;
    std::vector<double> round_trips;
    for (int i = 0; i < repeats; ++i) {
      caller client{executor_, server_};
      co_await sleep_for(lull);
      const clock::time_point start = clock::now();
      co_await client.connect();
      connects.push_back(microseconds_since(start));
      round_trips.push_back(co_await waking_round_trip(client));
      co_await client.ep.close();
    }
    record("connect_us", median(connects));
    record("connect_round_trips", median(connects) / median(round_trips));
    record("waking_round_trip_us", median(round_trips));
  }

  asio::awaitable<void> restart_server() {
    const std::uint64_t old_life = control_.ep.state(control_.server).incarnation;
    std::error_code died_before_acknowledging;
    co_await control_.ep.send(control_.server, uet::message{}, {.tag = restart_request},
                              asio::redirect_error(asio::use_awaitable, died_before_acknowledging));
    const clock::time_point deadline = clock::now() + patience;
    while (control_.ep.state(control_.server).incarnation == old_life) {
      if (clock::now() > deadline) throw std::runtime_error{"the server did not restart"};
      co_await control_.connect();
    }
  }

  asio::awaitable<void> measure_restarts() {
    caller client{executor_, server_};
    co_await client.connect();
    std::vector<double> notices;
    std::vector<double> round_trips;
    for (int i = 0; i < repeats; ++i) {
      round_trips.push_back(co_await waking_round_trip(client));
      co_await restart_server();
      co_await sleep_for(lull);
      std::error_code error;
      const clock::time_point start = clock::now();
      co_await client.ep.send(client.server, caller::payload, asio::redirect_error(asio::use_awaitable, error));
      notices.push_back(microseconds_since(start));
      if (error != uet::errc::peer_restarted)
        throw std::runtime_error{"a send after a restart gave " + error.message()};
    }
    co_await client.ep.close();
    record("restart_us", median(notices));
    record("restart_round_trips", median(notices) / median(round_trips));
  }

  asio::awaitable<usage> server_usage() {
    usage answer{};
    co_await control_.ep.send(control_.server, uet::message{}, {.tag = usage_request});
    co_await control_.ep.recv(asio::buffer(&answer, sizeof answer), {.from = control_.server});
    co_return answer;
  }

  /// Peers are idle once their PDCs have closed.
  asio::awaitable<usage> usage_at_rest() {
    for (const clock::time_point deadline = clock::now() + patience; clock::now() < deadline;) {
      const usage now = co_await server_usage();
      if (now.peers != crowd_size || now.peer_timeouts != 0) throw std::runtime_error{"the server lost idle peers"};
      if (now.contexts == 0) co_return now;
      co_await sleep_for(200ms);
    }
    throw std::runtime_error{"the idle peers' PDCs did not close"};
  }

  asio::awaitable<void> measure_idle_crowd() {
    const usage before = co_await server_usage();
    while (crowd_.size() < crowd_size) {
      // These are only the load, and a ring for each would pass the limit on locked memory.
      caller& member = crowd_.emplace_back(executor_, crowded_address(server_),
                                           uet::endpoint_options{.backend = uet::backend::socket});
      co_await member.connect();
      co_await member.round_trips(1);
    }
    for (caller& member : crowd_) co_await member.round_trips(1);  // So that all have had PDCs open at once.
    const usage rested = co_await usage_at_rest();
    const clock::time_point start = clock::now();
    co_await sleep_for(length_);
    const usage later = co_await usage_at_rest();
    record("idle_cpu_percent", 100 * (later.cpu_seconds - rested.cpu_seconds) / (microseconds_since(start) / 1e6));
    record("heap_per_peer_kib", (later.heap_bytes - before.heap_bytes) / crowd_size / 1024);
    record("resident_per_peer_kib", (later.resident_bytes - before.resident_bytes) / crowd_size / 1024);
  }

  /// Runs of a few milliseconds are compared in pairs, so that drift in the machine's speed cancels out.
  asio::awaitable<void> measure_active_peer() {
    std::array clients{caller{executor_, server_}, caller{executor_, crowded_address(server_)}};
    for (caller& each : clients) co_await each.connect();
    std::array<std::vector<double>, 2> times;
    std::vector<double> ratios;
    for (const auto end = clock::now() + length_; ratios.empty() || clock::now() < end;) {
      for (std::size_t i = 0; i < clients.size(); ++i) {
        co_await clients[i].round_trips(500);  // Until polling has begun.
        times[i].push_back(co_await clients[i].round_trips(500));
      }
      ratios.push_back(times[1].back() / times[0].back());
    }
    record("alone_us", median(times[0]));
    record("crowded_us", median(times[1]));
    record("crowded_slowdown_percent", 100 * (median(ratios) - 1));
  }

  asio::any_io_executor executor_;
  uet::address server_;
  fractional_seconds length_;
  caller control_;
  std::deque<caller> crowd_;
  std::vector<std::string> figures_;
};

}  // namespace
}  // namespace peer_costs

int main(int argc, char** argv) try {
  using namespace peer_costs;
  if (argc != 3) throw std::invalid_argument{"usage: peer_costs_client ADDR:PORT SECONDS"};
  allow_descriptors(crowd_size + 100);
  asio::io_context io{1};
  benchmark whole{io.get_executor(), uet::address::parse(argv[1]), fractional_seconds{std::stod(argv[2])}};
  asio::co_spawn(io, whole.run(), [&io](const std::exception_ptr& error) {
    rethrow(error);
    io.stop();
  });
  io.run();
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
