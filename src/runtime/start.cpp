#include <uet/detail/start.hpp>

#include "runtime/destinations.hpp"
#include "runtime/driver.hpp"

namespace uet::detail {
namespace {

using core::engine;
using runtime::driver;

/// Gives a `connect` that is still waiting the addresses of its name, or fails it with what `find` throws.
template <class Find>
void aim(driver& runner, const std::weak_ptr<probe::connect_operation>& connecting, const std::string& name,
         Find find) {
  runner.with_engine(std::nullopt, [&](engine& /*core*/) {
    const std::shared_ptr<probe::connect_operation> waiting = connecting.lock();
    if (!waiting) return;
    try {
      if (const std::vector<address> found = find(); !found.empty()) {
        waiting->try_addresses(runtime::destinations(runner.local_address(), found, name));
      }
    } catch (const std::system_error& error) {
      waiting->finish(error.code());
    }
  });
}

}  // namespace

const asio::any_io_executor& executor_of(const driver& driver) noexcept { return driver.executor(); }

void cancel(driver& driver, pending& handler, bool only_if_unseen) {
  if (handler.operation == nullptr) return;
  driver.with_engine(std::nullopt, [&](engine& /*core*/) { handler.operation->cancel(only_if_unseen); });
}

void start_send(driver& driver, const peer& to, payload&& data, const send_options& options, completion<>& done) {
  driver.with_engine(options.timeout, [&](engine& core) { core.send(to, std::move(data), options, done); });
}

void start_send_datagram(driver& driver, const peer& to, payload&& data, const send_options& options,
                         completion<>& done) {
  driver.with_engine(options.timeout, [&](engine& core) { core.send_datagram(to, std::move(data), options, done); });
}

void start_recv(driver& driver, const recv_options& options, completion<message>& done) {
  driver.with_engine(options.timeout, [&](engine& core) { core.recv(options, done); });
}

void start_recv_into(driver& driver, mutable_ranges&& buffers, const recv_options& options,
                     completion<message_info>& done) {
  driver.with_engine(options.timeout, [&](engine& core) { core.recv(std::move(buffers), options, done); });
}

void start_recv_datagram(driver& driver, const recv_options& options, completion<message>& done) {
  driver.with_engine(options.timeout, [&](engine& core) { core.recv_datagram(options, done); });
}

void start_connect(driver& driver, const std::string& name, std::string stream, time_limit timeout,
                   completion<peer>& done) {
  std::weak_ptr<probe::connect_operation> connecting;
  driver.with_engine(timeout, [&](engine& core) { connecting = core.connect(name, std::move(stream), done, timeout); });
  aim(driver, connecting, name, [&] {
    const auto parts = link::host_and_port::split(name);
    std::vector<address> known = parts.known_addresses();
    if (!known.empty()) return known;
    driver.world()->resolve(
        parts, [runner = driver.weak_from_this(), connecting, name](std::error_code error, std::vector<address> found) {
          if (const auto alive = runner.lock()) {
            aim(*alive, connecting, name, [&] { return error ? throw std::system_error{error} : std::move(found); });
          }
        });
    return known;
  });
}

void start_call(driver& driver, const peer& to, handler_id id, payload&& data, const call_options& options,
                completion<message>& done) {
  driver.with_engine(options.timeout, [&](engine& core) { core.call(to, id, std::move(data), options, done); });
}

void start_write(driver& driver, const peer& to, const remote_region& target, remote_layout&& where, payload&& data,
                 const write_options& options, completion<>& done) {
  driver.with_engine(options.timeout,
                     [&](engine& core) { core.write(to, target, std::move(where), std::move(data), options, done); });
}

void start_read(driver& driver, const peer& from, const remote_region& source, remote_layout&& where,
                mutable_ranges&& buffers, time_limit timeout, completion<>& done) {
  driver.with_engine(
      timeout, [&](engine& core) { core.read(from, source, std::move(where), std::move(buffers), timeout, done); });
}

void start_erased_atomic(driver& driver, const peer& on, const placement& where, const atomic_request& request,
                         time_limit timeout, std::span<std::byte> old_value, pending& done) {
  driver.with_engine(timeout, [&](engine& core) { core.atomic(on, where, request, timeout, old_value, done); });
}

void start_state_change(driver& driver, const peer& whom, peer_state last_seen, time_limit timeout,
                        completion<peer_state>& done) {
  driver.with_engine(timeout, [&](engine& core) { core.state_change(whom, last_seen, done, timeout); });
}

void start_peer_event(driver& driver, time_limit timeout, completion<peer_notice>& done) {
  driver.with_engine(timeout, [&](engine& core) { core.peer_event(done, timeout); });
}

void start_close(driver& driver, time_limit timeout, completion<>& done) {
  driver.with_engine(timeout, [&](engine& core) { core.close(done, timeout); });
}

}  // namespace uet::detail
