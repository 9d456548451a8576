#include "wire/crc.hpp"

#include <endian.h>
#include <isa-l/crc.h>

#include <algorithm>
#include <bit>

namespace uet::wire {

crc_trailer::crc_trailer(const address& source, const address& destination, std::size_t packet_size) {
  const std::size_t ip_size = destination.ip.is_v4() ? 4 : 16;
  add(std::as_bytes(std::span{source.ip.bytes}.last(ip_size)));
  add(std::as_bytes(std::span{destination.ip.bytes}.last(ip_size)));
  const auto udp_length = static_cast<std::uint16_t>(8 + packet_size + size);
  const std::array<std::uint16_t, 4> udp{htobe16(source.port), htobe16(destination.port), htobe16(udp_length), 0};
  add(std::as_bytes(std::span{udp}));
}

void crc_trailer::add(std::span<const std::byte> bytes) {
  // ISA-L only reads the buffer, though it does not say const.
  auto* const data = reinterpret_cast<unsigned char*>(const_cast<std::byte*>(bytes.data()));
  state_ = crc32_iscsi(data, static_cast<int>(bytes.size()), state_);
}

std::array<std::byte, crc_trailer::size> crc_trailer::bytes() const {
  return std::bit_cast<std::array<std::byte, size>>(htobe32(~state_));
}

bool crc_trailer::verify(const address& source, const address& destination, std::span<const std::byte> datagram) {
  if (datagram.size() < size) return false;
  crc_trailer crc{source, destination, datagram.size() - size};
  crc.add(datagram.first(datagram.size() - size));
  return std::ranges::equal(crc.bytes(), datagram.last(size));
}

}  // namespace uet::wire
