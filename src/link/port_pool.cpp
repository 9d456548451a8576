#include "link/port_pool.hpp"

#include <algorithm>

namespace uet::link {

port_pool::port_pool(const udp_socket& main, std::size_t count) : readable_(epoll_create1(EPOLL_CLOEXEC)) {
  while (sockets_.size() < count) {
    std::optional<udp_socket> side = main.open_side();
    epoll_event watch{.events = EPOLLIN, .data = {.u32 = static_cast<std::uint32_t>(sockets_.size())}};
    if (!side || epoll_ctl(readable_.get(), EPOLL_CTL_ADD, side->get(), &watch) != 0) break;
    ports_.push_back(side->local().port);
    sockets_.push_back(std::move(*side));
  }
}

const udp_socket& port_pool::at(std::uint16_t port) {
  polls_since_use_ = 0;
  return sockets_[static_cast<std::size_t>(std::ranges::find(ports_, port) - ports_.begin())];
}

std::uint64_t port_pool::kernel_drops() const {
  std::uint64_t total = 0;
  for (const udp_socket& each : sockets_) total += each.kernel_drops();
  return total;
}

}  // namespace uet::link
