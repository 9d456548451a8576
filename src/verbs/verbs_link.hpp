#pragma once

#include "base/time.hpp"
#include "link/socket_link.hpp"
#include "verbs/address_book.hpp"

namespace uet::verbs {

/// A UDP link and a verbs queue pair as one link. The core says which each packet takes.
class verbs_link final : public link::link, private fabric {
 public:
  /// Takes `udp` only if it succeeds. Throws errc::backend_unavailable, naming the step and the remedy.
  verbs_link(std::unique_ptr<uet::link::socket_link>& udp, const endpoint_options& options, const calls& api);
  ~verbs_link() override;

  void send(std::span<outgoing_batch> batches) override;
  route find_route(const address& to) override { return udp_->find_route(to); }
  std::span<const std::uint16_t> side_ports(std::size_t count) override { return udp_->side_ports(count); }
  int side_descriptor() const override { return udp_->side_descriptor(); }
  fabric* fast_path() override { return this; }

  std::span<const incoming_batch> receive() override;
  bool backlogged() const override { return udp_->backlogged() || (queues_ && queues_->backlogged()); }
  void begin_polling() override;
  bool prepare_to_sleep() override;
  int wait_descriptor() const override { return wake_ups_.get(); }

  address local_address() const override { return udp_->local_address(); }
  link_info info() const override;
  void report(link_stats& stats) const override;

 private:
  fabric_address advertise(const path& to) override;
  void meet(const path& to, const fabric_address& theirs) override;
  bool ready_for(const address& peer) override { return book_.find(peer).has_value(); }
  void distrust(const address& peer) override { book_.distrust(peer); }
  void forget(const address& peer) override { book_.forget(peer); }
  std::string trouble(const address& peer) const override { return queues_ ? book_.trouble(peer) : outage_; }

  void watch(int descriptor) const;
  void unwatch(int descriptor) const;
  void send_on_queue_pair(outgoing_batch& batch);
  bool udp_due();

  void open_device(const device::chooser& choose);
  void open_queues();
  void close_queues(std::string reason);
  void check_device();
  void recover();

  calls api_;
  uet::link::descriptor wake_ups_;    ///< An epoll set of the socket, the completion channel and the device's events.
  std::shared_ptr<device> device_;    ///< Null while it is gone.
  gid_entry gid_;                     ///< As it last was.
  std::optional<queue_pair> queues_;  ///< Empty during an outage.
  std::string outage_;
  time_point next_recovery_;
  address_book book_;
  std::unique_ptr<link> udp_;

  std::vector<incoming_batch> received_;
  bool polling_ = false;
  std::size_t polls_ = 0;
  std::size_t quiet_udp_reads_ = 0;
  std::size_t work_since_udp_read_ = 0;

  std::uint64_t packets_sent_ = 0;
  std::uint64_t packets_received_ = 0;
  std::uint64_t strangers_ = 0;
  std::uint64_t rebuilds_ = 0;
};

}  // namespace uet::verbs
