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

void add_file_option(CLI::App& command, const std::string& name, std::optional<file_name>& file,
                     const std::string& help) {
  command.add_option_function<std::string>(
             name, [&file](const std::string& text) { file = text; }, help)
      ->type_name("FILE");
}

void add_endpoint_options(CLI::App& command, endpoint_settings& network) {
  endpoint_options& options = network.options;
  static const std::map<std::string, backend> backends{
      {"auto", backend::automatic}, {"uring", backend::uring}, {"socket", backend::socket}, {"verbs", backend::verbs}};
  command
      .add_option_function<std::string>(
          "--backend", [&options](const std::string& name) { options.backend = backends.at(name); },
          "How to reach the network")
      ->check(CLI::IsMember(&backends));
  command.add_option("--verbs-device", network.verbs_device, "RDMA device")->type_name("NAME[:PORT]");
  command.add_option_function<std::uint32_t>(
      "--gid-index", [&options](std::uint32_t index) { options.verbs_gid_index = index; }, "Its GID index");
  command.add_flag("--crc", options.crc, "End each packet with a CRC; both sides must agree");
  add_file_option(command, "--key-file", options.key_file,
                  "Encrypt with a key from `uet keygen`; both sides must have it");
  command.add_option("--job", options.job, "UET job number; both sides must agree");
  add_file_option(command, "--capture", options.capture_file, "Write every packet to a pcap file");
  command.add_flag("-v,--verbose", network.verbose, "Log peers, drops and fallbacks to stderr");
}

CLI::App& add_perf(CLI::App& app, perf_settings& perf, std::string& listen) {
  CLI::App& command = *app.add_subcommand("perf", "Run a benchmark, or serve them");
  CLI::Option* const server = command.add_option("server", perf.server, "Where `uet perf --listen` runs");
  server->type_name("ADDR:PORT");
  command.add_option("--listen", listen, "Serve benchmarks until stopped")->type_name("ADDR:PORT")->excludes(server);
  command.add_option("--test", perf.test, "What to measure")
      ->check(CLI::IsMember(perf_test_names()))
      ->capture_default_str();
  command.add_option("--size", perf.size, "Bytes in each message, such as 64, 4k or 1MiB; k is 1024")
      ->type_name("SIZE")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->check(CLI::Range(std::size_t{0}, max_message_size).description(""))
      ->capture_default_str();
  command.add_option("--seconds", perf.seconds, "How long to run; Ctrl-C ends it early")
      ->check(seconds_from(0.001))
      ->capture_default_str();
  command.add_option("--in-flight", perf.in_flight, "Operations kept pending; each test has its own default")
      ->check(CLI::Range(1, 1 << 20).description(""));
  command.add_flag("--verify", perf.verify, "Check that every message arrives once and intact");
  command.add_flag("--json", perf.json, "Print the result as one JSON object");
  command.footer(R"(Examples:
  uet perf --listen :4793
  uet perf localhost:4793 --test latency
  uet perf localhost:4793 --test bandwidth --size 1MiB --seconds 10 --verify)");
  return command;
}

CLI::App& add_ping(CLI::App& app, ping_settings& ping) {
  CLI::App& command = *app.add_subcommand("ping", "Show whether an endpoint answers, its version and the round trip");
  command.add_option("server", ping.server, "Any uet endpoint")->type_name("ADDR:PORT")->required();
  command.add_option("-c,--count", ping.count, "Pings to send")
      ->check(CLI::Range(1, 1'000'000).description(""))
      ->capture_default_str();
  command.add_option("-i,--interval", ping.interval, "Seconds between them")
      ->check(seconds_from(0.0))
      ->capture_default_str();
  command.add_option("-W,--timeout", ping.timeout, "Seconds to wait for each")
      ->check(seconds_from(0.001))
      ->capture_default_str();
  command.footer(R"(Examples:
  uet ping localhost
  uet ping '[::1]:5000' -c 100 -i 0.01 --capture ping.pcap)");
  return command;
}

CLI::App& add_dump(CLI::App& app, dump_settings& dump) {
  CLI::App& command = *app.add_subcommand("dump", "Decode the UET packets in a capture");
  command.add_option("file", dump.file, "A pcap or pcapng file, or - for the standard input")
      ->type_name("FILE")
      ->required();
  command.add_option("--port", dump.ports, "Decode these UDP ports, in place of 4793 and any that a hello names")
      ->type_name("PORT[,PORT...]")
      ->allow_extra_args(false)
      ->delimiter(',')
      ->check(CLI::Range(1, 65535).description(""));
  command.add_flag("--crc", dump.crc, "Each packet ends in a CRC: check it");
  command.add_flag("--json", dump.json, "Print one JSON object for each packet, with every field");
  command.footer(R"(Examples:
  uet dump ping.pcap
  uet dump server.pcapng --port 5000 --json
  tcpdump -i any -U -w - udp | uet dump -)");
  return command;
}

CLI::App& add_keygen(CLI::App& app, std::string& file) {
  CLI::App& command = *app.add_subcommand("keygen", "Make a key file, to copy to every host of a cluster");
  command.add_option("file", file, "Where to write it; it must not exist")->type_name("FILE")->required();
  command.footer(R"(Examples:
  uet keygen cluster.key
  uet perf --listen :4793 --key-file cluster.key)");
  return command;
}

int run(int argc, char** argv) {
  CLI::App app{"Measures and inspects endpoints of the uet library.", "uet"};
  app.set_version_flag("--version", "uet " + std::string{version()});
  app.require_subcommand(0, 1);  // Or a mistyped one would be reported as missing.

  endpoint_settings network;
  perf_settings perf;
  std::string listen;
  CLI::App& perf_command = add_perf(app, perf, listen);
  add_endpoint_options(perf_command, network);
  ping_settings pings;
  CLI::App& ping_command = add_ping(app, pings);
  add_endpoint_options(ping_command, network);
  dump_settings dumping;
  const CLI::App& dump_command = add_dump(app, dumping);
  std::string new_key_file;
  const CLI::App& keygen_command = add_keygen(app, new_key_file);
  const CLI::App& info_command = *app.add_subcommand("info", "List the back ends here, and why any is unavailable");
  app.footer(R"(Examples:
  uet perf --listen :4793
  uet perf localhost:4793 --test bandwidth --size 1MiB
  uet ping localhost:4793 --capture ping.pcap
  uet dump ping.pcap
  uet perf --help)");

  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty()) throw CLI::RequiredError{"A command (perf, ping, dump, keygen or info)"};
    if (perf_command && perf_command.count("server") + perf_command.count("--listen") == 0) {
      throw CLI::RequiredError{"A server address, or --listen,"};
    }
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (info_command) return info();
  if (dump_command) return dump(dumping);
  if (keygen_command) {
    create_key_file(new_key_file);
    return 0;
  }
  if (ping_command) return ping(pings, network);
  return perf_command.count("--listen") != 0 ? perf_server(listen, network) : perf_client(perf, network);
}

}  // namespace
}  // namespace uet::cli

int main(int argc, char** argv) try {
  const int status = uet::cli::run(argc, argv);
  uet::cli::flush_output();
  return status;
} catch (const std::exception& error) {
  std::cerr << "uet: " << error.what() << '\n';
  return 1;
}
