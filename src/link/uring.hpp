#pragma once

#include <liburing.h>

#include <memory>
#include <span>

#include "link/socket_link.hpp"

namespace uet::link {

/// An io_uring with one group of provided buffers, known to support multishot `recvmsg`.
///
/// It uses neither SINGLE_ISSUER nor deferred task work: an executor may move between threads, and the ring's
/// descriptor must become readable by itself for an epoll loop to wake. Task work is cooperative, so that a packet for
/// a thread that is busy costs no interrupt.
class uring {
 public:
  static constexpr std::uint16_t buffer_group = 0;

  /// Throws std::system_error naming the step that failed.
  explicit uring(const tuning& sizes);
  uring(const uring&) = delete;
  uring& operator=(const uring&) = delete;
  ~uring() { tear_down(); }

  io_uring* get() { return &ring_; }
  int descriptor() const { return ring_.ring_fd; }
  bool has_completions() const { return io_uring_cq_ready(&ring_) != 0; }

  /// Submits what is queued if there is no room for more.
  io_uring_sqe& next_entry();
  /// Returns 0 or a negative errno. What the kernel did not take stays queued.
  int submit(unsigned completions_to_await = 0);
  void provide(std::span<std::byte> buffer, std::uint16_t id);

 private:
  struct unmapper {
    void operator()(io_uring_buf_ring* page) const;
  };

  void set_up(const tuning& sizes);
  void tear_down();
  void check_multishot();

  io_uring ring_{};
  std::unique_ptr<io_uring_buf_ring, unmapper> provided_;
  unsigned buffer_count_;
  std::uint16_t provided_tail_ = 0;
};

}  // namespace uet::link
