#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace uet {

/// The UDP port of an address that names none.
inline constexpr std::uint16_t default_port = 4793;

/// An IPv6 address, or an IPv4 one in its mapped form (::ffff:a.b.c.d).
struct ip_address {
  std::array<std::uint8_t, 16> bytes{};

  static constexpr ip_address v4(std::array<std::uint8_t, 4> octets) {
    return {{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, octets[0], octets[1], octets[2], octets[3]}};
  }
  static constexpr ip_address v6_loopback() { return {{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}}; }
  bool is_v4() const noexcept;
  bool is_wildcard() const noexcept;
  bool is_multicast() const noexcept;
  bool is_loopback() const noexcept;
  bool is_link_local() const noexcept;

  friend bool operator==(const ip_address& a, const ip_address& b) noexcept {
    return __builtin_memcmp(a.bytes.data(), b.bytes.data(), sizeof a.bytes) == 0;
  }
  friend auto operator<=>(const ip_address&, const ip_address&) = default;
};

/// Names an endpoint.
struct address {
  ip_address ip{};
  std::uint32_t scope = 0;  ///< Interface index of a link-local IPv6 address.
  std::uint16_t port = 0;

  /// Reads "192.0.2.1:4793", "192.0.2.1", "[::1]:4793", "::1" or "[fe80::1%eth0]:4793".
  /// Throws std::system_error with errc::invalid_address, naming the mistake.
  static address parse(std::string_view text);
  std::string to_string() const;
  constexpr address at_port(std::uint16_t other) const { return {ip, scope, other}; }
  std::size_t hash() const noexcept;

  friend auto operator<=>(const address&, const address&) = default;
};

}  // namespace uet

template <>
struct std::hash<uet::address> {
  std::size_t operator()(const uet::address& a) const noexcept { return a.hash(); }
};
