#include <fmt/format.h>

#include <algorithm>
#include <asio/steady_timer.hpp>
#include <numeric>

#include "commands.hpp"
#include "interruption.hpp"

namespace uet::cli {
namespace {

// Once the path is proven, each further `connect` is one hello and its reply.
asio::awaitable<void> ping_server(endpoint& ep, const ping_settings& settings, std::vector<double>& round_trips) {
  const connect_options each_ping{.timeout = from_seconds(settings.timeout)};
  const peer server = co_await ep.connect(settings.server, each_ping);
  const std::string where = server.to_string();
  fmt::print("{}: protocol version {}, payload MTU {}, back end {}\n", where, ep.details(server).version,
             ep.stats(server).payload_mtu, ep.link().backend);
  const peer_stats path = ep.stats(server);
  fmt::print("data goes over {}: {}\n", path.on_verbs ? "verbs" : "UDP", path.path_reason);

  asio::steady_timer pause{ep.get_executor()};
  for (unsigned i = 0; i < settings.count; ++i) {
    pause.expires_after(i == 0 ? 0s : from_seconds(settings.interval));
    co_await pause.async_wait(asio::use_awaitable);
    const clock::time_point sent = clock::now();
    co_await ep.connect(where, each_ping);
    round_trips.push_back(microseconds(clock::now() - sent));
    fmt::print("reply from incarnation {:016x}: round trip {:.1f} us\n", ep.state(server).incarnation,
               round_trips.back());
    flush_output();
  }
  co_await ep.close();
}

}  // namespace

int ping(const ping_settings& settings, const endpoint_settings& network) {
  asio::io_context io{1};
  endpoint ep = network.open(io);
  std::vector<double> round_trips;
  interruption ctrl_c{io};
  ctrl_c.run(ping_server(ep, settings, round_trips));
  if (!round_trips.empty()) {
    const auto [least, most] = std::ranges::minmax(round_trips);
    const double mean = std::reduce(round_trips.begin(), round_trips.end()) / static_cast<double>(round_trips.size());
    fmt::print("{} answered; round trip {:.1f} us at least, {:.1f} on average, {:.1f} at most\n", round_trips.size(),
               least, mean, most);
  }
  return ctrl_c.exit_status();
}

}  // namespace uet::cli
