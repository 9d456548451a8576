#include <asio/bind_cancellation_slot.hpp>
#include <asio/bind_executor.hpp>
#include <asio/experimental/awaitable_operators.hpp>
#include <asio/io_context_strand.hpp>
#include <asio/redirect_error.hpp>
#include <asio/steady_timer.hpp>
#include <asio/strand.hpp>
#include <asio/version.hpp>

#include "support/use_future.hpp"
#include "system/loopback.hpp"

#if ASIO_VERSION >= 102400
#include <asio/as_tuple.hpp>
#include <asio/deferred.hpp>
namespace newer = asio;
#else
#include <asio/experimental/as_tuple.hpp>
#include <asio/experimental/deferred.hpp>
namespace newer = asio::experimental;
#endif

namespace uet::test {
namespace {

struct token_rig : endpoint_pair {
  void run(asio::awaitable<void> body) {
    bool done = false;
    asio::co_spawn(io, std::move(body), [&done](const std::exception_ptr& error) {
      done = true;
      if (error) std::rethrow_exception(error);
    });
    run_until([&done] { return done; });
  }
};

asio::awaitable<void> converse(endpoint& client, endpoint& server) {
  const peer to_server = co_await client.connect(server.local_address().to_string(), {.stream = "greeting"});
  co_await client.send(to_server, asio::buffer("hi", 2), {.tag = 7, .immediate = 9, .timeout = patience});
  message request = co_await server.recv({.ignore = any_tag});
  CHECK(request.tag() == 7);
  CHECK(request.immediate() == 9);
  const peer to_client = request.source();
  CHECK(server.details(to_client).stream == "greeting");
  co_await server.send(to_client, std::move(request));

  std::array<char, 8> reply{};
  const message_info info = co_await client.recv(reply, {.from = to_server});
  CHECK(std::string_view{reply.data(), info.length} == "hi");
  co_await client.close();
}

TEST_CASE_FIXTURE(token_rig, "tokens: co_await is the default") { run(converse(client, server)); }

asio::awaitable<void> fail_three_ways(endpoint& client, peer to_server, endpoint& server) {
  std::error_code error;
  try {
    co_await server.recv({.timeout = 1ms});
  } catch (const std::system_error& thrown) {
    error = thrown.code();
  }
  CHECK(error == errc::timed_out);

  co_await client.send(peer{}, asio::buffer("x", 1), asio::redirect_error(asio::use_awaitable, error));
  CHECK(error == errc::invalid_peer);

  co_await client.send(to_server, std::string_view{"too long"});
  std::array<char, 3> small{};
  const auto [cut, info] = co_await server.recv(small, newer::as_tuple(asio::use_awaitable));
  CHECK(cut == errc::truncated);
  CHECK(info.length == 8);
}

TEST_CASE_FIXTURE(token_rig, "tokens: a failure is thrown, redirected or returned in a tuple with its length") {
  run(fail_three_ways(client, to_server, server));
}

asio::awaitable<void> race_a_timer(endpoint& server) {
  using namespace asio::experimental::awaitable_operators;
  asio::steady_timer timer{server.get_executor(), 1ms};
  const auto winner = co_await (server.recv() || timer.async_wait(asio::use_awaitable));
  CHECK(winner.index() == 1);
}

TEST_CASE_FIXTURE(token_rig, "tokens: a receive that loses a race with a timer is withdrawn") {
  run(race_a_timer(server));
  CHECK(server.stats().operations == 0);
  transfer(client, server, 10);
}

TEST_CASE_FIXTURE(endpoint_pair, "tokens: a future gives the result or throws") {
  std::future<message> received = server.recv(asio::use_future);
  std::future<void> sent = client.send(to_server, message{"hello"}, asio::use_future);
  std::future<void> refused = client.send(peer{}, message{"hello"}, asio::use_future);
  run_until([&] { return sent.wait_for(0s) == std::future_status::ready; });
  CHECK(received.get().text() == "hello");
  CHECK(thrown_by([&] { refused.get(); }).code() == errc::invalid_peer);
}

TEST_CASE_FIXTURE(endpoint_pair, "tokens: a deferred operation keeps its arguments, and starts only when launched") {
  auto send = client.send(peer{to_server}, std::string(100, 'd'), {.tag = 3}, newer::deferred);
  auto receive = server.recv({.tag = 3}, newer::deferred);
  auto connect = client.connect(to_server.to_string(), {.stream = std::string(100, 's')}, newer::deferred);
  run_for(2ms);
  CHECK(client.stats().packets_sent + server.stats().operations == 0);

  const outcome<peer> connected;
  std::move(connect)(connected);
  CHECK_FALSE(wait(connected));
  const outcome<message> received;
  std::move(send)(outcome<>{});
  std::move(receive)(received);
  CHECK_FALSE(wait(received));
  CHECK(received->text() == std::string(100, 'd'));
  CHECK(server.details(received->source()).stream == std::string(100, 's'));
}

TEST_CASE_FIXTURE(endpoint_pair, "tokens: a handler runs on its own executor, and keeps that from running out") {
  asio::io_context other;
  const outcome<message> received;
  server.recv(asio::bind_executor(other, received));
  other.poll();
  CHECK_FALSE(other.stopped());

  const outcome<> sent;
  client.send(to_server, message{"hello"}, sent);
  CHECK_FALSE(wait(sent));
  CHECK_FALSE(received.done());
  other.run_for(patience);
  CHECK(other.stopped());
  CHECK(received->text() == "hello");
}

TEST_CASE_FIXTURE(endpoint_pair, "tokens: a handler runs inside either kind of strand") {
  const auto check = [this](const auto& strand) {
    const outcome<> done;
    client.send(to_server, message{"hello"}, asio::bind_executor(strand, [&](std::error_code error) {
                  CHECK(strand.running_in_this_thread());
                  done(error);
                }));
    CHECK_FALSE(wait(done));
  };
  check(asio::make_strand(io));
  check(asio::io_context::strand{io});
}

TEST_CASE_FIXTURE(endpoint_pair, "tokens: each type of cancellation ends a receive, and a late one does nothing") {
  using enum asio::cancellation_type;
  asio::cancellation_signal signal;
  for (const asio::cancellation_type type : {terminal, partial, total}) {
    const outcome<message> received;
    server.recv(asio::bind_cancellation_slot(signal.slot(), received));
    run_for(1ms);
    signal.emit(none);
    CHECK(server.stats().operations == 1);
    signal.emit(type);
    signal.emit(type);
    CHECK_FALSE(received.done());
    CHECK(wait(received) == asio::error::operation_aborted);
    CHECK_FALSE(signal.slot().has_handler());
    signal.emit(type);
  }
  transfer(client, server, 10);
}

TEST_CASE_FIXTURE(endpoint_pair, "tokens: total cancellation spares a send that has left, and terminal ends it") {
  const plain_socket silent;
  asio::cancellation_signal signal;
  const outcome<> sent;
  client.send(client.peer_at(silent.local()), message{"x"}, asio::bind_cancellation_slot(signal.slot(), sent));
  run_until([&] { return client.stats().packets_sent > 0; });
  signal.emit(asio::cancellation_type::total);
  CHECK(client.stats().operations > 0);
  signal.emit(asio::cancellation_type::terminal);
  CHECK(wait(sent) == errc::cancelled);
  CHECK(may_have_arrived(sent.error()));
}

struct allocations {
  int made = 0;
  int live = 0;
};

template <class T>
struct counting_allocator {
  using value_type = T;

