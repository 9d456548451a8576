#pragma once

#include <string>
#include <uet/options.hpp>
#include <vector>

// Each command returns its exit status, and throws what it cannot deal with. All use only the public API.
namespace uet::cli {

struct perf_settings {
  std::string server;
  std::string test = "latency";
  std::size_t size = 64;
  double seconds = 2;
  std::size_t in_flight = 0;  ///< 0 lets the test choose.
  bool verify = false;
  bool json = false;
};

struct ping_settings {
  std::string server;
  unsigned count = 4;
  double interval = 0.2;
  double timeout = 2;
};

std::vector<std::string> perf_test_names();
int perf_client(perf_settings settings, const endpoint_options& options);
int perf_server(const std::string& local, const endpoint_options& options);
int ping(const ping_settings& settings, const endpoint_options& options);
int info();

}  // namespace uet::cli
