#include <CLI/CLI.hpp>
#include <cmath>
#include <cstdio>
#include <uet/endpoint.hpp>

#include "commands.hpp"

namespace uet::cli {
namespace {

constexpr double a_day = 86400;

/// CLI::Range would let NaN through.
CLI::Validator seconds_from(double least) {
  const auto refuse_nan = [](const std::string& text) {
    return std::isnan(std::strtod(text.c_str(), nullptr)) ? "Value " + text + " is not a number" : std::string{};
  };
  return (CLI::Range(least, a_day) & CLI::Validator{refuse_nan, ""}).description("");
}

void add_endpoint_options(CLI::App& command, endpoint_options& options) {
  static const std::map<std::string, backend> backends{
      {"auto", backend::automatic}, {"uring", backend::uring}, {"socket", backend::socket}, {"verbs", backend::verbs}};
  command
      .add_option_function<std::string>(
          "--backend", [&options](const std::string& name) { options.backend = backends.at(name); },
          "How to reach the network")
      ->check(CLI::IsMember(backends));
  static std::string device;  // The options only view it.
  command.add_option_function<std::string>(
      "--verbs-device", [&options](const std::string& name) { options.verbs_device = device = name; },
      "RDMA device, as NAME or NAME:PORT");
  command.add_option_function<std::uint32_t>(
      "--gid-index", [&options](std::uint32_t index) { options.verbs_gid_index = index; }, "Its GID index");
  command.add_flag("--crc", options.crc, "End each packet with a CRC; both sides must agree");
  command.add_option("--job", options.job, "UET job number; both sides must agree");
}

int run(int argc, char** argv) {
  CLI::App app{"Measures and inspects endpoints of the uet library.", "uet"};
  app.set_version_flag("--version", "uet " + std::string{version()});
  app.require_subcommand(1);
  app.footer(
      "Examples:\n  uet perf --listen :4793\n  uet perf localhost:4793 --test bandwidth --size 1MiB\n  uet ping "
      "localhost:4793");
  endpoint_options options;

  perf_settings perf;
  std::string listen;
  CLI::App& perf_command = *app.add_subcommand("perf", "Run a benchmark, or serve them");
  CLI::Option* const server = perf_command.add_option("server", perf.server, "ADDR:PORT of `uet perf --listen`");
  CLI::Option* const listening =
      perf_command.add_option("--listen", listen, "Serve benchmarks on ADDR:PORT until stopped")->excludes(server);
  perf_command.add_option("--test", perf.test, "What to measure")
      ->check(CLI::IsMember(perf_test_names()))
      ->capture_default_str();
  perf_command.add_option("--size", perf.size, "Bytes in each message, such as 64, 4k or 1MiB")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->check(CLI::Range(std::size_t{0}, max_message_size).description(""))
      ->capture_default_str();
  perf_command.add_option("--seconds", perf.seconds, "How long to run")
      ->check(seconds_from(0.001))
      ->capture_default_str();
  perf_command.add_option("--in-flight", perf.in_flight, "Operations kept pending; each test has its own default")
      ->check(CLI::Range(1, 1 << 20).description(""));
  perf_command.add_flag("--verify", perf.verify, "Check that every message arrives once and intact");
  perf_command.add_flag("--json", perf.json, "Print the result as one JSON object");
  add_endpoint_options(perf_command, options);

  ping_settings pings;
  CLI::App& ping_command =
      *app.add_subcommand("ping", "Show whether an endpoint answers, its version and the round trip");
  ping_command.add_option("server", pings.server, "ADDR:PORT of any uet endpoint")->required();
  ping_command.add_option("-c,--count", pings.count, "Pings to send")
      ->check(CLI::Range(1, 1'000'000).description(""))
      ->capture_default_str();
  ping_command.add_option("-i,--interval", pings.interval, "Seconds between them")
      ->check(seconds_from(0.0))
      ->capture_default_str();
  ping_command.add_option("-W,--timeout", pings.timeout, "Seconds to wait for each")
      ->check(seconds_from(0.001))
      ->capture_default_str();
  add_endpoint_options(ping_command, options);

  const CLI::App& info_command = *app.add_subcommand("info", "List the back ends here, and why any is unavailable");

  try {
    app.parse(argc, argv);
    if (perf_command && !*server && !*listening) throw CLI::RequiredError{"A server address, or --listen,"};
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (info_command) return info();
  if (ping_command) return ping(pings, options);
  return *listening ? perf_server(listen, options) : perf_client(perf, options);
}

}  // namespace
}  // namespace uet::cli

int main(int argc, char** argv) try { return uet::cli::run(argc, argv); } catch (const std::exception& error) {
  std::cerr << "uet: " << error.what() << '\n';
  return 1;
}
