#include <arpa/inet.h>
#include <fmt/format.h>

#include <bit>
#include <uet/address.hpp>

#include "base/containers.hpp"

namespace uet {

bool ip_address::is_v4() const noexcept {
  constexpr ip_address prefix = v4({});
  return std::equal(bytes.begin(), bytes.begin() + 12, prefix.bytes.begin());
}

bool ip_address::is_wildcard() const noexcept { return *this == ip_address{} || *this == v4({}); }

bool ip_address::is_multicast() const noexcept { return is_v4() ? bytes[12] >> 4 == 0xe : bytes[0] == 0xff; }

bool ip_address::is_loopback() const noexcept { return is_v4() ? bytes[12] == 127 : *this == v6_loopback(); }

bool ip_address::is_link_local() const noexcept {
  return is_v4() ? bytes[12] == 169 && bytes[13] == 254 : bytes[0] == 0xfe && (bytes[1] & 0xc0) == 0x80;
}

std::string address::to_string() const {
  if (ip.is_v4()) return fmt::format("{}:{}", fmt::join(ip.bytes.begin() + 12, ip.bytes.end(), "."), port);
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(AF_INET6, ip.bytes.data(), text.data(), text.size());
  return scope == 0 ? fmt::format("[{}]:{}", text.data(), port) : fmt::format("[{}%{}]:{}", text.data(), scope, port);
}

std::size_t address::hash() const noexcept {
  const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>(ip.bytes);
  return mix(halves[1], halves[0] + port);
}

}  // namespace uet
