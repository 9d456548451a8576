#pragma once

#include <sys/epoll.h>

#include <vector>

#include "link/udp_socket.hpp"

namespace uet::link {

/// Sockets on further ports of an endpoint's address. Bulk data leaves by them, and its ACKs come back to them.
class port_pool {
 public:
  /// Opens as many as it can, up to `count`. Traffic does without the rest.
  port_pool(const udp_socket& main, std::size_t count);

  std::span<const std::uint16_t> ports() const { return ports_; }
  const udp_socket& at(std::uint16_t port);
  /// Readable when any of them is.
  int wait_descriptor() const { return readable_.get(); }
  std::uint64_t kernel_drops() const;

  /// Calls `read(socket)` for at most `most` sockets that have data. While `polling` and out of use, it seldom looks.
  template <class Read>
  void for_each_readable(bool polling, std::size_t most, Read read) {
    ++polls_since_use_;
    if (polls_since_use_ > eager_polls && polling && polls_since_use_ % idle_poll_interval != 0) return;
    const int count = epoll_wait(readable_.get(), events_.data(), static_cast<int>(std::min(most, events_.size())), 0);
    for (const epoll_event& each : std::span{events_}.first(static_cast<std::size_t>(std::max(count, 0)))) {
      read(sockets_[each.data.u32]);
    }
  }

 private:
  static constexpr std::uint64_t eager_polls = 1024;
  static constexpr std::uint64_t idle_poll_interval = 64;

  descriptor readable_;
  std::vector<udp_socket> sockets_;
  std::vector<std::uint16_t> ports_;
  std::array<epoll_event, 8> events_{};
  std::uint64_t polls_since_use_ = 0;
};

}  // namespace uet::link
