// The clock, the random faults, and the ideal wire.
#include <asio/co_spawn.hpp>
#include <asio/post.hpp>
#include <stdexcept>
#include <uet/sim.hpp>

#include "runtime/driver.hpp"
#include "sim/station.hpp"
#include "sim/switching.hpp"

namespace uet::sim {

network::network(std::uint64_t seed, const conditions& initial)
    : faults(initial), random_(seed), switching_(std::make_unique<switching>(*this)) {}

// Endpoints that are still open take their leave as the context goes, when what a filter refers to may be gone.
network::~network() {
  filter = nullptr;
  while (!events_.empty()) events_.extract(events_.begin());  // One that goes may take an endpoint with it.
  io_.reset();
}

switch_id network::add_switch() { return switching_->add_switch(); }

cable& network::join(switch_id one, switch_id other, const cable& kind) { return switching_->join(one, other, kind); }

cable& network::attach(const ip_address& host, switch_id to, const cable& kind) {
  return switching_->attach(host, to, kind);
}

endpoint network::open(std::string_view where, endpoint_options options) {
  options.polling = polling::never;  // The clock stands still while anyone polls.
  runtime::driver::check(options);
  return endpoint{
      runtime::driver::open(io_->get_executor(), std::make_unique<station>(*this, address::parse(where)), options)};
}

network::station& network::station_at(const address& where) const {
  const auto there = stations_.find(where);
  if (there == stations_.end()) throw std::invalid_argument{"no simulated endpoint is open at " + where.to_string()};
  return *there->second;
}

void network::crash(endpoint victim) { station_at(victim.local_address()).mute(); }

void network::pause(const address& where, duration time) { station_at(where).pause_until(deadline_after(now_, time)); }

void network::after(duration time, std::function<void()> action) {
  events_.emplace(deadline_after(now_, time), std::move(action));
}

asio::awaitable<void> network::sleep(duration time) {
  const auto start = [this, time]<class Handler>(Handler handler) {
    after(time, [waiting = std::make_shared<Handler>(std::move(handler))] { asio::post(std::move(*waiting)); });
  };
  return asio::async_initiate<const asio::use_awaitable_t<>&, void()>(start, asio::use_awaitable);
}

void network::inject(datagram packet, duration delay) {
  after(delay, [this, packet = std::move(packet)]() mutable { deliver(std::move(packet)); });
}

void network::deliver(datagram packet) {
  const auto there = stations_.find(packet.to_side_port != 0 ? packet.to.at_port(packet.to_side_port) : packet.to);
  if (there != stations_.end()) there->second->take(std::move(packet));
}

// The standard distributions differ between libraries, and a seed must replay everywhere.
bool network::chance(double probability) { return static_cast<double>(random_() >> 11) * 0x1p-53 < probability; }

void network::carry(datagram packet, time_point& wire_free) {
  const bool switched = switching_->joins(packet.from.ip, packet.to.ip);
  if (!switched) wire_free = std::max(wire_free, now_) + time_on_wire(packet.bytes.size(), faults.bytes_per_second);
  const fate chosen = filter ? filter(packet) : fate{};
  for (unsigned left = chosen.copies + (chosen.copies != 0 && chance(faults.duplication) ? 1 : 0); left != 0; --left) {
    if (chance(faults.loss)) continue;
    duration held = chance(faults.reordering) ? faults.detour * static_cast<int>(random_() % 1000) / 1000 : 0ns;
    if (left == 1) held += chosen.extra_delay;
    if (switched) {
      after(held, [this, packet]() mutable { switching_->send(std::move(packet)); });
    } else {
      inject(packet, wire_free - now_ + faults.delay + held);
    }
  }
}

time_point network::next_event() const {
  return std::min(events_.empty() ? never : events_.begin()->first,
                  wake_ups_.empty() ? never : wake_ups_.begin()->first);
}

bool network::quiet() const { return next_event() == never; }

void network::advance_to(time_point time) {
  now_ = std::max(now_, time);
  while (!events_.empty() && events_.begin()->first <= now_) events_.extract(events_.begin()).mapped()();
  while (!wake_ups_.empty() && wake_ups_.begin()->first <= now_) station_at(wake_ups_.begin()->second).wake();
}

void network::run(asio::awaitable<void> work, duration limit) {
  const auto outcome = std::make_shared<std::optional<std::exception_ptr>>();
  asio::co_spawn(*io_, std::move(work), [outcome](const std::exception_ptr& error) { *outcome = error; });
  if (!run_until([&outcome] { return outcome->has_value(); }, limit)) {
    throw std::system_error{failure(errc::timed_out, "the simulated work did not end")};
  }
  if (const std::exception_ptr error = outcome->value_or(nullptr)) std::rethrow_exception(error);
}

bool network::run_until(const std::function<bool()>& done, duration limit) {
  constexpr std::size_t most_steps_per_instant = 10'000'000;
  const time_point end = deadline_after(now_, limit);
  for (std::size_t steps = 0; !done(); ++steps) {
    if (steps == most_steps_per_instant)
      throw std::runtime_error{"the simulation is spinning without the clock moving"};
    io_->restart();
    if (io_->poll_one() != 0) continue;
    const time_point next = next_event();
    if (next > end || next == never) {
      if (end != never) now_ = end;
      return done();
    }
    if (next > now_) steps = 0;
    advance_to(next);
  }
  return true;
}

void network::run_for(duration time) {
  run_until([] { return false; }, time);
}

}  // namespace uet::sim
