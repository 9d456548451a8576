#include "sim/network.hpp"

#include <asio/post.hpp>
#include <stdexcept>

#include "runtime/driver.hpp"

namespace uet::sim {

/// One endpoint's link and clock.
class network::station final : public runtime::host, private link::link {
 public:
  station(network& net, const address& where) : net_(net), where_(where) {
    if (!net.stations_.emplace(where, this).second) throw std::system_error{make_error_code(std::errc::address_in_use)};
  }
  ~station() override { net_.stations_.erase(where_); }

  time_point wake_time() const {
    return sleeper_.expired() ? never : std::max(inbox.empty() ? deadline_ : net_.now_, paused_until);
  }
  void wake() {
    const std::shared_ptr<runtime::driver> sleeper = std::exchange(sleeper_, {}).lock();
    asio::post(sleeper->executor(), [sleeper] { sleeper->wake(); });
  }

  std::vector<datagram> inbox;
  time_point paused_until;
  bool muted = false;

 private:
  uet::link::link& link() override { return *this; }
  time_point now() override { return net_.now_; }
  std::uint64_t random() override { return net_.random(); }
  void sleep(runtime::driver& sleeper, time_point deadline) override {
    sleeper_ = sleeper.weak_from_this();
    deadline_ = deadline;
  }

  void resolve(const uet::link::host_and_port& name, resolve_handler done) override {
    std::vector<address> found;
    for (const ip_address& ip : net_.names[name.host]) found.push_back({.ip = ip, .port = name.port});
    const std::error_code error = found.empty() ? failure(errc::name_not_found, quoted(name.host)) : std::error_code{};
    net_.after(1ms, [done = std::move(done), error, found] { done(error, found); });
  }

  address local_address() const override { return where_; }
  link_info info() const override { return {.backend = "sim", .receive_buffer = std::size_t{8} << 20}; }
  route find_route(const address& to) override { return {where_.ip, net_.faults.mtu - (to.ip.is_v4() ? 28 : 48)}; }

  std::span<const incoming_batch> receive() override {
    taken_ = std::exchange(inbox, {});
    batches_.clear();
    for (const datagram& each : taken_) {
      batches_.push_back({{each.from, where_.ip}, each.bytes, each.bytes.size(), each.congestion_mark});
    }
    return batches_;
  }

  void send(std::span<outgoing_batch> batches) override {
    for (outgoing_batch& batch : batches) {
      if (batch.segment_size > find_route(batch.path.remote).max_datagram) {
        batch.error = make_error_code(std::errc::message_size);
      } else if (!muted) {
        send_packets(batch);
      }
    }
  }

  void send_packets(const outgoing_batch& batch) {
    std::vector<std::byte> all;
    for (const slice& part : batch.slices) all.insert(all.end(), part.data, part.data + part.size);
    for (std::span<const std::byte> rest = all; !rest.empty();) {
      const std::span<const std::byte> packet = rest.first(std::min(rest.size(), batch.segment_size));
      rest = rest.subspan(packet.size());
      const std::chrono::duration<double> on_wire{static_cast<double>(packet.size()) / net_.faults.bytes_per_second};
      wire_free_ = std::max(wire_free_, net_.now_) + std::chrono::duration_cast<duration>(on_wire);
      net_.carry({where_, batch.path.remote, {packet.begin(), packet.end()}}, wire_free_);
    }
  }

  network& net_;
  address where_;
  std::weak_ptr<runtime::driver> sleeper_;
  time_point deadline_ = never;
  time_point wire_free_;
  std::vector<datagram> taken_;
  std::vector<incoming_batch> batches_;
};

network::network(std::uint64_t seed, const conditions& initial) : faults(initial), random_(seed) {}

// Endpoints that are still open take their leave as the context goes, when what a filter refers to may be gone.
network::~network() {
  filter = nullptr;
  events_.clear();
  io_.reset();
}

endpoint network::open(std::string_view where, endpoint_options options) {
  options.polling = polling::never;  // The clock stands still while anyone polls.
  runtime::driver::check(options);
  return endpoint{
      runtime::driver::open(io_->get_executor(), std::make_unique<station>(*this, address::parse(where)), options)};
}

void network::crash(endpoint victim) { stations_.at(victim.local_address())->muted = true; }

void network::pause(const address& where, duration time) { stations_.at(where)->paused_until = now_ + time; }

void network::after(duration time, std::function<void()> action) { events_.emplace(now_ + time, std::move(action)); }

void network::inject(datagram packet, duration delay) {
  after(delay, [this, packet = std::move(packet)]() mutable {
    if (const auto there = stations_.find(packet.to); there != stations_.end())
      there->second->inbox.push_back(std::move(packet));
  });
}

// The standard distributions differ between libraries, and a seed must replay everywhere.
bool network::chance(double probability) { return static_cast<double>(random_() >> 11) * 0x1p-53 < probability; }

std::uint64_t network::random() { return faults.start_near_wrap ? random_() | 0xffff'ffe0 : random_(); }

void network::carry(datagram packet, time_point departure) {
  const fate chosen = filter ? filter(packet) : fate{};
  for (unsigned left = chosen.copies + (chosen.copies != 0 && chance(faults.duplication) ? 1 : 0); left != 0; --left) {
    if (chance(faults.loss)) continue;
    const duration detour = chance(faults.reordering) ? faults.detour * static_cast<int>(random_() % 1000) / 1000 : 0ns;
    inject(packet, departure - now_ + faults.delay + detour + (left == 1 ? chosen.extra_delay : 0ns));
  }
}

time_point network::next_event() const {
  time_point next = events_.empty() ? never : events_.begin()->first;
  for (const auto& [where, each] : stations_) next = std::min(next, each->wake_time());
  return next;
}

bool network::quiet() const { return next_event() == never; }

void network::advance_to(time_point time) {
  now_ = std::max(now_, time);
  while (!events_.empty() && events_.begin()->first <= now_) events_.extract(events_.begin()).mapped()();
  for (const auto& [where, each] : stations_) {
    if (each->wake_time() <= now_) each->wake();
  }
}

bool network::run_until(const std::function<bool()>& done, duration limit) {
  constexpr std::size_t most_steps_per_instant = 10'000'000;
  const time_point end = now_ + limit;
  for (std::size_t steps = 0; !done(); ++steps) {
    if (steps == most_steps_per_instant)
      throw std::runtime_error{"the simulation is spinning without the clock moving"};
    io_->restart();
    if (io_->poll_one() != 0) continue;
    const time_point next = next_event();
    if (next > end) {
      now_ = end;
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