  explicit counting_allocator(allocations& tally) : counts(&tally) {}
  template <class U>
  counting_allocator(const counting_allocator<U>& other) : counts(other.counts) {}

  T* allocate(std::size_t count) {
    ++counts->made;
    ++counts->live;
    return std::allocator<T>{}.allocate(count);
  }
  void deallocate(T* block, std::size_t count) {
    --counts->live;
    std::allocator<T>{}.deallocate(block, count);
  }
  bool operator==(const counting_allocator&) const = default;

  allocations* counts;
};

struct allocating_handler {
  using allocator_type = counting_allocator<void>;
  allocator_type get_allocator() const { return allocator_type{*counts}; }

  void operator()(std::error_code error) const {
    CHECK(counts->live == 0);
    done(error);
  }

  allocations* counts;
  outcome<> done;
};

TEST_CASE_FIXTURE(endpoint_pair, "tokens: a handler's allocator holds it throughout, and is repaid before the call") {
  allocations counts;
  const allocating_handler here{&counts};
  client.send(to_server, message{"x"}, here);
  CHECK(counts.live == 1);
  CHECK_FALSE(wait(here.done));

  asio::io_context other;
  const allocating_handler elsewhere{&counts};
  client.send(to_server, message{"x"}, asio::bind_executor(other, elsewhere));
  run_until([&] { return client.stats().messages_sent == 2; });
  CHECK(counts.live == 1);
  other.run_for(patience);
  CHECK(elsewhere.done.succeeded());
  CHECK(counts.made == 3);
}

TEST_CASE_FIXTURE(endpoint_pair, "tokens: a handler may be move-only or over-aligned") {
  struct alignas(256) aligned_handler {
    void operator()(std::error_code error) && { (*done)(error); }
    std::unique_ptr<outcome<>> done;
  };
  const std::vector<outcome<>> sends(8);
  for (const outcome<>& sent : sends) {
    client.send(to_server, message{"x"}, aligned_handler{std::make_unique<outcome<>>(sent)});
  }
  for (const outcome<>& sent : sends) CHECK_FALSE(wait(sent));
}

}  // namespace
}  // namespace uet::test
