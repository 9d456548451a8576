#pragma once

#include <uet/sim.hpp>

#include "runtime/host.hpp"

namespace uet::sim {

/// One endpoint's link and clock.
class network::station final : public runtime::host, private link::link {
 public:
  station(network& net, const address& where);
  ~station() override;

  void take(datagram packet);
  void pause_until(time_point time);
  void mute() { muted_ = true; }
  void wake();

 private:
  uet::link::link& link() override { return *this; }
  time_point now() override { return net_.now_; }
  std::uint64_t random() override;
  void sleep(runtime::driver& sleeper, time_point deadline) override;
  void resolve(const uet::link::host_and_port& name, resolve_handler done) override;

  address local_address() const override { return where_; }
  link_info info() const override { return {.backend = "sim", .receive_buffer = std::size_t{8} << 20}; }
  route find_route(const address& to) override { return {where_.ip, net_.faults.mtu - (to.ip.is_v4() ? 28 : 48)}; }
  std::span<const std::uint16_t> side_ports(std::size_t count) override;
  std::span<const incoming_batch> receive() override;
  void send(std::span<outgoing_batch> batches) override;

  void send_packet(const path& to, std::span<const std::byte> bytes);
  void schedule();

  network& net_;
  address where_;
  std::vector<std::uint16_t> side_ports_;
  std::weak_ptr<runtime::driver> sleeper_;
  time_point deadline_ = never;
  time_point scheduled_ = never;
  time_point paused_until_;
  time_point wire_free_;
  bool muted_ = false;
  std::vector<datagram> inbox_;
  std::vector<datagram> taken_;
  std::vector<incoming_batch> batches_;
  std::vector<std::byte> scratch_;
};

}  // namespace uet::sim
