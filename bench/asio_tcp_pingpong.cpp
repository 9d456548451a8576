// The round trip a user gets from Asio's coroutines over TCP. It reports in the JSON keys of `uet perf`.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

// After <utility>, which Asio 1.22 needs but does not include.
#include <asio.hpp>

namespace {

using asio::ip::tcp;
using std::chrono::steady_clock;
using fractional_seconds = std::chrono::duration<double>;
using fractional_microseconds = std::chrono::duration<double, std::micro>;

constexpr double warm_up_share = 0.1;

asio::awaitable<void> echo_one_client(tcp::endpoint local, std::size_t size) {
  const auto executor = co_await asio::this_coro::executor;
  tcp::acceptor acceptor(executor, local);
  tcp::socket socket = co_await acceptor.async_accept(asio::use_awaitable);
  socket.set_option(tcp::no_delay(true));
  std::vector<std::byte> message(size);
  for (;;) {
    std::error_code error;
    co_await asio::async_read(socket, asio::buffer(message), asio::redirect_error(asio::use_awaitable, error));
    if (error) {
      co_return;
    }
    co_await asio::async_write(socket, asio::buffer(message), asio::use_awaitable);
  }
}

asio::awaitable<std::vector<steady_clock::duration>> time_round_trips(tcp::socket& socket, std::size_t size,
                                                                      fractional_seconds length) {
  std::vector<std::byte> message(size);
  std::vector<steady_clock::duration> round_trips;
  const auto start = steady_clock::now();
  auto sent = start;
  while (round_trips.empty() || sent - start < length) {
    co_await asio::async_write(socket, asio::buffer(message), asio::use_awaitable);
    co_await asio::async_read(socket, asio::buffer(message), asio::use_awaitable);
    const auto answered = steady_clock::now();
    round_trips.push_back(answered - sent);
    sent = answered;
  }
  co_return round_trips;
}

void report(std::vector<steady_clock::duration> round_trips, fractional_seconds elapsed) {
  std::ranges::sort(round_trips);
  const auto percentile_us = [&](std::size_t rank) {
    return fractional_microseconds(round_trips[round_trips.size() * rank / 100]).count();
  };
  fmt::print("{{\"ops_per_s\":{},\"p50_us\":{},\"p99_us\":{}}}\n",
             static_cast<double>(round_trips.size()) / elapsed.count(), percentile_us(50), percentile_us(99));
}

asio::awaitable<void> ping(tcp::endpoint server, std::size_t size, fractional_seconds length) {
  const auto executor = co_await asio::this_coro::executor;
  tcp::socket socket(executor);
  co_await socket.async_connect(server, asio::use_awaitable);
  socket.set_option(tcp::no_delay(true));
  co_await time_round_trips(socket, size, length * warm_up_share);
  const auto start = steady_clock::now();
  auto round_trips = co_await time_round_trips(socket, size, length);
  report(std::move(round_trips), steady_clock::now() - start);
}

void run(asio::awaitable<void> task) {
  asio::io_context io(1);  // the hint lets Asio use its single-thread fast path
  asio::co_spawn(io, std::move(task), [](const std::exception_ptr& failure) {
    if (failure) {
      std::rethrow_exception(failure);
    }
  });
  io.run();
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> args(argv + 1, argv + argc);
  const bool is_server = args.size() == 4 && args[0] == "listen";
  const bool is_client = args.size() == 5 && args[0] == "connect";
  if (!is_server && !is_client) {
    fmt::print(stderr, "usage: asio_tcp_pingpong listen ADDRESS PORT BYTES | connect ADDRESS PORT BYTES SECONDS\n");
    return 2;
  }
  const tcp::endpoint server(asio::ip::make_address(args[1]), static_cast<std::uint16_t>(std::stoul(args[2])));
  const std::size_t size = std::stoul(args[3]);
  run(is_server ? echo_one_client(server, size) : ping(server, size, fractional_seconds(std::stod(args[4]))));
  return 0;
} catch (const std::exception& failure) {
  fmt::print(stderr, "asio_tcp_pingpong: {}\n", failure.what());
  return 1;
}
