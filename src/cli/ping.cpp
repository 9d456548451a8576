#include <fmt/format.h>

#include <asio/steady_timer.hpp>

#include "commands.hpp"
#include "running.hpp"

namespace uet::cli {
namespace {

// Once the path is proven, each further `connect` is one hello and its reply.
asio::awaitable<void> ping_server(endpoint& ep, const ping_settings& settings) {
  const connect_options patience{.timeout = from_seconds(settings.timeout)};
  const peer server = co_await ep.connect(settings.server, patience);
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
    co_await ep.connect(where, patience);
    fmt::print("reply from incarnation {:016x}: round trip {:.1f} us\n", ep.state(server).incarnation,
               microseconds(clock::now() - sent));
    static_cast<void>(std::fflush(stdout));
  }
  co_await ep.close();
}

}  // namespace

int ping(const ping_settings& settings, const endpoint_options& options) {
  asio::io_context io{1};
  endpoint ep{io, ":0", options};
  asio::co_spawn(io, ping_server(ep, settings), rethrow);
  io.run();
  return 0;
}

}  // namespace uet::cli
