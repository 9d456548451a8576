// Times small calls during 1 GiB transfers to the same peer, and a transfer of many pieces against one block.
#include <fmt/core.h>

#include <algorithm>
#include <asio/signal_set.hpp>
#include <csignal>
#include <uet/uet.hpp>

#include "timing.hpp"

namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

constexpr uet::handler_id describe_region = 1;
constexpr uet::handler_id echo = 2;
constexpr std::size_t transfer_size = std::size_t{1} << 30;
constexpr uet::strided pieces{.length = 4096, .stride = 8192, .count = 100'000};

asio::awaitable<void> swallow_messages(uet::endpoint& ep, std::span<std::byte> into) {
  for (;;) co_await ep.recv(into);
}

void serve(asio::io_context& io, const std::string& local) {
  uet::message memory{transfer_size};
  uet::endpoint ep{io, local};
  const uet::region region = ep.register_memory(std::move(memory), uet::access::read_write);
  ep.serve(describe_region, [&region](const uet::message& /*request*/) { return region.descriptor().encode(); });
  ep.serve(echo, [](uet::message request) { return request; });
  asio::co_spawn(io, swallow_messages(ep, region.bytes()), asio::detached);
  asio::signal_set stop{io, SIGINT, SIGTERM};
  stop.async_wait([&ep](std::error_code /*error*/, int /*signal*/) { ep.close({.timeout = 1s}, asio::detached); });
  io.run();
}

class client {
 public:
  explicit client(asio::io_context& io) : ep_(io) {}

  asio::awaitable<void> run(std::string server) {
    server_ = co_await ep_.connect(server, {.timeout = 5s});
    const uet::message descriptor = co_await ep_.call(server_, describe_region, uet::message{});
    const auto region = uet::remote_region::decode(descriptor.bytes());

    const steady_clock::time_point began = steady_clock::now();
    co_await call_while([began] { return steady_clock::now() - began < 300ms; });
    const double idle = percentile(0.5);
    fmt::print(R"({{"idle_us":{})", idle);

    ep_.write(server_, region, 0, memory_.bytes(), begin_transfer());
    co_await report_calls_during("write", idle);
    ep_.read(server_, region, 0, memory_.bytes(), begin_transfer());
    co_await report_calls_during("read", idle);
    ep_.send(server_, memory_.bytes(), begin_transfer());
    co_await report_calls_during("send", idle);

    const std::span<std::byte> part = memory_.bytes().first(pieces.length * pieces.count);
    co_await report_rate("block_write", part.size(), ep_.write(server_, region, 0, part));
    co_await report_rate("pieces_write", part.size(), ep_.write(server_, region, pieces, part));
    co_await report_rate("block_read", part.size(), ep_.read(server_, region, 0, part));
    co_await report_rate("pieces_read", part.size(), ep_.read(server_, region, pieces, part));
    fmt::print("}}\n");
    co_await ep_.close();
  }

 private:
  std::function<void(std::error_code)> begin_transfer() {
    transferring_ = true;
    return [this](std::error_code error) {
      if (error) throw std::system_error{error};
      transferring_ = false;
    };
  }

  template <class Condition>
  asio::awaitable<void> call_while(Condition condition) {
    const uet::message request{64};
    round_trips_.clear();
    while (round_trips_.empty() || condition()) {
      const steady_clock::time_point began = steady_clock::now();
      co_await ep_.call(server_, echo, request.bytes());
      round_trips_.push_back(microseconds_since(began));
    }
    std::ranges::sort(round_trips_);
  }

  double percentile(double share) const {
    return round_trips_[static_cast<std::size_t>(share * static_cast<double>(round_trips_.size() - 1))];
  }

  asio::awaitable<void> report_calls_during(std::string_view transfer, double idle) {
    const steady_clock::time_point began = steady_clock::now();
    co_await call_while([this] { return transferring_; });
    fmt::print(R"(,"{0}_p50":{1},"{0}_p99":{2},"{0}_rate":{3})", transfer, percentile(0.5) / idle,
               percentile(0.99) / idle, transfer_size / microseconds_since(began) / 1e3);
  }

  static asio::awaitable<void> report_rate(std::string_view key, std::size_t size, asio::awaitable<void> transfer) {
    const steady_clock::time_point began = steady_clock::now();
    co_await std::move(transfer);
    fmt::print(R"(,"{}":{})", key, static_cast<double>(size) / microseconds_since(began) / 1e3);
  }

  uet::message memory_{transfer_size};
  uet::endpoint ep_;
  uet::peer server_;
  bool transferring_ = false;
  std::vector<double> round_trips_;
};

}  // namespace

int main(int argc, char** argv) try {
  const std::string_view role = argc == 3 ? argv[1] : "";
  asio::io_context io{1};
  if (role == "listen") {
    serve(io, argv[2]);
  } else if (role == "connect") {
    client measuring{io};
    asio::co_spawn(io, measuring.run(argv[2]), rethrow);
    io.run();
  } else {
    fmt::print(stderr, "usage: mixed_traffic listen ADDR:PORT | connect ADDR:PORT\n");
    return 2;
  }
} catch (const std::exception& failure) {
  fmt::print(stderr, "mixed_traffic: {}\n", failure.what());
  return 1;
}
