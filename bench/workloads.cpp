// Shapes of traffic that `uet perf` does not make: many peers, sparse requests, mixed sizes, callbacks, owned messages.
#include <CLI/CLI.hpp>
#include <asio/steady_timer.hpp>
#include <deque>
#include <uet/uet.hpp>

#include "resources.hpp"
#include "timing.hpp"

namespace {

struct workload {
  std::string address;
  bool listen = false;
  double seconds = 1;
  std::vector<std::size_t> sizes{64};
  std::size_t in_flight = 0;  ///< Of one-way sends. With 0, each peer has one round trip under way.
  std::uint16_t peers = 1;
  std::uint64_t posted = 1;
  unsigned pause_us = 0;
  bool callbacks = false;
  bool owned = false;
  uet::endpoint_options options;

  std::size_t largest() const { return std::ranges::max(sizes); }
  std::string address_of(std::uint16_t peer) const {
    const uet::address first = uet::address::parse(address);
    return first.at_port(static_cast<std::uint16_t>(first.port + peer)).to_string();
  }
};

asio::awaitable<void> echo_back(uet::endpoint& ep) {
  for (;;) {
    uet::message request = co_await ep.recv();
    const uet::peer client = request.source();
    ep.send(client, std::move(request), asio::detached);
  }
}

asio::awaitable<void> swallow(uet::endpoint& ep, const workload& work, std::span<std::byte> buffer, std::uint64_t tag) {
  while (work.owned) co_await ep.recv({.tag = tag});
  for (;;) co_await ep.recv(buffer, {.tag = tag});
}

void serve_workload(asio::io_context& io, const workload& work) {
  std::deque<uet::endpoint> endpoints;
  std::vector<std::byte> buffer(work.largest());
  for (std::uint16_t peer = work.peers; peer-- != 0;) {  // The first port is the sign that all are ready.
    uet::endpoint& ep = endpoints.emplace_back(io, work.address_of(peer), work.options);
    if (work.in_flight == 0) asio::co_spawn(io, echo_back(ep), rethrow);
    for (std::uint64_t tag = 0; work.in_flight != 0 && tag < work.posted; ++tag) {
      asio::co_spawn(io, swallow(ep, work, buffer, tag), rethrow);
    }
  }
  io.run();
}

class driver {
 public:
  driver(asio::io_context& io, const workload& work) : io_(io), work_(work), ep_(io, ":0", work.options) {}

  asio::awaitable<void> start() {
    std::vector<uet::peer> servers;
    for (std::uint16_t peer = 0; peer < work_.peers; ++peer) {
      const std::string name = work_.address_of(peer);
      servers.push_back(co_await ep_.connect(name));
    }
    run_ = timed_run{work_.seconds};
    for (const uet::peer server : servers) {
      if (work_.in_flight == 0) asio::co_spawn(io_, ping_pong(server), rethrow);
      for (std::size_t i = 0; i < work_.in_flight; ++i) {
        work_.callbacks ? send_with_callback(server) : asio::co_spawn(io_, keep_sending(server), rethrow);
      }
    }
  }

 private:
  std::span<const std::byte> next_bytes() { return std::span{bytes_}.first(work_.sizes[sent_++ % work_.sizes.size()]); }
  uet::send_options next_options() const { return {.tag = sent_ % work_.posted}; }

  asio::awaitable<void> ping_pong(uet::peer server) {
    asio::steady_timer pause{io_};
    while (run_.going()) {
      const auto began = timed_run::clock::now();
      co_await ep_.send(server, next_bytes());
      const uet::message reply = co_await ep_.recv({.from = server});
      run_.count(reply.size(), began);
      if (work_.pause_us == 0) continue;
      pause.expires_after(std::chrono::microseconds{work_.pause_us});
      co_await pause.async_wait(asio::use_awaitable);
    }
    io_.stop();
  }

  asio::awaitable<void> keep_sending(uet::peer server) {
    while (run_.going()) {
      const std::span<const std::byte> bytes = next_bytes();
      if (work_.owned) {
        co_await ep_.send(server, uet::message{bytes}, next_options());
      } else {
        co_await ep_.send(server, bytes, next_options());
      }
      run_.count(bytes.size());
    }
    io_.stop();
  }

  void send_with_callback(uet::peer server) {
    const std::span<const std::byte> bytes = next_bytes();
    ep_.send(server, bytes, next_options(), [this, server, size = bytes.size()](std::error_code error) {
      if (error) throw std::system_error{error};
      run_.count(size);
      run_.going() ? send_with_callback(server) : io_.stop();
    });
  }

  asio::io_context& io_;
  const workload& work_;
  std::vector<std::byte> bytes_ = std::vector<std::byte>(work_.largest(), std::byte{1});
  uet::endpoint ep_;
  timed_run run_{0};
  std::size_t sent_ = 0;
};

}  // namespace

int main(int argc, char** argv) try {
  workload work;
  CLI::App app{"Both sides take the same options"};
  app.add_option("address", work.address)->required();
  app.add_flag("--listen", work.listen);
  app.add_option("--seconds", work.seconds);
  app.add_option("--sizes", work.sizes);
  app.add_option("--in-flight", work.in_flight);
  app.add_option("--peers", work.peers);
  app.add_option("--posted", work.posted)->check(CLI::PositiveNumber);
  app.add_option("--pause-us", work.pause_us);
  app.add_flag("--callbacks", work.callbacks);
  app.add_flag("--owned", work.owned);
  app.add_option("--socket-buffer", work.options.socket_buffer);
  CLI11_PARSE(app, argc, argv);

  allow_descriptors(4 * rlim_t{work.peers} + 100);
  asio::io_context io{1};
  if (work.listen) {
    serve_workload(io, work);
  } else {
    driver client{io, work};
    asio::co_spawn(io, client.start(), rethrow);
    io.run();
  }
} catch (const std::exception& failure) {
  fmt::print(stderr, "workloads: {}\n", failure.what());
  return 1;
}
