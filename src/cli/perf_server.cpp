#include <fmt/format.h>

#include <asio/signal_set.hpp>
#include <csignal>
#include <set>

#include "commands.hpp"
#include "perf_protocol.hpp"
#include "running.hpp"

namespace uet::cli {
namespace {

/// Counts one client's messages, and under --verify those that are damaged or repeated.
class tally {
 public:
  tally(std::size_t size, bool verify) : size_(size), verify_(verify) {}

  void count(const message_info& info, std::span<const std::byte> bytes) {
    ++messages_;
    const bool sound =
        !verify_ || (info.immediate && is_new(*info.immediate) && pattern::matches(bytes, *info.immediate));
    if (info.length != size_ || !sound) ++errors_;
  }
  message report() const { return pack<2>({messages_, errors_}); }

 private:
  bool is_new(std::uint64_t number) {
    if (number < all_below_ || !early_.insert(number).second) return false;
    while (early_.erase(all_below_) != 0) ++all_below_;
    return true;
  }

  std::size_t size_;
  bool verify_;
  std::uint64_t messages_ = 0;
  std::uint64_t errors_ = 0;
  std::uint64_t all_below_ = 0;
  std::set<std::uint64_t> early_;
};

asio::awaitable<void> echo(endpoint& ep, peer client, tally& seen) {
  for (;;) {
    message request = co_await ep.recv({.tag = data_tag, .ignore = data_or_end, .from = client});
    if (request.tag() == end_tag) co_return;
    seen.count(request.info(), request.bytes());
    ep.send(client, std::move(request), {.tag = data_tag}, asio::detached);
  }
}

asio::awaitable<void> sink(endpoint& ep, peer client, std::size_t size, tally& seen) {
  // Not a vector: a client's word for the size must not make us touch that much memory.
  const auto storage = std::make_unique_for_overwrite<std::byte[]>(size);  // NOLINT(*-avoid-c-arrays)
  const std::span<std::byte> buffer{storage.get(), size};
  for (;;) {
    const message_info info = co_await ep.recv(buffer, {.tag = data_tag, .ignore = data_or_end, .from = client});
    if (info.tag == end_tag) co_return;
    seen.count(info, buffer.first(info.length));
  }
}

asio::awaitable<void> serve_client(endpoint& ep, message request) {
  const peer client = request.source();
  try {
    const auto [kind, size, verify] = unpack<3>(request);
    if (size > max_message_size) throw std::runtime_error{"its message size is impossible"};
    tally seen{size, verify != 0};
    co_await ep.send(client, message{}, {.tag = ready_tag});
    switch (static_cast<service>(kind)) {
      case service::echo: co_await echo(ep, client, seen); break;
      case service::sink: co_await sink(ep, client, size, seen); break;
      default: throw std::runtime_error{"it asked for an unknown test"};
    }
    co_await ep.send(client, seen.report(), {.tag = tally_tag});
  } catch (const std::exception& error) {
    fmt::print(stderr, "uet: run for {} ended early: {}\n", client.to_string(), error.what());
  }
}

asio::awaitable<void> accept_clients(endpoint& ep) {
  for (;;) {
    message request = co_await ep.recv({.tag = begin_tag});
    asio::co_spawn(ep.get_executor(), serve_client(ep, std::move(request)), asio::detached);
  }
}

}  // namespace

int perf_server(const std::string& local, const endpoint_options& options) {
  asio::io_context io{1};
  endpoint ep{io, local, options};
  asio::signal_set stop{io, SIGINT, SIGTERM};
  stop.async_wait([&ep](std::error_code /*error*/, int /*signal*/) { ep.close({.timeout = 1s}, asio::detached); });
  fmt::print("listening on {}\n", ep.local_address().to_string());
  static_cast<void>(std::fflush(stdout));
  asio::co_spawn(io, accept_clients(ep), asio::detached);
  io.run();
  return 0;
}

}  // namespace uet::cli
