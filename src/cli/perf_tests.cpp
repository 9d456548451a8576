#include "perf_tests.hpp"

namespace uet::cli {
namespace {

void record(perf_run& run, clock::time_point began) {
  constexpr std::size_t most_samples = std::size_t{1} << 22;
  std::vector<float>& samples = run.round_trips_us;
  samples.push_back(static_cast<float>(microseconds(clock::now() - began)));
  if (samples.size() < most_samples) return;
  for (std::size_t i = 0; i < most_samples / 2; ++i) samples[i] = samples[2 * i];  // Thin them evenly.
  samples.resize(most_samples / 2);
  run.sample_period *= 2;
}

/// Numbers, fills and times one worker's operations.
class operations {
 public:
  explicit operations(perf_run& run) : run_(run), own_(run.settings.verify ? run.settings.size : 0) {}

  /// Ends the last operation and begins another, unless the run is over.
  bool next() {
    if (std::exchange(any_, true)) end();
    if (run_.stopping) return false;
    number_ = run_.started++;
    if (run_.settings.verify) pattern::fill(own_.bytes(), number_);
    timed_ = (number_ & (run_.sample_period - 1)) == 0;
    if (timed_) began_ = clock::now();
    return true;
  }

  std::span<const std::byte> bytes() const { return run_.settings.verify ? own_.bytes() : run_.filler.bytes(); }
  std::uint64_t number() const { return number_; }
  send_options options() const {
    return {.tag = data_tag, .immediate = run_.settings.verify ? std::optional{number_} : std::nullopt};
  }
  void check(std::span<const std::byte> echoed, std::uint64_t number) {
    if (echoed.size() != run_.settings.size || (run_.settings.verify && !pattern::matches(echoed, number)))
      ++run_.errors;
  }

 private:
  void end() {
    ++run_.finished;
    if (timed_) record(run_, began_);
  }

  perf_run& run_;
  message own_;
  std::uint64_t number_ = 0;
  clock::time_point began_;
  bool timed_ = false;
  bool any_ = false;
};

asio::awaitable<void> ping_pong(perf_run& run) {
  for (operations each{run}; each.next();) {
    co_await run.ep.send(run.server, each.bytes(), each.options());
    const message reply = co_await run.ep.recv({.tag = data_tag, .from = run.server});
    each.check(reply.bytes(), each.number());
  }
}

asio::awaitable<void> keep_sending(perf_run& run) {
  for (operations each{run}; each.next();) co_await run.ep.send(run.server, each.bytes(), each.options());
}

// A message's round trip here is from entering the window to being acknowledged.
asio::awaitable<void> stream(perf_run& run) {
  channel out = co_await run.ep.open_channel(run.server, run.id);
  const std::uint64_t sample_period = std::bit_ceil((std::size_t{64} << 10) / (run.settings.size + 1));
  for (std::uint64_t number = 0; !run.stopping; ++number) {
    if (run.settings.verify) {
      run.filler = message{run.settings.size};
      pattern::fill(run.filler.bytes(), number);
    }
    if (!out.try_send(run.filler)) co_await out.send(run.filler);
    if ((number & (sample_period - 1)) != 0) continue;
    out.acked(number + 1,
              [&run, began = clock::now()](std::error_code /*error*/, std::uint64_t /*count*/) { record(run, began); });
  }
  run.finished = co_await out.close();
}

asio::awaitable<void> keep_calling(perf_run& run) {
  for (operations each{run}; each.next();) {
    const call_options options{.arguments = run.settings.verify ? arguments{each.number()} : arguments{}};
    const message reply = co_await run.ep.call(run.server, run.id, each.bytes(), options);
    each.check(reply.bytes(), each.number());
  }
}

// Under --verify each worker has a slot of its own, and reads back what it wrote.
asio::awaitable<void> keep_writing(perf_run& run) {
  const bool verify = run.settings.verify;
  const std::uint64_t offset = counter_room + (verify ? run.workers++ * run.settings.size : 0);
  message found{verify ? run.settings.size : 0};
  for (operations each{run}; each.next();) {
    co_await run.ep.write(run.server, run.memory, offset, each.bytes());
    if (!verify) continue;
    co_await run.ep.read(run.server, run.memory, offset, found);
    each.check(found.bytes(), each.number());
  }
}

asio::awaitable<void> keep_reading(perf_run& run) {
  message own{run.settings.verify ? run.settings.size : 0};
  const std::span<std::byte> buffer = run.settings.verify ? own.bytes() : run.filler.bytes();
  for (operations each{run}; each.next();) {
    if (run.settings.verify) std::ranges::fill(buffer, std::byte{});
    co_await run.ep.read(run.server, run.memory, counter_room, buffer);
    each.check(buffer, 0);
  }
}

asio::awaitable<void> keep_adding(perf_run& run) {
  const bool alone = run.settings.in_flight <= 1;
  for (operations each{run}; each.next();) {
    const std::uint64_t old = co_await run.ep.fetch_add(run.server, run.memory, 0, std::uint64_t{1});
    if (alone && old != each.number()) ++run.errors;
  }
}

}  // namespace

std::span<const perf_test> perf_tests() {
  static constexpr std::array tests{
      perf_test{"latency", service::echo, concurrency::one, true, ping_pong},
      perf_test{"rate", service::sink, concurrency::many, true, keep_sending},
      perf_test{"bandwidth", service::sink, concurrency::many, true, keep_sending},
      perf_test{"stream", service::stream, concurrency::one, true, stream},
      perf_test{"call", service::calls, concurrency::one_unless_asked, true, keep_calling},
      perf_test{"write", service::memory, concurrency::many, false, keep_writing},
      perf_test{"read", service::memory, concurrency::many, false, keep_reading},
      perf_test{"atomic", service::memory, concurrency::one_unless_asked, true, keep_adding},
  };
  return tests;
}

std::vector<std::string> perf_test_names() {
  std::vector<std::string> names;
  for (const perf_test& each : perf_tests()) names.emplace_back(each.name);
  return names;
}

}  // namespace uet::cli
