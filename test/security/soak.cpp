// Mixed operations on real sockets, with loss and restarts. Every byte is checked, and memory and descriptors must stay
// flat. Usage: test_soak SECONDS
#include <fmt/format.h>

#include <asio/steady_timer.hpp>
#include <map>
#include <random>
#include <set>
#include <uet/uet.hpp>

#include "security/footprint.hpp"
#include "support/pattern.hpp"
#include "support/scratch_file.hpp"

namespace uet::test {
namespace {

using namespace std::chrono_literals;
using clock = std::chrono::steady_clock;

constexpr handler_id echo_call = 1;
constexpr handler_id region_call = 2;
constexpr std::size_t workers = 4;
constexpr std::size_t slice_size = std::size_t{256} << 10;
/// A write may land after its writer has died, so the next life of the client uses other slices.
constexpr std::size_t slices = 2 * workers;
constexpr faults weather{.drop = 0.02, .duplicate = 0.01, .reorder = 0.02, .send_error = 0.001};

void insist(bool holds, const char* promise) {
  if (!holds) throw std::logic_error{fmt::format("broken: {}", promise)};
}

/// Operations may fail with the endpoint at either end, and for no other reason.
void let_restarts_pass(const std::exception_ptr& thrown) try {
  if (thrown) std::rethrow_exception(thrown);
} catch (const std::system_error& error) {
  constexpr std::array excuses{errc::peer_restarted, errc::peer_closed,    errc::closed,        errc::cancelled,
                               errc::bad_key,        errc::channel_broken, errc::end_of_channel};
  if (std::ranges::none_of(excuses, [&](errc each) { return error.code() == each; })) throw;
}

struct server {
  server(asio::io_context& io, const std::string& where, const endpoint_options& options) : ep(io, where, options) {
    ep.serve(echo_call, [](message request) { return request; });
    ep.serve(region_call, [this](const message& /*request*/) { return memory.descriptor().encode(); });
  }

  endpoint ep;
  region memory = ep.register_memory(message{slices * slice_size}, access::all);
};

asio::awaitable<void> check_messages(std::shared_ptr<server> self) {
  for (std::set<std::uint64_t> seen;;) {
    const message got = co_await self->ep.recv({.ignore = any_tag});
    insist(seen.insert(got.tag()).second, "a message arrives once");
    insist(same(got.bytes(), patterned(got.immediate().value_or(0), got.tag())), "a message is intact");
  }
}

asio::awaitable<void> check_channel(channel stream) {
  for (std::uint64_t number = 0;; ++number) {
    const message got = co_await stream.recv();
    insist(same(got.bytes(), patterned(got.size(), number)), "a channel keeps its bytes and its order");
  }
}

asio::awaitable<void> accept_channels(std::shared_ptr<server> self) {
  for (;;) {
    channel stream = co_await self->ep.accept_channel(0);
    asio::co_spawn(self->ep.get_executor(), check_channel(std::move(stream)), let_restarts_pass);
  }
}

/// A client and a server, each of which is replaced now and then.
class couple {
 public:
  couple(asio::io_context& io, const endpoint_options& options, std::map<std::string_view, std::uint64_t>& done)
      : io_(io), options_(options), done_(done) {
    restart_server();
    restart_client();
    for (std::size_t worker = 0; worker < workers; ++worker) keep_working(worker);
  }

  void restart_one() {
    ++done_["restarts"];
    random_() % 2 == 0 ? restart_server() : restart_client();
  }

 private:
  /// The old life closes at once, and half the time its goodbyes are lost, as in a crash.
  void end_life(endpoint& old) {
    if (random_() % 2 == 0) old.inject_faults({.drop = 1});
    const endpoint doomed = std::move(old);
  }

  void begin_life(endpoint& fresh, std::string& where) {
    where = fresh.local_address().to_string();
    faults seeded = weather;
    seeded.seed = random_();
    fresh.inject_faults(seeded);
  }

  void restart_server() {
    if (server_) end_life(server_->ep);
    server_ = std::make_shared<server>(io_, server_address_, options_);
    begin_life(server_->ep, server_address_);
    asio::co_spawn(io_, check_messages(server_), let_restarts_pass);
    asio::co_spawn(io_, accept_channels(server_), let_restarts_pass);
  }

  void restart_client() {
    if (client_) end_life(*client_);
    client_.emplace(io_, client_address_, options_);
    begin_life(*client_, client_address_);
    ++client_lives_;
  }

  void keep_working(std::size_t worker) {
    asio::co_spawn(io_, work(worker), [this, worker](const std::exception_ptr& thrown) {
      let_restarts_pass(thrown);
      if (thrown) ++done_["interrupted"];
      keep_working(worker);
    });
  }

