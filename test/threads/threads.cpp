#include <malloc.h>

#include <asio/bind_cancellation_slot.hpp>
#include <asio/bind_executor.hpp>
#include <asio/post.hpp>
#include <asio/strand.hpp>
#include <random>
#include <thread>

#include "support/backends.hpp"
#include "support/errors.hpp"
#include "support/pattern.hpp"
#include "support/skip.hpp"
#include "support/use_future.hpp"

namespace uet::test {
namespace {

using namespace std::chrono_literals;

template <class Result>
Result await(std::future<Result> result) {
  REQUIRE(result.wait_for(120s) == std::future_status::ready);
  return result.get();
}

/// Calls `action` on an endpoint's executor, and gives its result.
template <class Action>
auto on(const endpoint& owner, Action action) {
  return await(asio::post(owner.get_executor(), std::packaged_task<decltype(action())()>{std::move(action)}));
}

template <class Result>
std::future<Result> spawn(const endpoint& owner, asio::awaitable<Result> body) {
  return asio::co_spawn(owner.get_executor(), std::move(body), asio::use_future);
}

/// Two endpoints, each on its own strand of a context that three threads run.
struct pool {
  explicit pool(const endpoint_options& options)
      : client(asio::make_strand(io), "127.0.0.1:0", options), server(asio::make_strand(io), "127.0.0.1:0", options) {
    start();
  }
  ~pool() { stop(); }

  void start() {
    io.restart();
    for (int i = 0; i < 3; ++i) threads.emplace_back([this] { io.run(); });
  }
  void stop() {
    io.stop();
    threads.clear();
  }

