// The time to open an endpoint, and its resident memory once it has sent and received a message.
#include <unistd.h>

#include <deque>
#include <fstream>
#include <uet/uet.hpp>

#include "timing.hpp"

namespace {

double resident_kib() {
  double mapped_pages = 0;
  double resident_pages = 0;
  std::ifstream{"/proc/self/statm"} >> mapped_pages >> resident_pages;
  return resident_pages * getpagesize() / 1024;
}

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
  const double resident_before = resident_kib();
  const auto start = std::chrono::steady_clock::now();
  while (endpoints.size() <= count) endpoints.emplace_back(io, "127.0.0.1:0");
  const std::chrono::duration<double, std::micro> opening = std::chrono::steady_clock::now() - start;
  asio::co_spawn(io, greet_each_other(endpoints), [&io](const std::exception_ptr& error) {
    rethrow(error);
    io.stop();
  });
  io.run();
  fmt::print("{{\"open_us\":{},\"resident_kib\":{}}}\n", opening.count() / count,
             (resident_kib() - resident_before) / count);
} catch (const std::exception& failure) {
  fmt::print(stderr, "endpoint_costs: {}\n", failure.what());
  return 1;
}
