#include "runtime/system_host.hpp"

#include <sys/random.h>

#include <asio/ip/udp.hpp>
#include <asio/posix/stream_descriptor.hpp>
#include <asio/steady_timer.hpp>
#include <thread>

#include "base/failure.hpp"
#include "runtime/destinations.hpp"
#include "runtime/driver.hpp"
#include "runtime/open_link.hpp"

namespace uet::runtime {
namespace {

/// Most deadlines sooner than this are for an answer that is only as late as its sender is in waking up.
constexpr duration shortest_sleep = 150us;

using resolver = asio::ip::udp::resolver;

std::vector<address> addresses_in(const resolver::results_type& results, std::uint16_t port) {
  std::vector<address> found;
  for (const auto& entry : results) {
    link::socket_address name{};
    std::memcpy(&name, entry.endpoint().data(), entry.endpoint().size());
    found.push_back(name.get());
    found.back().port = port;
  }
  return found;
}

std::error_code not_found(const std::string& name, std::error_code cause) {
  return failure(errc::name_not_found, quoted(name) + ": " + cause.message());
}

class system_host final : public host {
 public:
  system_host(const asio::any_io_executor& executor, std::unique_ptr<link::link> link)
      : link_(std::move(link)),
        readable_{{asio::posix::stream_descriptor{executor}, asio::posix::stream_descriptor{executor}}},
        timer_(executor) {}
  ~system_host() override { stay_awake(); }

  link::link& link() override { return *link_; }
  time_point now() override { return std::chrono::steady_clock::now(); }

  std::uint64_t random() override {
    std::uint64_t value = 0;
    while (getrandom(&value, sizeof value, 0) != sizeof value) {
      if (errno != EINTR) throw std::system_error{errno, std::system_category(), "getrandom"};
    }
    return value;
  }

  void sleep(driver& sleeper, time_point deadline) override {
    await_readable(sleeper, source::main_port, link_->wait_descriptor());
    await_readable(sleeper, source::side_ports, link_->side_descriptor());
    // Moving the timer costs a system call, so a deadline that has receded just wakes us once for nothing.
    if (deadline >= alarms_->timed_for) return;
    deadline = std::max(deadline, now() + shortest_sleep);
    if (deadline >= alarms_->timed_for) return;
    alarms_->timed_for = deadline;
    timer_.expires_at(deadline);
    timer_.async_wait(alarm{sleeper, alarms_, source::timer});
  }

  // Out of the reactor, an arriving packet does not pay for a wake-up that nobody needs.
  void stay_awake() override {
    for (asio::posix::stream_descriptor& each : readable_) {
      if (each.is_open()) each.release();
    }
    alarms_->reading = {};
  }

  void yield() override { std::this_thread::yield(); }

  // Asio runs getaddrinfo on a thread of its own, started by the first name that is not numeric.
  void resolve(const link::host_and_port& name, resolve_handler done) override {
    if (!resolver_) resolver_.emplace(timer_.get_executor());
    resolver_->async_resolve(
        name.host, "0", resolver::numeric_service,
        [name, done = std::move(done)](std::error_code error, const resolver::results_type& results) {
          done(error ? not_found(name.host, error) : error, addresses_in(results, name.port));
        });
  }

 private:
  enum source : std::uint8_t { main_port, side_ports, timer };

  struct alarm_state {
    std::array<bool, 2> reading{};
    time_point timed_for = never;
  };

  /// It may already be queued when the host is destroyed, so it holds nothing of the host's but the shared state.
  struct alarm {
    using allocator_type = detail::cached_allocator<std::byte>;

    alarm(driver& sleeper, std::shared_ptr<alarm_state> shared, source waits_for)
        : target(sleeper.weak_from_this()), state(std::move(shared)), cause(waits_for) {}

    static allocator_type get_allocator() { return {}; }

    void operator()(std::error_code error) const {
      if (error == asio::error::operation_aborted) return;
      cause != source::timer ? void(state->reading[cause] = false) : void(state->timed_for = never);
      if (const std::shared_ptr<driver> sleeper = target.lock()) sleeper->wake();
    }

    std::weak_ptr<driver> target;
    std::shared_ptr<alarm_state> state;
    source cause;
  };

  void await_readable(driver& sleeper, source which, int descriptor) {
    if (descriptor < 0) return;
    if (!readable_[which].is_open()) readable_[which].assign(descriptor);
    if (std::exchange(alarms_->reading[which], true)) return;
    readable_[which].async_wait(asio::posix::descriptor_base::wait_read, alarm{sleeper, alarms_, which});
  }

  std::unique_ptr<link::link> link_;
  std::array<asio::posix::stream_descriptor, 2> readable_;  ///< They borrow the link's descriptors.
  asio::steady_timer timer_;
  std::optional<resolver> resolver_;
  std::shared_ptr<alarm_state> alarms_ = std::make_shared<alarm_state>();
};

std::vector<address> local_candidates(const asio::any_io_executor& executor, std::string_view local) {
  const auto name = link::host_and_port::split(local);
  if (std::vector<address> known = name.known_addresses(); !known.empty()) return known;
  std::error_code error;
  const auto results = resolver{executor}.resolve(name.host, "0", resolver::numeric_service, error);
  if (error) throw std::system_error{not_found(name.host, error)};
  return addresses_in(results, name.port);
}

}  // namespace

std::unique_ptr<host> make_system_host(const asio::any_io_executor& executor, std::string_view local,
                                       const endpoint_options& options, const link::tuning& sizes) {
  const std::vector<address> candidates = local_candidates(executor, local);
  for (auto each = candidates.begin();; ++each) {
    if (const std::string_view reason = unfit_for_endpoint(*each); !reason.empty()) {
      throw std::system_error{link::invalid_address(local, reason)};
    }
    try {
      return std::make_unique<system_host>(executor, open_link(*each, options, sizes));
    } catch (const std::system_error& error) {
      const bool not_on_this_host =
          error.code() == std::errc::address_family_not_supported || error.code() == std::errc::address_not_available;
      if (!not_on_this_host || each + 1 == candidates.end()) throw;
    }
  }
}

}  // namespace uet::runtime
