#include "operations/rig.hpp"

namespace uet::test {
namespace {

constexpr handler_id mirrored = 1;
constexpr handler_id under_test = 2;

asio::awaitable<reply> answer_after(sim::network& net, duration time, message request) {
  co_await net.sleep(time);
  co_return mirror(std::move(request));
}

/// `b` mirrors calls to `mirrored` at once, and may mirror those to `under_test` slowly.
struct call_bed : bed {
  explicit call_bed(const endpoint_options& options = {}) : bed(options) {
    serve(b, mirrored, [this](message request) { return ++runs, mirror(std::move(request)); });
  }
  void serve_slowly(duration time) {
    serve_later(b, under_test, [this, time](message request) {
      ++runs;
      return answer_after(net, time, std::move(request));
    });
  }
  void check_still_serves() { CHECK(get(call(a, b, mirrored, message{"again"})).text() == "again"); }

  int runs = 0;
};

TEST_CASE_FIXTURE(call_bed, "calls: short and medium forms carry their arguments and an aligned payload both ways") {
  for (const std::size_t size : {std::size_t{0}, std::size_t{1}, 8 * kib - 3, 100 * kib, 3 * mib}) {
    for (const arguments& numbers : {arguments{}, arguments{7}, arguments{1, 2, 3, 4, 5, 6, 7, ~std::uint64_t{0}}}) {
      CAPTURE(size);
      const message answer = get(call(a, b, mirrored, patterned_message(size), {.arguments = numbers}));
      CHECK(is_patterned(answer, size));
      CHECK(answer.arguments() == numbers);
      CHECK(answer.source() == a.handle(b));
      CHECK(reinterpret_cast<std::uintptr_t>(answer.data()) % 8 == 0);
    }
  }
  CHECK(runs == 15);
  settle();
}

TEST_CASE_FIXTURE(call_bed, "calls: a long request is in place before its handler runs, and so is a long reply") {
  const region at_server = b->register_memory(message{100 * kib}, access::write);
  const region at_client = a->register_memory(message{100 * kib}, access::write);
  serve(b, under_test, [&](const message& request) {
    CHECK(request.empty());
    CHECK(request.placed().data() == at_server.bytes().data() + 24);
    CHECK(same(request.placed(), patterned(50 * kib, 1)));
    return reply{{request.arguments()[0] + 1}, patterned_message(60 * kib, 2), placement{at_client.descriptor(), 5}};
  });
  net.filter = treat(longer_than(4 * kib), {.extra_delay = 100us}, 2);
  const message answer = get(call(a, b, under_test, patterned_message(50 * kib, 1),
                                  {.arguments = {41}, .into = placement{at_server.descriptor(), 24}}));
  CHECK(answer.arguments() == arguments{42});
  CHECK(answer.placed().data() == at_client.bytes().data() + 5);
  CHECK(same(answer.placed(), patterned(60 * kib, 2)));
  settle();
}

TEST_CASE("calls: whatever happens to any one packet, the handler runs once and the reply comes") {
  disturb_each_packet([](const packet_filter& filter) {
    call_bed t;
    t.net.filter = filter;
    CHECK(is_patterned(t.get(call(t.a, t.b, mirrored, patterned_message(10 * kib))), 10 * kib));
    t.settle();
    CHECK(t.runs == 1);
  });
}

asio::awaitable<void> say_nothing(const message& /*request*/) { co_return; }

TEST_CASE_FIXTURE(call_bed, "calls: a handler may return nothing, text, a number or arguments") {
  b->serve(10, [](const message&) {});
  b->serve(11, say_nothing);
  b->serve(12, [](const message&) { return std::string{"text"}; });
  b->serve(13, [](const message&) { return std::size_t{5}; });
  b->serve(14, [](const message&) { return arguments{1, 2}; });
  CHECK(get(call(a, b, 10, message{"x"})).empty());
  CHECK(get(call(a, b, 11, message{"x"})).empty());
  CHECK(get(call(a, b, 12)).text() == "text");
  const message number = get(call(a, b, 13));
  CHECK(number.empty());
  CHECK(number.arguments() == arguments{5});
  CHECK(get(call(a, b, 14)).arguments() == arguments{1, 2});
}

asio::awaitable<reply> ask_the_caller(node& self, message request) {
  const peer caller = request.source();
  message answer = co_await self->call(caller, mirrored, std::move(request));
  co_return mirror(std::move(answer));
}

TEST_CASE_FIXTURE(call_bed, "calls: a handler may make calls, and an endpoint may call itself") {
  serve(a, mirrored, mirror);
  serve_later(b, under_test, [this](message request) { return ask_the_caller(b, std::move(request)); });
  CHECK(get(call(a, b, under_test, message{"there and back"})).text() == "there and back");
  CHECK(is_patterned(get(call(b, b, under_test, patterned_message(2 * mib))), 2 * mib));
  CHECK(runs == 1);
  settle();
}

TEST_CASE_FIXTURE(call_bed, "calls: they never match a receive") {
  const operation<message> at_server = b.recv({.ignore = any_tag});
  const operation<message> at_client = a.recv({.ignore = any_tag});
  check_still_serves();
  CHECK_FALSE(at_server.done());
  CHECK_FALSE(at_client.done());
}

TEST_CASE_FIXTURE(call_bed, "calls: a missing handler returns the request, naming it") {
  const std::error_code error = wait(call(a, b, 77));
  CHECK_REFUSED(error, errc::no_such_handler);
  CHECK(mentions(error.message(), "handler 77"));
  check_still_serves();
  b->stop_serving(mirrored);
  CHECK_REFUSED(wait(call(a, b, mirrored, patterned_message(2 * mib))), errc::no_such_handler);
  CHECK(b.stats().calls_refused == 2);
  settle();
}

asio::awaitable<reply> throw_later(sim::network& net) {
  co_await net.sleep(1ms);
  throw std::runtime_error{"late\x1b[2J"};
}

TEST_CASE_FIXTURE(call_bed, "calls: what a handler throws reaches the caller as text, and the server carries on") {
  serve(b, 10, [](const message&) -> reply { throw std::runtime_error{"disk full"}; });
  serve(b, 11, [](const message&) -> reply { throw 42; });
  serve_later(b, 12, [this](const message&) { return throw_later(net); });
  for (const auto& [id, text] : {std::pair{10U, "disk full"}, {11U, "not a std::exception"}, {12U, "late\\x1b"}}) {
    const std::error_code error = wait(call(a, b, id));
    CHECK(error == errc::handler_failed);
    CHECK(may_have_arrived(error));
    CHECK_MESSAGE(mentions(error.message(), text), error);
  }
  check_still_serves();
  settle();
}

TEST_CASE_FIXTURE(call_bed, "calls: a wrong job, and a server that is not there, are named") {
  node stranger{net, "192.0.2.3", {.job = 9}};
  CHECK_REFUSED(wait(call(stranger, b, mirrored)), errc::job_mismatch);
  CHECK(wait(call(a, address::parse("192.0.2.99"), mirrored)) == errc::peer_unreachable);
  CHECK(runs == 0);
}

TEST_CASE_FIXTURE(call_bed, "calls: a long request with a bad key, offset, length or right runs no handler") {
  const region memory = b->register_memory(message{100}, access::write);
  const region read_only = b->register_memory(message{100}, access::read);
  const auto place = [this](const remote_region& target, std::uint64_t offset, std::size_t size) {
    return wait(call(a, b, mirrored, patterned_message(size), {.into = placement{target, offset}}));
  };
  const std::uint64_t key = memory.descriptor().key;
  CHECK_REFUSED(place(memory.descriptor(), 100, 1), errc::bad_range);
  CHECK_REFUSED(place({key, 1000, access::write}, 0, 101), errc::bad_range);
  CHECK_REFUSED(place({key + 1, 100, access::write}, 0, 1), errc::bad_key);
  CHECK_REFUSED(place({read_only.descriptor().key, 100, access::write}, 0, 1), errc::access_denied);
  CHECK(runs == 0);
  CHECK(all_zero(memory.bytes()));
  CHECK_FALSE(place(memory.descriptor(), 0, 100));
  settle();
}

TEST_CASE_FIXTURE(call_bed, "calls: a long reply that cannot be placed fails the call, saying why") {
  region gone = a->register_memory(message{100}, access::write);
  serve(b, under_test, [&](const message&) { return reply{{}, message{"x"}, placement{gone.descriptor()}}; });
  gone.revoke();
  const std::error_code error = wait(call(a, b, under_test));
  CHECK(error == errc::handler_failed);
  CHECK(mentions(error.message(), "no such region"));
  settle();
}

TEST_CASE("calls: a full server makes callers wait their turn, and refuses those that ask it to") {
  for (const endpoint_options& limits :
       {endpoint_options{.max_handlers = 2}, {.max_handlers_per_peer = 2}, {.peer_budget = 4 * kib}}) {
    call_bed t{limits};
    t.serve_slowly(10ms);
    std::vector<operation<message>> calls;
    for (std::uint64_t i = 0; i < 10; ++i) calls.push_back(call(t.a, t.b, under_test, patterned_message(3 * kib, i)));
    t.net.run_for(1ms);
    CHECK(t.runs == 2);
    CHECK_REFUSED(t.wait(call(t.a, t.b, under_test, {}, {.wait_for_room = false}), 1ms), errc::overloaded);
    for (std::uint64_t i = 0; i < 10; ++i) CHECK(is_patterned(t.get(calls[i]), 3 * kib, i));
    t.net.run_for(1ms);
    t.get(call(t.a, t.b, under_test, {}, {.wait_for_room = false}));
    CHECK(t.runs == 11);
    t.settle();
  }
}

TEST_CASE("calls: a caller that fills its share of the server does not hold up another") {
  call_bed t{{.max_handlers_per_peer = 2}};
  node other{t.net, "192.0.2.3"};
  t.serve_slowly(1s);
  for (int i = 0; i < 10; ++i) call(t.a, t.b, under_test);
  t.net.run_for(1ms);
  t.get(call(other, t.b, mirrored), 1ms);
  t.settle();
}

TEST_CASE_FIXTURE(call_bed, "calls: a slow handler is run once, and its request is not resent") {
  serve_slowly(1min);
  CHECK(get(call(a, b, under_test, message{"patience"}), 2min).text() == "patience");
  CHECK(runs == 1);
  CHECK(a.stats().retransmissions == 0);
  settle();
}

TEST_CASE_FIXTURE(call_bed, "calls: a late reply never meets a later call") {
  serve_slowly(10ms);
  const std::error_code error = wait(call(a, b, under_test, message{"first"}, {.timeout = 9ms}));
  CHECK(error == errc::timed_out);
  CHECK(may_have_arrived(error));
  CHECK(get(call(a, b, under_test, message{"second"})).text() == "second");

  const operation<message> never_sent = call(a, b, under_test);
  never_sent.cancel();
  CHECK_REFUSED(wait(never_sent), errc::cancelled);
  CHECK_REFUSED(wait(call(a, b, under_test, {}, {.timeout = 0s})), errc::timed_out);
  settle();
  CHECK(runs == 2);
}

TEST_CASE("calls: 10,000 abandoned calls with large replies leave nothing behind") {
  call_bed t{{.eager_limit = 20 * kib}};
  const std::array replies{message{20 * kib}, message{4 * mib}};
  serve(t.b, under_test,
        [&](const message&) { return reply{.payload = replies.at(++t.runs % 10 == 0 ? 0 : 1).share()}; });
  t.connect();
  while (std::cmp_less(t.runs, scaled(10'000))) {
    std::vector<operation<message>> calls;
    for (int i = 0; i < 5; ++i) calls.push_back(call(t.a, t.b, under_test, {}, {.timeout = 8us}));
    CHECK(t.wait(calls.back()) == errc::timed_out);
    t.net.run_for(100us);
  }
  CHECK(t.b.stats().handlers == 0);
  CHECK(t.b.stats().relayed_bytes == 0);
  t.check_still_serves();
  t.settle();
}

TEST_CASE_FIXTURE(call_bed, "calls: a coroutine keeps its captures and its request after it is unregistered") {
  auto captured = std::make_shared<std::string>("kept ");
  const std::weak_ptr<std::string> watched = captured;
  // NOLINTNEXTLINE(*-capturing-lambda-coroutines): that this is safe is what is tested
  b->serve(under_test, [this, captured = std::move(captured)](const message& request) -> asio::awaitable<std::string> {
    co_await net.sleep(10ms);
    co_return *captured + std::string{request.text()};
  });
  const operation<message> pending = call(a, b, under_test, message{"alive"});
  net.run_for(1ms);
  b->stop_serving(under_test);
  check_still_serves();
  CHECK_FALSE(watched.expired());
  CHECK(get(pending).text() == "kept alive");
  CHECK(watched.expired());
}

TEST_CASE_FIXTURE(call_bed, "calls: a handler may replace itself, or destroy its endpoint") {
  serve(b, under_test, [this, text = std::string(100, 'x')](const message&) {
    serve(b, under_test, [this](const message&) { return b.destroy(), reply{}; });
    return reply{.payload = message{text}};
  });
  connect();
  CHECK(get(call(a, b, under_test)).size() == 100);
  CHECK(wait(call(a, b, under_test)) == errc::peer_closed);
}

TEST_CASE_FIXTURE(call_bed, "calls: a server that dies or restarts fails the calls that it was serving") {
  for (const bool restarts : {true, false}) {
    serve_slowly(1min);
    connect();
    const operation<message> pending = call(a, b, under_test);
    net.run_for(1ms);
    restarts ? b.restart() : b.crash();
    const std::error_code error = wait(pending, 15s);
    CHECK(error == (restarts ? errc::peer_restarted : errc::peer_unreachable));
    CHECK(may_have_arrived(error));
  }
  settle();
}

TEST_CASE_FIXTURE(call_bed, "calls: a caller does not wait for ever on a server that gave its reply up") {
  a.options.peer_timeout.reset();
  a.restart();
  serve_slowly(1ms);
  connect();
  const operation<message> pending = call(a, b, under_test);
  net.run_for(500us);
  net.filter = drop_all(any_packet);
  net.run_for(15s);
  REQUIRE(b.stats().handlers == 0);
  net.filter = nullptr;
  CHECK(may_have_arrived(wait(pending)));
  CHECK(pending.error());
  check_still_serves();
  settle();
}

TEST_CASE("calls: closing answers every call that was accepted, and refuses the rest") {
  call_bed t{{.max_handlers = 2}};
  serve(t.a, mirrored, mirror);
  serve_later(t.b, under_test, [&t](message request) { return ask_the_caller(t.b, std::move(request)); });
  t.connect();
  std::vector<operation<message>> calls;
  for (std::uint64_t i = 0; i < 10; ++i) calls.push_back(call(t.a, t.b, under_test, patterned_message(100, i)));
  t.run_until([&t] { return t.b.stats().handlers == 10; });
  const operation<> closing = t.b.close();
  CHECK_REFUSED(t.wait(call(t.a, t.b, mirrored)), errc::peer_closed);
  for (std::uint64_t i = 0; i < 10; ++i) CHECK(is_patterned(t.get(calls[i]), 100, i));
  t.get(closing);
  t.settle();
}

TEST_CASE_FIXTURE(call_bed, "calls: a small one overtakes bulk transfers to the same peer") {
  connect();
  check_still_serves();
  const duration idle = time([this] { check_still_serves(); });
  const region memory = b->register_memory(message{16 * mib}, access::read_write);
  bytes buffer(16 * mib);
  const std::vector<operation<>> bulk{write(a, b, memory.descriptor(), 0, buffer), a.send(b, message{16 * mib}),
                                      read(a, b, memory.descriptor(), 0, buffer)};
  for (int i = 0; i < 5; ++i) CHECK(time([this] { check_still_serves(); }) < 20 * idle);
  CHECK(count_done(bulk) == 0);
  get_all(bulk);
}

}  // namespace
}  // namespace uet::test
