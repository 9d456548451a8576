#pragma once

#include <vector>

#include "base/ring.hpp"
#include "verbs/packet_pool.hpp"

namespace uet::verbs {

/// Where a packet goes. The handle is shared with each send until that completes.
struct destination {
  std::shared_ptr<ibv_ah> handle;
  std::uint32_t queue_pair = 0;
  std::uint32_t token = 0;  ///< Sent as immediate data, to tell the receiver who we are.
};

/// One unreliable-datagram queue pair with its completion queue and buffers. After a failure it is thrown away whole.
class queue_pair {
 public:
  struct arrival {
    std::uint32_t token;
    std::span<const std::byte> bytes;
    bool congestion_mark;
  };

  /// With `slots` buffers in each direction. Throws errc::backend_unavailable.
  queue_pair(const device& owner, std::size_t slots);
  queue_pair(const queue_pair&) = delete;
  queue_pair& operator=(const queue_pair&) = delete;
  ~queue_pair();

  std::uint32_t number() const { return pair_->qp_num; }
  int descriptor() const { return channel_->fd; }
  bool failed() const { return !fault_.empty(); }
  const std::string& fault() const { return fault_; }

  /// False when every buffer holds a packet that the device has yet to send.
  bool make_room();
  /// After `make_room`: the buffer for one packet, to fill at once.
  std::span<std::byte> add_send(const destination& to, std::size_t size);
  void post_sends();
  /// Waits a short while for the device to send what it has been given, which destruction would discard.
  void finish_sends();

  /// The result is good until the next `receive` or `prepare_to_sleep`.
  std::span<const arrival> receive();
  /// The same, leaving nothing behind.
  std::span<const arrival> receive_all();
  bool backlogged() const { return backlogged_; }
  /// Asks for an event at the next completion. False if one came first.
  bool prepare_to_sleep();

 private:
  struct queued_send {
    destination to;
    std::size_t size = 0;
  };

  static constexpr std::size_t batch = 64;
  /// Every UD receive starts with room for a routing header.
  static constexpr std::size_t routing_header = 40;

  bool full() const { return static_cast<std::size_t>(sends_.size()) == send_pool_.slots(); }
  void create(const ibv_device_attr& limits);
  void activate();
  void post_receives();
  void poll();
  void check(const char* step, int error);
  std::span<const arrival> hand_out();
  void take(const ibv_wc& done);
  bool marked(const ibv_wc& done, std::span<const std::byte> buffer) const;
  std::span<std::byte> send_slot(std::int64_t index) const {
    return send_pool_.slot(static_cast<std::size_t>(index) % send_pool_.slots());
  }

  const device& device_;
  const calls& api_;
  std::size_t mtu_;
  packet_pool receive_pool_;
  packet_pool send_pool_;
  owned<ibv_comp_channel> channel_;
  owned<ibv_cq> completions_{nullptr, nullptr};
  owned<ibv_qp> pair_{nullptr, nullptr};
  std::size_t receive_depth_ = 0;
  std::int64_t send_depth_ = 0;
  std::int64_t signal_period_ = 1;
  std::size_t inline_limit_ = 0;

  ring<queued_send> sends_;     ///< From the oldest not known to be complete.
  std::int64_t posted_ = 0;     ///< The first not yet given to the device.
  std::int64_t signalled_ = 0;  ///< The first after the last that asked for a completion.

  std::vector<arrival> polled_;
  std::vector<arrival> handed_out_;
  std::vector<std::size_t> polled_slots_;
  std::vector<std::size_t> free_slots_;
  unsigned unacknowledged_events_ = 0;
  bool backlogged_ = false;
  std::string fault_;  ///< The first, since the rest follow from it.
};

}  // namespace uet::verbs
