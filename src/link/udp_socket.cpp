#include "link/udp_socket.hpp"

#include <fmt/format.h>
#include <linux/sock_diag.h>
#include <netinet/ip.h>
#include <netinet/udp.h>

#include <climits>
#include <tuple>

namespace uet::link {
namespace {

static_assert(sizeof(slice) == sizeof(iovec) && offsetof(slice, data) == offsetof(iovec, iov_base) &&
              offsetof(slice, size) == offsetof(iovec, iov_len));

int family_of(const address& where) { return where.ip.is_v4() ? AF_INET : AF_INET6; }

descriptor open_udp(int family) { return descriptor{::socket(family, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)}; }

[[noreturn]] void fail(int error, const std::string& step) {
  throw std::system_error{error, std::system_category(), step};
}

bool try_set(int socket, int level, int name, int value) {
  return setsockopt(socket, level, name, &value, sizeof value) == 0;
}

template <class Value = int>
Value option_of(int socket, int level, int name) {
  Value value{};
  socklen_t size = sizeof value;
  getsockopt(socket, level, name, &value, &size);
  return value;
}

address local_address_of(int socket) {
  socket_address name{};
  socklen_t size = sizeof name;
  getsockname(socket, &name.any, &size);
  return name.get();
}

std::string_view remedy_for_bind(int error) {
  switch (error) {
    case EADDRINUSE: return " (choose another port, or 0 for any)";
    case EADDRNOTAVAIL: return " (it must be an address of this host)";
    case EACCES: return " (ports below 1024 need privileges)";
    default: return "";
  }
}

template <class Value>
void add_control(msghdr& header, int level, int type, const Value& value) {
  auto* const entry = reinterpret_cast<cmsghdr*>(static_cast<std::byte*>(header.msg_control) + header.msg_controllen);
  entry->cmsg_len = CMSG_LEN(sizeof value);
  entry->cmsg_level = level;
  entry->cmsg_type = type;
  std::memcpy(CMSG_DATA(entry), &value, sizeof value);
  header.msg_controllen += CMSG_SPACE(sizeof value);
}

template <class Value>
Value control_value(const cmsghdr& entry) {
  Value value{};
  std::memcpy(&value, CMSG_DATA(&entry), sizeof value);
  return value;
}

}  // namespace

udp_socket::udp_socket(const address& local, const endpoint_options& options)
    : udp_socket(local, static_cast<int>(std::min<std::size_t>(options.socket_buffer, INT_MAX / 2)),
                 options.dscp << 2 | IPTOS_ECN_ECT0, false) {}

udp_socket::udp_socket(const address& local, int buffer_size, int traffic_class, bool share_port)
    : family_(family_of(local)),
      socket_(open_udp(family_)),
      buffer_size_(buffer_size),
      traffic_class_(traffic_class),
      wildcard_(local.ip.is_wildcard()) {
  if (const int error = errno; get() < 0) fail(error, "cannot open a UDP socket for " + local.to_string());
  configure();
  if (share_port) try_set(get(), SOL_SOCKET, SO_REUSEADDR, 1);
  if (const socket_address name = socket_address::of(local, family_); bind(get(), &name.any, name.size()) != 0) {
    const int error = errno;
    fail(error, fmt::format("cannot bind {}{}", local.to_string(), remedy_for_bind(error)));
  }
  local_ = local_address_of(get());
}

// The port is open to sharing only for this moment, so a second server still fails to bind it.
std::optional<udp_socket> udp_socket::connect_twin(const path& to) const {
  std::optional<udp_socket> twin;
  try_set(get(), SOL_SOCKET, SO_REUSEADDR, 1);
  try {
    twin.emplace(udp_socket{{to.local, to.remote.scope, local_.port}, buffer_size_, traffic_class_, true});
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): it was only to be faster
  }
  try_set(get(), SOL_SOCKET, SO_REUSEADDR, 0);
  if (!twin) return twin;
  try_set(twin->get(), SOL_SOCKET, SO_REUSEADDR, 0);
  const socket_address name = socket_address::of(to.remote, twin->family_);
  if (connect(twin->get(), &name.any, name.size()) != 0) return std::nullopt;
  twin->connected_to_ = to.remote;
  return twin;
}

std::optional<udp_socket> udp_socket::open_side() const try {
  udp_socket side{local_.at_port(0), buffer_size_, traffic_class_, false};
  side.entropy_ = side.local_.port;
  return side;
} catch (const std::system_error&) {
  return std::nullopt;
}

// Disconnecting would draw every peer's packets to it, so it is connected to itself.
void udp_socket::stop_arrivals() const {
  const socket_address name = socket_address::of(local_, family_);
  std::ignore = connect(get(), &name.any, name.size());
}

void udp_socket::set_usual_segment(std::size_t size) {
  if (size != usual_segment_ && try_set(get(), SOL_UDP, UDP_SEGMENT, static_cast<int>(size))) usual_segment_ = size;
}

