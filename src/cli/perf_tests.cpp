#include "perf_tests.hpp"

namespace uet::cli {
namespace {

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
  send_options options() const {
    return {.tag = data_tag, .immediate = run_.settings.verify ? std::optional{number_} : std::nullopt};
  }
  void check_echo(std::span<const std::byte> echoed) {
    if (echoed.size() != run_.settings.size || (run_.settings.verify && !pattern::matches(echoed, number_)))
      ++run_.errors;
  }

 private:
  static constexpr std::size_t most_samples = std::size_t{1} << 22;

  void end() {
    ++run_.finished;
    if (!timed_) return;
    std::vector<float>& samples = run_.round_trips_us;
    samples.push_back(static_cast<float>(microseconds(clock::now() - began_)));
    if (samples.size() < most_samples) return;
    for (std::size_t i = 0; i < most_samples / 2; ++i) samples[i] = samples[2 * i];  // Thin them evenly.
    samples.resize(most_samples / 2);
    run_.sample_period *= 2;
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
    each.check_echo(reply.bytes());
  }
}

asio::awaitable<void> keep_sending(perf_run& run) {
  for (operations each{run}; each.next();) co_await run.ep.send(run.server, each.bytes(), each.options());
}

}  // namespace

std::span<const perf_test> perf_tests() {
  static constexpr std::array tests{
      perf_test{"latency", service::echo, false, ping_pong},
      perf_test{"rate", service::sink, true, keep_sending},
      perf_test{"bandwidth", service::sink, true, keep_sending},
  };
  return tests;
}

std::vector<std::string> perf_test_names() {
  std::vector<std::string> names;
  for (const perf_test& each : perf_tests()) names.emplace_back(each.name);
  return names;
}

}  // namespace uet::cli
