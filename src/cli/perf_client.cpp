#include <fmt/format.h>

#include <algorithm>
#include <asio/redirect_error.hpp>
#include <asio/steady_timer.hpp>

#include "interruption.hpp"
#include "perf_tests.hpp"
#include "progress.hpp"

namespace uet::cli {
namespace {

constexpr auto perf_patience = 5s;

double percentile(std::vector<float>& samples, double share) {
  if (samples.empty()) return 0;
  const auto rank = samples.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(samples.size() - 1));
  std::ranges::nth_element(samples, rank);
  return *rank;
}

void print_result(perf_run& run, clock::duration elapsed) {
  const double ops_per_s = static_cast<double>(run.finished) / std::chrono::duration<double>{elapsed}.count();
  const double bytes_per_s = ops_per_s * static_cast<double>(run.settings.size);
  const double p50 = percentile(run.round_trips_us, 0.5);
  const double p99 = percentile(run.round_trips_us, 0.99);
  const std::string backend = run.ep.stats(run.server).on_verbs ? "verbs" : run.ep.link().backend;
  const std::uint64_t resent = run.ep.stats().retransmissions;
  if (run.settings.json) {
    fmt::print(R"({{"test":"{}","size":{},"ops_per_s":{:.1f},"bytes_per_s":{:.1f},"p50_us":{:.2f},"p99_us":{:.2f},)"
               R"("errors":{},"retransmissions":{},"backend":"{}"}})"
               "\n",
               run.settings.test, run.settings.size, ops_per_s, bytes_per_s, p50, p99, run.errors, resent, backend);
  } else {
    fmt::print(
        "{} of {} B on {}: {:.0f} ops/s, {:.3f} GB/s, round trip p50 {:.1f} us, p99 {:.1f} us, {} resent, {} errors\n",
        run.settings.test, run.settings.size, backend, ops_per_s, bytes_per_s / 1e9, p50, p99, resent, run.errors);
  }
}

std::size_t workers_for(const perf_test& test, const perf_settings& settings) {
  if (settings.in_flight != 0 && test.concurrency != concurrency::one) return settings.in_flight;
  if (test.concurrency != concurrency::many) return 1;
  return std::clamp<std::size_t>((std::size_t{4} << 20) / std::max<std::size_t>(settings.size, 1), 2, 1024);
}

asio::awaitable<clock::duration> measure(perf_run& run, const perf_test& test, const interruption& ctrl_c) {
  std::size_t working = workers_for(test, run.settings);
  run.sample_period = working > 16 ? 16 : 1;
  asio::steady_timer timer{run.ep.get_executor()};
  const clock::time_point began = clock::now();
  for (std::size_t i = working; i != 0; --i) {
    asio::co_spawn(run.ep.get_executor(), test.worker(run), [&](const std::exception_ptr& error) {
      rethrow(error);
      if (--working == 0) timer.cancel();
    });
  }
  const clock::time_point end = began + from_seconds(run.settings.seconds);
  for (progress_line progress{began, run.settings.size}; timer.expiry() < end && !ctrl_c.happened();) {
    timer.expires_at(std::min(end, clock::now() + progress_line::period));
    co_await timer.async_wait(asio::use_awaitable);
    progress.show(run.finished);
  }
  run.stopping = true;
  timer.expires_at(clock::time_point::max());
  std::error_code cancelled_by_last_worker;
  co_await timer.async_wait(asio::redirect_error(asio::use_awaitable, cancelled_by_last_worker));
  co_return clock::now() - began;
}

asio::awaitable<void> conduct(perf_run& run, interruption& ctrl_c) {
  const perf_settings& settings = run.settings;
  const perf_test& test = *std::ranges::find(perf_tests(), settings.test, &perf_test::name);
  run.server = co_await run.ep.connect(settings.server, {.timeout = perf_patience, .stream = "uet perf"});
  message request = pack<4>({static_cast<std::uint64_t>(test.service), settings.size,
                             settings.verify ? workers_for(test, settings) : 1, settings.verify ? 1U : 0U});
  co_await run.ep.send(run.server, std::move(request), {.tag = begin_tag, .timeout = perf_patience});
  std::error_code error;
  const message ready = co_await run.ep.recv({.tag = ready_tag, .from = run.server, .timeout = perf_patience},
                                             asio::redirect_error(asio::use_awaitable, error));
  if (error) throw std::system_error{error, run.server.to_string() + " does not answer as `uet perf --listen` would"};
  run.id = static_cast<std::uint32_t>(ready.immediate().value_or(0));
  if (test.service == service::memory) run.memory = remote_region::decode(ready.bytes());

  ctrl_c.grace = 2s;  // To end the run in order, and print what was measured.
  const clock::duration elapsed = co_await measure(run, test, ctrl_c);

  co_await run.ep.send(run.server, message{}, {.tag = end_tag});
  const message tally = co_await run.ep.recv({.tag = tally_tag, .from = run.server});
  const auto [received, damaged] = unpack<2>(tally);
  run.errors += damaged;
  if (test.counted) run.errors += std::max(received, run.finished) - std::min(received, run.finished);
  print_result(run, elapsed);
  co_await run.ep.close({.timeout = perf_patience});
}

}  // namespace

int perf_client(perf_settings settings, const endpoint_settings& network) {
  if (settings.test == "atomic") settings.size = sizeof(std::uint64_t);
  asio::io_context io{1};
  endpoint ep = network.open(io);
  perf_run run{.ep = ep, .settings = settings, .filler = message{settings.verify ? 0 : settings.size}};
  interruption ctrl_c{io};
  ctrl_c.run(conduct(run, ctrl_c));
  return run.errors == 0 ? ctrl_c.exit_status() : 1;
}

}  // namespace uet::cli
