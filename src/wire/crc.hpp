#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <uet/address.hpp>

namespace uet::wire {

/// The CRC-32C that may end a packet. It covers both addresses and the UDP header as well as the packet.
class crc_trailer {
 public:
  static constexpr std::size_t size = 4;

  /// `packet_size` leaves the trailer out.
  crc_trailer(const address& source, const address& destination, std::size_t packet_size);
  void add(std::span<const std::byte> bytes);
  std::array<std::byte, size> bytes() const;

  /// Whether `datagram` ends in the right trailer.
  static bool verify(const address& source, const address& destination, std::span<const std::byte> datagram);

 private:
  std::uint32_t state_ = 0xffff'ffff;
};

}  // namespace uet::wire
