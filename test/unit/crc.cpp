#include "wire/crc.hpp"

#include "unit/codec.hpp"

namespace uet::test {
namespace {

std::uint32_t bitwise_crc32c(const bytes& data) {
  std::uint32_t state = 0xffff'ffff;
  for (const std::byte each : data) {
    state ^= static_cast<std::uint32_t>(each);
    for (int bit = 0; bit < 8; ++bit) state = state >> 1 ^ (state & 1) * 0x82f6'3b78;
  }
  return ~state;
}

TEST_CASE("crc: the trailer is the CRC-32C of both addresses, the UDP header and the packet") {
  REQUIRE(bitwise_crc32c(from_hex("313233343536373839")) == 0xe306'9283);
  const auto check = [](const char* source, const char* destination, const std::string& addresses) {
    for (const std::size_t size : {0U, 1U, 7U, 63U, 1000U, 8248U}) {
      const bytes packet = patterned(size);
      wire::crc_trailer crc{address::parse(source), address::parse(destination), size};
      crc.add(std::span{packet}.first(size / 3));
      crc.add(std::span{packet}.subspan(size / 3));
      const bytes covered = from_hex(fmt::format("{}010012b9{:04x}0000{}", addresses, 8 + size + 4, hex(packet)));
      CHECK(hex(crc.bytes()) == fmt::format("{:08x}", bitwise_crc32c(covered)));
    }
  };
  check("192.0.2.1:256", "192.0.2.2", "c0000201c0000202");
  check("[::1]:256", "::2", fmt::format("{:032x}{:032x}", 1, 2));
}

TEST_CASE("crc: any flipped bit, another port or a missing trailer fails the check") {
  const address source = address::parse("192.0.2.1:1");
  const address destination = address::parse("192.0.2.2:2");
  bytes datagram = patterned(40);
  wire::crc_trailer crc{source, destination, datagram.size()};
  crc.add(datagram);
  std::ranges::copy(crc.bytes(), std::back_inserter(datagram));
  REQUIRE(wire::crc_trailer::verify(source, destination, datagram));

  for (std::size_t bit = 0; bit < datagram.size() * 8; ++bit) {
    bytes damaged = datagram;
    damaged[bit / 8] ^= std::byte{1} << bit % 8;
    CHECK_FALSE(wire::crc_trailer::verify(source, destination, damaged));
  }
  CHECK_FALSE(wire::crc_trailer::verify(address::parse("192.0.2.1:3"), destination, datagram));
  CHECK_FALSE(wire::crc_trailer::verify(source, destination, std::span{datagram}.first(3)));
}

}  // namespace
}  // namespace uet::test
