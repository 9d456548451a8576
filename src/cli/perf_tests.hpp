#pragma once

#include <span>

#include "commands.hpp"
#include "perf_protocol.hpp"
#include "running.hpp"

namespace uet::cli {

/// One run, shared by the client's coroutines.
struct perf_run {
  endpoint& ep;
  const perf_settings& settings;
  peer server;
  std::uint32_t id = 0;  ///< Of the run's channel or handler.
  remote_region memory;
  message filler;  ///< What every operation sends, unless each must differ to be verified.

  bool stopping = false;
  std::size_t workers = 0;
  std::uint64_t started = 0;
  std::uint64_t finished = 0;
  std::uint64_t errors = 0;
  /// Only one operation in this many is timed, as reading the clock costs a fair part of the cheapest.
  std::uint64_t sample_period = 1;
  std::vector<float> round_trips_us;
};

/// How many operations a test keeps in flight.
enum class concurrency : std::uint8_t { one, one_unless_asked, many };

struct perf_test {
  std::string_view name;
  cli::service service;
  cli::concurrency concurrency;
  /// Whether the server can count the operations.
  bool counted;
  /// Performs one operation after another until the run stops.
  asio::awaitable<void> (*worker)(perf_run&);
};

std::span<const perf_test> perf_tests();

}  // namespace uet::cli
