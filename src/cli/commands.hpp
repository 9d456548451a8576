#pragma once

#include <string>
#include <uet/endpoint.hpp>
#include <vector>

// Each command returns its exit status, and throws what it cannot deal with. All but `dump`, which shares
// the header codecs, use only the public API.
namespace uet::cli {

struct endpoint_settings {
  endpoint_options options;
  std::string verbs_device;  ///< The options can only view it.
  bool verbose = false;

  endpoint open(asio::io_context& io, std::string_view local = ":0") const;
};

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

struct dump_settings {
  std::string file;
  std::vector<std::uint16_t> ports;
  bool crc = false;
  bool json = false;
};

/// Throws if output has been lost, as to a full disk.
void flush_output();

std::vector<std::string> perf_test_names();
int perf_client(perf_settings settings, const endpoint_settings& network);
int perf_server(const std::string& local, const endpoint_settings& network);
int ping(const ping_settings& settings, const endpoint_settings& network);
int info();
int dump(const dump_settings& settings);

}  // namespace uet::cli
