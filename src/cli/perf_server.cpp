#include <fmt/format.h>

#include <asio/redirect_error.hpp>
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

  void count(std::size_t length, std::optional<std::uint64_t> number, std::span<const std::byte> bytes) {
    ++messages_;
    const bool sound = !verify_ || (number && is_new(*number) && pattern::matches(bytes, *number));
    if (length != size_ || !sound) ++errors_;
  }
  void count_unseen(std::uint64_t operations) { messages_ += operations; }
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

/// One client's run.
struct session {
  endpoint& ep;
  peer client;
  std::uint32_t id;
  std::size_t size;
  std::size_t slots;  ///< How many messages its region must hold.
  tally seen;

  auto say_ready(message descriptor = {}) const {
    return ep.send(client, std::move(descriptor), {.tag = ready_tag, .immediate = id});
  }
  recv_options data_or_end_from_client() const { return {.tag = data_tag, .ignore = data_or_end, .from = client}; }
  auto await_end() const { return ep.recv({.tag = end_tag, .from = client}); }
};

// Not a vector: a client's word for the size must not make us touch that much memory.
auto untouched_bytes(std::size_t size) {
  return std::make_unique_for_overwrite<std::byte[]>(size);  // NOLINT(*-avoid-c-arrays)
}

asio::awaitable<void> echo(session& run) {
  co_await run.say_ready();
  for (;;) {
    message request = co_await run.ep.recv(run.data_or_end_from_client());
    if (request.tag() == end_tag) co_return;
    run.seen.count(request.size(), request.immediate(), request.bytes());
    run.ep.send(run.client, std::move(request), {.tag = data_tag}, asio::detached);
  }
}

asio::awaitable<void> sink(session& run) {
  const auto storage = untouched_bytes(run.size);
  const std::span<std::byte> buffer{storage.get(), run.size};
  co_await run.say_ready();
  for (;;) {
    const message_info info = co_await run.ep.recv(buffer, run.data_or_end_from_client());
    if (info.tag == end_tag) co_return;
    run.seen.count(info.length, info.immediate, buffer.first(info.length));
  }
}

asio::awaitable<void> drain_channel(session& run) {
  co_await run.say_ready();
  channel stream = co_await run.ep.accept_channel(run.id, {.timeout = 10s});
  std::vector<message> batch(256);
  std::error_code error;
  for (std::uint64_t number = 0; !error;) {
    const std::size_t count = co_await stream.recv_many(batch, asio::redirect_error(asio::use_awaitable, error));
    for (message& each : std::span{batch}.first(count)) {
      run.seen.count(each.size(), number++, each.bytes());
      each = {};
    }
  }
  if (error != errc::end_of_channel) throw std::system_error{error};
  co_await run.await_end();
}

asio::awaitable<void> answer_calls(session& run) {
  run.ep.serve(run.id, [&run](message request) {
    const arguments numbers = request.arguments();
    run.seen.count(request.size(), numbers.empty() ? std::nullopt : std::optional{numbers[0]}, request.bytes());
    return request;
  });
  co_await run.say_ready();
  co_await run.await_end();
}

// The region is a counter for atomics, and then the slots.
asio::awaitable<void> expose_memory(session& run) {
  if (run.size != 0 && run.slots > max_message_size / run.size)
    throw std::runtime_error{"it asked for too much memory"};
  const region memory = run.ep.register_memory(message{counter_room + run.size * run.slots}, access::all);
  pattern::fill(memory.bytes().subspan(counter_room), 0);
  co_await run.say_ready(memory.descriptor().encode());
  co_await run.await_end();
  std::uint64_t counter = 0;
  std::memcpy(&counter, memory.bytes().data(), sizeof counter);
  run.seen.count_unseen(counter);
}

asio::awaitable<void> serve_client(endpoint& ep, message request, std::uint32_t id) {
  const peer client = request.source();
  try {
    const auto [kind, size, slots, verify] = unpack<4>(request);
    if (size > max_message_size) throw std::runtime_error{"its message size is impossible"};
    static constexpr std::array services{echo, sink, drain_channel, answer_calls,
                                         expose_memory};  // As `service` lists them.
    if (kind >= services.size()) throw std::runtime_error{"it asked for an unknown test"};
    session run{ep, client, id, size, slots, tally{size, verify != 0}};
    co_await services[kind](run);
    ep.send(client, run.seen.report(), {.tag = tally_tag}, asio::detached);
  } catch (const std::exception& error) {
    fmt::print(stderr, "uet: run for {} ended early: {}\n", client.to_string(), error.what());
  }
  ep.stop_serving(id);
}

asio::awaitable<void> accept_clients(endpoint& ep) {
  for (std::uint32_t id = 0;; ++id) {
    message request = co_await ep.recv({.tag = begin_tag});
    asio::co_spawn(ep.get_executor(), serve_client(ep, std::move(request), id), asio::detached);
  }
}

}  // namespace

int perf_server(const std::string& local, const endpoint_settings& network) {
  asio::io_context io{1};
  endpoint ep = network.open(io, local);
  asio::signal_set stop{io, SIGINT, SIGTERM};
  stop.async_wait([&ep](std::error_code /*error*/, int /*signal*/) { ep.close({.timeout = 1s}, asio::detached); });
  fmt::print("listening on {}\n", ep.local_address().to_string());
  flush_output();
  asio::co_spawn(io, accept_clients(ep), asio::detached);
  io.run();
  return 0;
}

}  // namespace uet::cli
