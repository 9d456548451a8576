#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <bit>
#include <cstring>
#include <uet/address.hpp>

namespace uet::link {

/// An address as the kernel takes and gives it.
union socket_address {
  sockaddr_in6 v6;
  sockaddr_in v4;
  sockaddr any;

  static socket_address of(const address& where, int family) {
    socket_address made{};
    if (family == AF_INET) {
      made.v4 = {AF_INET, htons(where.port), v4_of(where.ip), {}};
    } else {
      made.v6 = {AF_INET6, htons(where.port), 0, v6_of(where.ip), where.scope};
    }
    return made;
  }

  static in_addr v4_of(const ip_address& ip) {
    in_addr raw{};
    std::memcpy(&raw, &ip.bytes[12], sizeof raw);
    return raw;
  }
  static in6_addr v6_of(const ip_address& ip) { return std::bit_cast<in6_addr>(ip); }
  static ip_address ip_of(in_addr raw) { return ip_address::v4(std::bit_cast<std::array<std::uint8_t, 4>>(raw)); }
  static ip_address ip_of(const in6_addr& raw) { return std::bit_cast<ip_address>(raw); }

  socklen_t size() const { return any.sa_family == AF_INET ? sizeof v4 : sizeof v6; }

  address get() const {
    if (any.sa_family == AF_INET) return {.ip = ip_of(v4.sin_addr), .port = ntohs(v4.sin_port)};
    return {.ip = ip_of(v6.sin6_addr), .scope = v6.sin6_scope_id, .port = ntohs(v6.sin6_port)};
  }
};

}  // namespace uet::link
