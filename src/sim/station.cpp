#include "sim/station.hpp"

#include <asio/post.hpp>

#include "runtime/driver.hpp"

namespace uet::sim {
namespace {

constexpr std::uint16_t first_ephemeral = 32768;
constexpr std::uint16_t last_ephemeral = 65535;

}  // namespace

network::station::station(network& net, const address& where) : net_(net), where_(where) {
  if (where.port == 0) {
    where_.port = first_ephemeral;
    while (where_.port != last_ephemeral && net.stations_.contains(where_)) ++where_.port;
  }
  if (!net.stations_.emplace(where_, this).second) {
    throw std::system_error{make_error_code(std::errc::address_in_use), "cannot bind " + where.to_string()};
  }
}

network::station::~station() {
  net_.wake_ups_.erase({scheduled_, where_});
  net_.stations_.erase(where_);
  for (const std::uint16_t port : side_ports_) net_.stations_.erase(where_.at_port(port));
}

void network::station::take(datagram packet) {
  inbox_.push_back(std::move(packet));
  schedule();
}

void network::station::pause_until(time_point time) {
  paused_until_ = time;
  schedule();
}

void network::station::sleep(runtime::driver& sleeper, time_point deadline) {
  sleeper_ = sleeper.weak_from_this();
  deadline_ = deadline;
  schedule();
}

void network::station::schedule() {
  const time_point next =
      sleeper_.expired() ? never : std::max({inbox_.empty() ? deadline_ : net_.now_, paused_until_, net_.now_});
  if (next == scheduled_) return;
  net_.wake_ups_.erase({std::exchange(scheduled_, next), where_});
  if (next != never) net_.wake_ups_.emplace(next, where_);
}

void network::station::wake() {
  const std::shared_ptr<runtime::driver> sleeper = std::exchange(sleeper_, {}).lock();
  schedule();
  asio::post(sleeper->executor(), [sleeper] { sleeper->wake(); });
}

std::uint64_t network::station::random() {
  return net_.faults.start_near_wrap ? net_.random_() | 0xffff'ffe0 : net_.random_();
}

void network::station::resolve(const uet::link::host_and_port& name, resolve_handler done) {
  std::vector<address> found;
  for (const ip_address& ip : net_.names[name.host]) found.push_back({.ip = ip, .port = name.port});
  const std::error_code error = found.empty() ? failure(errc::name_not_found, quoted(name.host)) : std::error_code{};
  net_.after(1ms, [done = std::move(done), error, found] { done(error, found); });
}

std::span<const std::uint16_t> network::station::side_ports(std::size_t count) {
  for (std::uint16_t port = last_ephemeral; side_ports_.size() < count && port >= first_ephemeral; --port) {
    if (net_.stations_.emplace(where_.at_port(port), this).second) side_ports_.push_back(port);
  }
  return side_ports_;
}

std::span<const incoming_batch> network::station::receive() {
  taken_.clear();
  taken_.swap(inbox_);
  batches_.clear();
  for (const datagram& each : taken_) {
    const address source = each.from_side_port != 0 ? each.from.at_port(each.from_side_port) : each.from;
    batches_.push_back({.path = {.remote = source, .local = where_.ip, .entropy = each.to_side_port},
                        .bytes = each.bytes,
                        .segment_size = each.bytes.size(),
                        .congestion_mark = each.congestion_mark,
                        .trimmed = each.trimmed});
  }
  return batches_;
}

void network::station::send(std::span<outgoing_batch> batches) {
  for (outgoing_batch& batch : batches) {
    if (batch.segment_size > find_route(batch.path.remote).max_datagram) {
      batch.error = make_error_code(std::errc::message_size);
    } else if (!muted_) {
      batch.for_each_packet(scratch_, [&](std::span<const std::byte> bytes) { send_packet(batch.path, bytes); });
    }
  }
}

void network::station::send_packet(const path& to, std::span<const std::byte> bytes) {
  datagram packet{.from = where_, .to = to.remote, .bytes = {bytes.begin(), bytes.end()}, .from_side_port = to.entropy};
  if (const auto there = net_.stations_.find(to.remote);
      there != net_.stations_.end() && there->second->where_ != to.remote) {
    packet.to = there->second->where_;
    packet.to_side_port = to.remote.port;
  }
  net_.carry(std::move(packet), wire_free_);
}

}  // namespace uet::sim