  asio::io_context io;
  endpoint client;
  endpoint server;
  const peer to_server = client.peer_at(server.local_address());
  std::vector<std::jthread> threads;
};

template <class Check>
void on_each_backend(Check check, polling mode = polling::adaptive) {
  for (const backend kind : available_backends()) {
    INFO(std::string{to_string(kind)});
    pool rig{{.backend = kind, .polling = mode}};
    check(rig);
  }
}

asio::awaitable<void> echo(endpoint& server, int rounds) {
  while (rounds-- != 0) {
    message request = co_await server.recv();
    const peer client = request.source();
    server.send(client, std::move(request), asio::detached);
  }
}

asio::awaitable<void> ask(endpoint& client, peer server, int rounds) {
  for (unsigned round = 0; round < static_cast<unsigned>(rounds); ++round) {
    const bytes request = patterned(round % 500 == 499 ? 1'500'000 : round % 100, round);
    co_await client.send(server, request);
    const message reply = co_await client.recv();
    CHECK(same(reply.bytes(), request));
  }
}

void converse(pool& rig, int rounds) {
  std::future<void> serving = spawn(rig.server, echo(rig.server, rounds));
  await(spawn(rig.client, ask(rig.client, rig.to_server, rounds)));
  await(std::move(serving));
}

TEST_CASE("threads: endpoints on strands of a pool converse, and once they close every thread returns") {
  for (const polling mode : {polling::never, polling::adaptive, polling::always}) {
    on_each_backend(
        [](pool& rig) {
          converse(rig, static_cast<int>(scaled(1000)));
          await(on(rig.client, [&] { return rig.client.close(asio::use_future); }));
          await(on(rig.server, [&] { return rig.server.close(asio::use_future); }));
          rig.threads.clear();
        },
        mode);
  }
}

TEST_CASE("threads: a context can be stopped and resumed on new threads") {
  on_each_backend([](pool& rig) {
    for (int round = 0; round < 10; ++round) {
      converse(rig, 20);
      if (round % 2 == 0) std::this_thread::sleep_for(5ms);
      rig.stop();
      rig.start();
    }
  });
}

/// Datagrams are never resent, so only the packet's own arrival can wake the other side.
asio::awaitable<void> return_datagrams(endpoint& player, peer opponent, bool serves, unsigned seed) {
  std::mt19937 random{seed};
  for (int round = 0; round < static_cast<int>(scaled(10'000)); ++round) {
    if (!serves) co_await player.recv_datagram();
    if (random() % 64 == 0) std::this_thread::sleep_for(std::chrono::microseconds{random() % 400});
    co_await player.send_datagram(opponent, asio::buffer("ball"));
    if (serves) co_await player.recv_datagram();
  }
}

TEST_CASE("threads: a ping-pong with random pauses never misses a wake-up") {
  for (const polling mode : {polling::never, polling::adaptive}) {
    on_each_backend(
        [](pool& rig) {
          const peer to_client = rig.server.peer_at(rig.client.local_address());
          std::future<void> returning = spawn(rig.server, return_datagrams(rig.server, to_client, false, 1));
          await(spawn(rig.client, return_datagrams(rig.client, rig.to_server, true, 2)));
          await(std::move(returning));
        },
        mode);
  }
}

TEST_CASE("threads: sends are posted from other threads, and their messages are freed on yet others") {
  on_each_backend([](pool& rig) {
    constexpr std::uint64_t producers = 3;
    constexpr std::uint64_t each = 300;
    const message shared{patterned(2000)};
    std::vector<std::jthread> threads;
    for (std::uint64_t producer = 0; producer < producers; ++producer) {
      threads.emplace_back([&, producer] {
        for (std::uint64_t number = producer * each; number < (producer + 1) * each; ++number) {
          message body = number % 2 == 0 ? shared.share() : message{patterned(2000)};
          asio::post(rig.client.get_executor(), [&rig, number, body = std::move(body)]() mutable {
            rig.client.send(rig.to_server, std::move(body), {.immediate = number}, asio::detached);
          });
        }
      });
    }
    std::vector<bool> seen(producers * each);
    for (std::size_t i = 0; i < seen.size(); ++i) {
      const message received = await(on(rig.server, [&] { return rig.server.recv(asio::use_future); }));
      CHECK(same(received.bytes(), shared.bytes()));
      seen.at(received.immediate().value()) = true;
    }
    CHECK(std::ranges::count(seen, false) == 0);
  });
}

TEST_CASE("threads: a cancellation that is posted races with arrival, and no message is lost") {
  on_each_backend([](pool& rig) {
    asio::cancellation_signal signal;
    std::mt19937 random{3};
    for (std::uint64_t number = 0; number < 300; ++number) {
      std::future<message> first = on(
          rig.server, [&] { return rig.server.recv(asio::bind_cancellation_slot(signal.slot(), asio::use_future)); });
      asio::post(rig.client.get_executor(), [&rig, number] {
        rig.client.send(rig.to_server, message{"x"}, {.immediate = number}, asio::detached);
      });
      if (random() % 2 == 0) std::this_thread::sleep_for(std::chrono::microseconds{random() % 200});
      on(rig.server, [&signal] { signal.emit(asio::cancellation_type::terminal); });

      message received;
      try {
        received = await(std::move(first));
      } catch (const std::system_error&) {
        received = await(on(rig.server, [&] { return rig.server.recv(asio::use_future); }));
      }
      CHECK(received.immediate() == number);
    }
  });
}

TEST_CASE("threads: handlers run on their own executor, not the endpoint's") {
  on_each_backend([](pool& rig) {
    asio::io_context mine;
    int completions = 0;
    const auto count = [&](std::error_code error, auto&&... /*results*/) {
      CHECK(mine.get_executor().running_in_this_thread());
      CHECK_FALSE(error);
      ++completions;
    };
    for (int i = 0; i < 200; ++i) {
      on(rig.server, [&] { rig.server.recv(asio::bind_executor(mine, count)); });
      on(rig.client, [&] { rig.client.send(rig.to_server, message{"x"}, asio::bind_executor(mine, count)); });
    }
    mine.run_for(120s);
    rig.stop();  // A thread that has handed a handler over may still be letting go of `mine`.
    CHECK(completions == 400);
  });
}

TEST_CASE("threads: endpoints come and go on many strands of one running context") {
  for (const backend kind : available_backends()) {
    pool rig{{.backend = kind}};
    std::future<void> serving = spawn(rig.server, echo(rig.server, 100));
    const auto visit = [](backend chosen, address server) -> asio::awaitable<void> {
      for (int i = 0; i < 25; ++i) {
        const auto executor = co_await asio::this_coro::executor;
        const endpoint_options options{.backend = chosen};
        endpoint visitor{executor, "127.0.0.1:0", options};
        co_await ask(visitor, visitor.peer_at(server), 1);
      }
    };
    std::vector<std::future<void>> visitors;
    for (int i = 0; i < 4; ++i) {
      const asio::any_io_executor strand = asio::make_strand(rig.io);
      visitors.push_back(asio::co_spawn(strand, visit(kind, rig.server.local_address()), asio::use_future));
    }
    for (std::future<void>& each : visitors) await(std::move(each));
    await(std::move(serving));
  }
}

TEST_CASE("threads: one that ends gives back its cache, and a message that outlasts the cache" *
          doctest::skip(UET_SANITIZED)) {
  const auto heap_in_use = [] {
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
  };
  const std::size_t before = heap_in_use();
  std::jthread{[&] {
    thread_local const message outlasts_the_cache{8 * mib};
    { const message goes_to_the_cache{8 * mib}; }
    CHECK(heap_in_use() > before + 12 * mib);
  }}.join();
  CHECK(heap_in_use() < before + 4 * mib);
}

}  // namespace
}  // namespace uet::test