void udp_socket::configure() {
  const auto set = [this](int level, int name, int value, const char* label) {
    if (try_set(get(), level, name, value)) return;
    const int error = errno;
    fail(error, fmt::format("cannot set {} on a UDP socket", label));
  };
  set(SOL_SOCKET, SO_RCVBUF, buffer_size_, "SO_RCVBUF");
  set(SOL_SOCKET, SO_SNDBUF, buffer_size_, "SO_SNDBUF");

  // An IPv6 socket uses the IPv4 options for its IPv4 peers, so it needs both sets.
  set(IPPROTO_IP, IP_TOS, traffic_class_, "IP_TOS");
  set(IPPROTO_IP, IP_RECVTOS, 1, "IP_RECVTOS");
  set(IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_DO, "IP_MTU_DISCOVER");
  if (family_ == AF_INET) {
    set(IPPROTO_IP, IP_PKTINFO, wildcard_ ? 1 : 0, "IP_PKTINFO");
  } else {
    set(IPPROTO_IPV6, IPV6_V6ONLY, 0, "IPV6_V6ONLY");
    set(IPPROTO_IPV6, IPV6_TCLASS, traffic_class_, "IPV6_TCLASS");
    set(IPPROTO_IPV6, IPV6_RECVTCLASS, 1, "IPV6_RECVTCLASS");
    set(IPPROTO_IPV6, IPV6_MTU_DISCOVER, IPV6_PMTUDISC_DO, "IPV6_MTU_DISCOVER");
    set(IPPROTO_IPV6, IPV6_RECVPKTINFO, wildcard_ ? 1 : 0, "IPV6_RECVPKTINFO");
    try_set(get(), SOL_UDP, UDP_NO_CHECK6_RX, 1);  // UET hardware sends no checksum.
  }
  gso_ = try_set(get(), SOL_UDP, UDP_SEGMENT, 0);
  gro_ = try_set(get(), SOL_UDP, UDP_GRO, 1);
}

std::size_t udp_socket::receive_buffer() const {
  return static_cast<std::size_t>(option_of(get(), SOL_SOCKET, SO_RCVBUF));
}

std::uint64_t udp_socket::kernel_drops() const {
  return option_of<std::array<std::uint32_t, SK_MEMINFO_VARS>>(get(), SOL_SOCKET, SO_MEMINFO)[SK_MEMINFO_DROPS];
}

// Connecting a UDP socket sends nothing, and makes the kernel say which source address and MTU it would use.
route udp_socket::find_route(const address& to) const {
  const int family = family_of(to);
  const descriptor scout = open_udp(family);
  const socket_address source = socket_address::of({.ip = local_.ip, .scope = local_.scope}, family);
  const socket_address target = socket_address::of(to, family);
  if ((!wildcard_ && bind(scout.get(), &source.any, source.size()) != 0) ||
      connect(scout.get(), &target.any, target.size()) != 0) {
    return {};
  }
  const int mtu =
      family == AF_INET ? option_of(scout.get(), IPPROTO_IP, IP_MTU) : option_of(scout.get(), IPPROTO_IPV6, IPV6_MTU);
  const int headers = (family == AF_INET ? 20 : 40) + 8;
  return {local_address_of(scout.get()).ip, static_cast<std::size_t>(std::max(mtu - headers, 0))};
}

msghdr udp_socket::describe(const outgoing_batch& batch, envelope& storage) const {
  msghdr header{};
  if (!connected_to_) {
    storage.name = socket_address::of(batch.path.remote, family_);
    header.msg_name = &storage.name;
    header.msg_namelen = storage.name.size();
  }
  header.msg_iov = reinterpret_cast<iovec*>(const_cast<slice*>(batch.slices.data()));
  header.msg_iovlen = batch.slices.size();
  header.msg_control = storage.control.data();
  if (const std::size_t segment = gso_size_of(batch); segment != usual_segment_) {
    add_control(header, SOL_UDP, UDP_SEGMENT, static_cast<std::uint16_t>(segment));
  }
  if (const ip_address& source = batch.path.local; wildcard_ && !source.is_wildcard()) {
    family_ == AF_INET ? add_control(header, IPPROTO_IP, IP_PKTINFO, in_pktinfo{0, socket_address::v4_of(source), {}})
                       : add_control(header, IPPROTO_IPV6, IPV6_PKTINFO, in6_pktinfo{socket_address::v6_of(source), 0});
  }
  return header;
}

std::optional<incoming_batch> udp_socket::interpret(const msghdr& header, std::span<const std::byte> bytes) const {
  if ((header.msg_flags & (MSG_TRUNC | MSG_CTRUNC)) != 0) return std::nullopt;
  const auto* const name = static_cast<const socket_address*>(header.msg_name);
  incoming_batch batch{.path = {name != nullptr ? name->get() : *connected_to_, local_.ip, false, entropy_},
                       .bytes = bytes,
                       .segment_size = bytes.size()};
  const auto is = [](const cmsghdr& entry, int level, int type) {
    return entry.cmsg_level == level && entry.cmsg_type == type;
  };
  for (cmsghdr* entry = CMSG_FIRSTHDR(&header); entry != nullptr;
       entry = CMSG_NXTHDR(const_cast<msghdr*>(&header), entry)) {
    if (is(*entry, SOL_UDP, UDP_GRO)) {
      batch.segment_size = static_cast<std::size_t>(std::max(control_value<int>(*entry), 1));
    } else if (is(*entry, IPPROTO_IP, IP_TOS)) {
      batch.congestion_mark = IPTOS_ECN(control_value<std::uint8_t>(*entry)) == IPTOS_ECN_CE;
    } else if (is(*entry, IPPROTO_IPV6, IPV6_TCLASS)) {
      batch.congestion_mark = IPTOS_ECN(control_value<int>(*entry)) == IPTOS_ECN_CE;
    } else if (is(*entry, IPPROTO_IP, IP_PKTINFO)) {
      batch.path.local = socket_address::ip_of(control_value<in_pktinfo>(*entry).ipi_spec_dst);
    } else if (is(*entry, IPPROTO_IPV6, IPV6_PKTINFO)) {
      batch.path.local = socket_address::ip_of(control_value<in6_pktinfo>(*entry).ipi6_addr);
    }
  }
  return batch;
}

}  // namespace uet::link
