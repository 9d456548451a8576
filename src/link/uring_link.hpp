#pragma once

#include "link/socket_link.hpp"
#include "link/uring.hpp"

namespace uet::link {

/// The link on io_uring. While the endpoint sleeps, a multishot receive is armed, so waking brings the data with it.
/// While it polls, the receive is cancelled and the socket is read directly, which is faster. So is
/// `sendmmsg`, and therefore nothing is sent through the ring.
class uring_link final : public socket_link {
 public:
  uring_link(udp_socket socket, const tuning& sizes, std::unique_ptr<uring> ring);
  ~uring_link() override;

  std::span<const incoming_batch> receive() override;
  void begin_polling() override;
  bool prepare_to_sleep() override;
  link_info info() const override;
  int wait_descriptor() const override { return ring_->descriptor(); }

 private:
  struct filled_buffer {
    std::uint16_t id;
    int size;
  };

  void reap();
  void unpack(const filled_buffer& filled);
  void return_buffers();
  void cancel_receive();

  std::unique_ptr<uring> ring_;
  msghdr layout_{};
  std::uint64_t generation_ = 0;  ///< Of the multishot receive, so that a late cancellation cannot hit the next.
  bool armed_ = false;
  bool cancelling_ = false;
  std::vector<filled_buffer> filled_;
  std::vector<std::uint16_t> lent_;
};

}  // namespace uet::link
