// The time to open an endpoint, and its resident memory once it has sent and received a message.
#include <deque>
#include <uet/uet.hpp>

#include "resources.hpp"
#include "timing.hpp"

namespace {

asio::awaitable<void> greet_each_other(std::deque<uet::endpoint>& endpoints) {
  for (std::size_t i = 0; i < endpoints.size(); ++i) {
    uet::endpoint& next = endpoints[(i + 1) % endpoints.size()];
    co_await endpoints[i].send(endpoints[i].peer_at(next.local_address()), uet::message{64});
    co_await next.recv();
  }
}

}  // namespace

int main() try {
  constexpr std::size_t count = 200;
  asio::io_context io{1};
  std::deque<uet::endpoint> endpoints;
  endpoints.emplace_back(io, "127.0.0.1:0");  // It pays for what all of them share.
  const double resident_before = resident_bytes();
  const auto start = std::chrono::steady_clock::now();
  while (endpoints.size() <= count) endpoints.emplace_back(io, "127.0.0.1:0");
  const double opening_us = microseconds_since(start);
  asio::co_spawn(io, greet_each_other(endpoints), [&io](const std::exception_ptr& error) {
    rethrow(error);
    io.stop();
  });
  io.run();
  fmt::print("{{\"open_us\":{},\"resident_kib\":{}}}\n", opening_us / count,
             (resident_bytes() - resident_before) / 1024 / count);
} catch (const std::exception& failure) {
  fmt::print(stderr, "endpoint_costs: {}\n", failure.what());
  return 1;
}
