// One side of a conversation that a test kills or pauses. It reports each event on a line, for the test to audit.
//
//   traffic_peer steady|reopening BACKEND LIFE LOCAL [SERVER]   sends and receives; without SERVER, awaits a client
//   traffic_peer flood            BACKEND SIZE LOCAL SERVER     sends for ever and never receives
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <asio/redirect_error.hpp>
#include <asio/steady_timer.hpp>
#include <cstdio>
#include <cstring>
#include <random>
#include <uet/uet.hpp>
#include <vector>

using namespace std::chrono_literals;

namespace {

/// A message's tag indexes this: one packet, many packets, and a rendezvous.
constexpr std::array<std::size_t, 3> sizes{48, 70'001, uet::endpoint_options{}.eager_limit + 4097};
constexpr auto short_idle_timeout = 1000us;

/// Flushed at once, so that it outlives a SIGKILL.
template <class... Values>
void report(const Values&... values) {
  fmt::print("{}\n", fmt::join(std::array{fmt::to_string(values)...}, " "));
  static_cast<void>(std::fflush(stdout));
}

void rethrow(const std::exception_ptr& error) {
  if (error) std::rethrow_exception(error);
}

/// Each message is a different stretch of the same noise, so bytes left over from another do not pass for its own.
std::span<const std::uint32_t> noise() {
  static const std::vector<std::uint32_t> words = [] {
    std::vector<std::uint32_t> made(sizes.back() / 2);
    std::uint32_t state = 1;
    for (std::uint32_t& word : made) word = state = state * 1'664'525 + 1'013'904'223;
    return made;
  }();
  return words;
}

std::span<const std::byte> contents(std::uint64_t tag, std::uint64_t id) {
  return std::as_bytes(noise()).subspan(id % 65'521, sizes.at(tag));
}

class conversation {
 public:
  conversation(uet::endpoint& ep, std::uint32_t life, bool reopening)
      : ep_(ep), next_id_(std::uint64_t{life} << 32), reopening_(reopening), random_(life) {}

  /// The handle is taken once, and must serve for every later life of the other side.
  asio::awaitable<void> begin(const char* server) {
    if (server != nullptr) {
      other_ = co_await ep_.connect(server, {.timeout = 60s});
    } else {
      other_ = (co_await ep_.peer_event()).peer;
    }
    for (std::uint64_t tag = 0; tag < sizes.size(); ++tag) {
      asio::co_spawn(ep_.get_executor(), keep_sending(tag), rethrow);
      asio::co_spawn(ep_.get_executor(), keep_receiving(tag), rethrow);
    }
  }

 private:
  asio::awaitable<void> keep_sending(std::uint64_t tag) {
    for (;;) {
      const std::uint64_t id = next_id_++;
      std::error_code error;
      co_await ep_.send(other_, contents(tag, id), {.tag = tag, .immediate = id},
                        asio::redirect_error(asio::use_awaitable, error));
      if (error) {
        report(uet::may_have_arrived(error) ? "doubtful" : "unsent", tag, id, error.message());
      } else {
        report("sent", tag, id);
      }
      if (reopening_) co_await pause(tag, id);
    }
  }

  /// Ends before, during or after the closing of the idle PDC.
  asio::awaitable<void> pause(std::uint64_t tag, std::uint64_t id) {
    const std::size_t contexts = ep_.stats().contexts;
    asio::steady_timer timer{ep_.get_executor(), short_idle_timeout * (random_() % 400) / 100};
    co_await timer.async_wait(asio::use_awaitable);
    if (ep_.stats().contexts < contexts) report("idled", tag, id);
  }

  /// Alternates between the two forms of `recv`, since one fills the caller's buffer while the sender may yet die.
  asio::awaitable<void> keep_receiving(std::uint64_t tag) {
    uet::message buffer{sizes.at(tag)};
    for (;;) {
      const uet::message owned = co_await ep_.recv({.tag = tag});
      check(owned.info(), owned.bytes());
      const uet::message_info info = co_await ep_.recv(buffer.bytes(), {.tag = tag});
      check(info, buffer.bytes());
    }
  }

  void check(const uet::message_info& info, std::span<const std::byte> bytes) const {
    const std::uint64_t id = info.immediate.value_or(0);
    const std::span<const std::byte> expected = contents(info.tag, id);
    const bool whole = info.source == other_ && info.length == expected.size() &&
                       std::memcmp(bytes.data(), expected.data(), expected.size()) == 0;
    report(whole ? "received" : "damaged", info.tag, id);
  }

  uet::endpoint& ep_;
  uet::peer other_;
  std::uint64_t next_id_;
  bool reopening_;
  std::minstd_rand random_;
};

asio::awaitable<void> keep_flooding(uet::endpoint& ep, uet::peer server, uet::message bytes) {
  const std::uint64_t report_period = std::max<std::size_t>(16'384 / bytes.size(), 1);
  for (std::uint64_t count = 0;; ++count) {
    co_await ep.send(server, bytes.bytes());
    if (count % report_period == 0) report("sent", 0, count);
  }
}

asio::awaitable<void> flood(uet::endpoint& ep, const char* where, std::size_t size) {
  const uet::peer server = co_await ep.connect(where, {.timeout = 60s});
  const uet::message bytes{size};
  for (int i = 0; i < 64; ++i) asio::co_spawn(ep.get_executor(), keep_flooding(ep, server, bytes.share()), rethrow);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 5) throw std::invalid_argument{"usage: traffic_peer MODE BACKEND LIFE|SIZE LOCAL [SERVER]"};
  const std::string_view mode = argv[1];
  const auto number = static_cast<std::uint32_t>(std::stoul(argv[3]));
  const char* const server = argv[5];

  uet::endpoint_options options;
  if (std::string_view{argv[2]} == "socket") options.backend = uet::backend::socket;
  if (mode == "reopening") options.idle_timeout = short_idle_timeout;
  asio::io_context io{1};
  uet::endpoint ep{io, argv[4], options};
  report("listening on", ep.local_address().to_string());

  conversation talk{ep, number, mode == "reopening"};
  asio::co_spawn(io, mode == "flood" ? flood(ep, server, number) : talk.begin(server), rethrow);
  io.run();
} catch (const std::exception& error) {
  fmt::print(stderr, "traffic_peer: {}\n", error.what());
  return 1;
}
