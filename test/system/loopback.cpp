#include "system/loopback.hpp"

#include <poll.h>

#include <filesystem>

#include "runtime/driver.hpp"
#include "runtime/system_host.hpp"
#include "support/backends.hpp"
#include "support/skip.hpp"

namespace uet::test {

backend backend_under_test() {
  static const backend chosen = [] {
    const char* const name = std::getenv("UET_BACKEND");
    if (name == nullptr || name == to_string(backend::socket)) return backend::socket;
    REQUIRE_MESSAGE(name == to_string(backend::uring), "UET_BACKEND must be socket or uring");
    if (const std::optional<std::string> reason = refusal_of(backend::uring)) skip(*reason);
    return backend::uring;
  }();
  return chosen;
}

bool has_ipv6() {
  const link::descriptor trial{socket(AF_INET6, SOCK_DGRAM, 0)};
  const auto name = link::socket_address::of(address::parse("[::1]:0"), AF_INET6);
  if (bind(trial.get(), &name.any, name.size()) == 0) return true;
  MESSAGE("IPv6 is left out: this host has no ::1");
  return false;
}

std::set<std::string> entries_of(const char* directory) {
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator{directory}) names.insert(entry.path().filename());
  return names;
}

int sockets_on(std::uint16_t port) {
  int count = 0;
  for (const std::string& descriptor : entries_of("/proc/self/fd")) {
    link::socket_address name{};
    socklen_t size = sizeof name;
    if (getsockname(std::stoi(descriptor), &name.any, &size) != 0) continue;
    if ((name.any.sa_family == AF_INET || name.any.sa_family == AF_INET6) && name.get().port == port) ++count;
  }
  return count;
}

endpoint loopback::open(std::string_view local, endpoint_options options, const link::tuning& sizes) {
  options.backend = backend_under_test();
  const asio::any_io_executor executor = io.get_executor();
  return endpoint{runtime::driver::open(executor, runtime::make_system_host(executor, local, options, sizes), options)};
}

void loopback::run_for(duration time) {
  io.restart();
  io.run_for(time);
}

void loopback::run_out() {
  run_for(patience);
  REQUIRE(io.stopped());
}

message loopback::next_message(endpoint& receiver) {
  const outcome<message> received;
  receiver.recv(received);
  REQUIRE(wait(received) == std::error_code{});
  return std::move(*received);
}

peer loopback::transfer(endpoint& from, const peer& to, endpoint& receiver, std::size_t size) {
  CAPTURE(size);
  const bytes data = patterned(size, size);
  const outcome<> sent;
  from.send(to, data, sent);
  const message received = next_message(receiver);
  REQUIRE(wait(sent) == std::error_code{});
  CHECK(same(received.bytes(), data));
  return received.source();
}

plain_socket::plain_socket(std::string_view local)
    : local_(address::parse(local)),
      family_(local_.ip.is_v4() ? AF_INET : AF_INET6),
      socket_(socket(family_, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)) {
  auto name = link::socket_address::of(local_, family_);
  socklen_t size = name.size();
  REQUIRE(bind(socket_.get(), &name.any, size) == 0);
  REQUIRE(getsockname(socket_.get(), &name.any, &size) == 0);
  local_ = name.get();
  family_ == AF_INET ? set(IPPROTO_IP, IP_RECVTOS, 1) : set(IPPROTO_IPV6, IPV6_RECVTCLASS, 1);
}

void plain_socket::set(int level, int name, int value) const {
  REQUIRE(setsockopt(socket_.get(), level, name, &value, sizeof value) == 0);
}

void plain_socket::send(const address& to, std::span<const std::byte> data) const {
  const auto name = link::socket_address::of(to, family_);
  REQUIRE(sendto(socket_.get(), data.data(), data.size(), 0, &name.any, name.size()) == std::ssize(data));
}

std::optional<plain_socket::datagram> plain_socket::try_receive() const {
  static std::array<std::byte, 65536> buffer;
  link::envelope storage{};
  iovec part{buffer.data(), buffer.size()};
  msghdr header{&storage.name, sizeof storage.name, &part, 1, storage.control.data(), storage.control.size(), 0};
  const ssize_t size = recvmsg(socket_.get(), &header, 0);
  if (size < 0) return std::nullopt;
  datagram arrived{storage.name.get(), bytes(buffer.data(), buffer.data() + size)};
  if (const cmsghdr* const entry = CMSG_FIRSTHDR(&header)) {
    if (family_ == AF_INET) {
      arrived.traffic_class = *CMSG_DATA(entry);
    } else {
      std::memcpy(&arrived.traffic_class, CMSG_DATA(entry), sizeof(int));
    }
  }
  return arrived;
}

plain_socket::datagram plain_socket::receive() const {
  await_readable(socket_.get());
  return try_receive().value();
}

void await_readable(int descriptor) {
  pollfd watched{descriptor, POLLIN, 0};
  int ready = 0;
  while ((ready = poll(&watched, 1, std::chrono::milliseconds{patience}.count())) < 0 && errno == EINTR) continue;
  REQUIRE(ready == 1);
}

}  // namespace uet::test