  /// Any size up to `most`, with small ones as likely as large.
  std::size_t size_up_to(std::size_t most) { return random_() % (1 + (most >> random_() % 16)); }
  peer to() const { return client_->peer_at(server_address_); }

  asio::awaitable<void> work(std::size_t worker) {
    const std::uint64_t serial = ++serial_;
    const bytes content = patterned(size_up_to(std::size_t{3} << 20), serial);
    if (serial % 4 == 0) {
      co_await client_->send(to(), content, {.tag = serial, .immediate = content.size()});
      ++done_["sends"];
    } else if (serial % 4 == 1) {
      const message answer = co_await client_->call(to(), echo_call, content);
      insist(same(answer.bytes(), content), "a reply is intact");
      ++done_["calls"];
    } else if (serial % 4 == 2) {
      co_await use_memory((client_lives_ % 2 * workers + worker) * slice_size);
    } else {
      co_await use_channel();
    }
  }

  asio::awaitable<void> use_memory(std::size_t offset) {
    const message descriptor = co_await client_->call(to(), region_call, message{});
    const remote_region target = remote_region::decode(descriptor.bytes());
    const bytes written = patterned(size_up_to(slice_size), ++serial_);
    bytes read(written.size());
    co_await client_->write(to(), target, offset, written);
    co_await client_->read(to(), target, offset, read);
    insist(same(read, written), "what was written is read back");
    const std::uint64_t first = co_await client_->fetch_add(to(), target, offset, std::uint64_t{1});
    const std::uint64_t second = co_await client_->fetch_add(to(), target, offset, std::uint64_t{1});
    insist(second == first + 1, "an atomic is done once");
    ++done_["writes, reads and atomics"];
  }

  asio::awaitable<void> use_channel() {
    channel stream = co_await client_->open_channel(to(), 0);
    for (std::uint64_t number = 0; number < 20; ++number) {
      const bytes content = patterned(size_up_to(slice_size), number);
      co_await stream.send(content);
    }
    co_await stream.close();
    ++done_["channels"];
  }

  asio::io_context& io_;
  endpoint_options options_;
  std::map<std::string_view, std::uint64_t>& done_;
  std::mt19937_64 random_{1};
  std::string server_address_ = "127.0.0.1:0";
  std::string client_address_ = "127.0.0.1:0";
  std::shared_ptr<server> server_;
  std::optional<endpoint> client_;
  std::size_t client_lives_ = 0;
  std::uint64_t serial_ = 0;
};

void soak(std::chrono::seconds length) {
  asio::io_context io{1};
  const fresh_key key;
  std::map<std::string_view, std::uint64_t> done;
  endpoint_options options{.polling = polling::never, .peer_timeout = 60s};
  couple plain{io, options, done};
  if (UET_WITH_OPENSSL != 0) options.key_file = key.name();
  couple keyed{io, options, done};

  // Side ports open on demand, so each fifth of the run is judged by its peak.
  std::array<footprint, 5> peaks{};
  for (footprint& peak : peaks) {
    for (const auto end = clock::now() + std::chrono::milliseconds{length} / peaks.size(); clock::now() < end;) {
      const std::uint64_t before = done["calls"];
      io.run_for(std::min<clock::duration>(500ms, end - clock::now()));
      for (const auto limit = clock::now() + 60s; done["calls"] == before; io.run_for(10ms)) {
        insist(clock::now() < limit, "work goes on after a restart");
      }
      peak.raise_to(footprint::now());
      for (couple* const each : {&plain, &keyed}) each->restart_one();
    }
    fmt::print("peak: {} MiB resident, {} descriptors\n", peak.resident_mib, peak.descriptors);
    static_cast<void>(std::fflush(stdout));
  }
  for (const auto& [what, count] : done) fmt::print("{}: {}\n", what, count);
  if (length < 60s) return fmt::print("too short to judge memory and descriptors\n");
  insist(peaks.back().resident_mib <= peaks[1].resident_mib + peaks[1].resident_mib / 8, "memory stays flat");
  insist(peaks.back().descriptors <= peaks[1].descriptors, "descriptors stay flat");
}

}  // namespace
}  // namespace uet::test

int main(int argc, char** argv) try {
  const int seconds = argc == 2 ? std::atoi(argv[1]) : 0;
  if (seconds <= 0) throw std::invalid_argument{"it takes a whole number of seconds"};
  uet::test::soak(std::chrono::seconds{seconds});
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "soak: {}\n", error.what());
  return 1;
}
