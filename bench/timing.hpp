#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <ctime>
#include <exception>
#include <vector>

inline void rethrow(const std::exception_ptr& error) {
  if (error) std::rethrow_exception(error);
}

inline double microseconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double, std::micro>{std::chrono::steady_clock::now() - start}.count();
}

/// Counts the operations of one run, after a warm-up, and reports them in the JSON keys of `uet perf`.
class timed_run {
 public:
  using clock = std::chrono::steady_clock;

  explicit timed_run(double seconds)
      : length_(std::chrono::duration_cast<clock::duration>(std::chrono::duration<double>{seconds})) {}

  bool going() const { return going_; }
  /// `began` is needed only for percentiles. Without it, the clock is read for one operation in many.
  void count(std::size_t bytes, clock::time_point began = {}) {
    if (!going_) return;
    ++operations_;
    bytes_ += bytes;
    if (began == clock::time_point{} && operations_ % 64 != 0) return;
    const clock::time_point now = clock::now();
    if (began != clock::time_point{}) round_trips_.push_back(now - began);
    if (warm_ && now - start_ >= length_) {
      report(now);
    } else if (!warm_ && now - start_ >= length_ / 5) {
      *this = timed_run{std::chrono::duration<double>{length_}.count()};
      warm_ = true;
    }
  }

 private:
  void report(clock::time_point now) {
    going_ = false;
    const double cpu_us = 1e6 * static_cast<double>(std::clock() - cpu_start_) / CLOCKS_PER_SEC;
    const double seconds = std::chrono::duration<double>{now - start_}.count();
    std::ranges::sort(round_trips_);
    const auto percentile_us = [this](std::size_t rank) {
      return round_trips_.empty()
                 ? 0
                 : std::chrono::duration<double, std::micro>{round_trips_[round_trips_.size() * rank / 100]}.count();
    };
    const auto operations = static_cast<double>(operations_);
    fmt::print(R"({{"ops_per_s":{},"bytes_per_s":{},"p50_us":{},"p99_us":{},"cpu_us":{}}})"
               "\n",
               operations / seconds, static_cast<double>(bytes_) / seconds, percentile_us(50), percentile_us(99),
               cpu_us / operations);
  }

  clock::duration length_;
  clock::time_point start_ = clock::now();
  std::clock_t cpu_start_ = std::clock();
  bool warm_ = false;
  bool going_ = true;
  std::size_t operations_ = 0;
  std::size_t bytes_ = 0;
  std::vector<clock::duration> round_trips_;
};
