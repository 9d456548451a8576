#include "support/errors.hpp"
#include "support/pattern.hpp"

namespace uet::test {
namespace {

// Programs store descriptors. These bytes must never be changed to suit the code.
constexpr std::array<std::uint8_t, 20> frozen_descriptor{'U',  'R',  1, 0x0b, 0x01, 0x23, 0x45, 0x67, 0x89, 0xab,
                                                         0xcd, 0xef, 0, 0,    0,    0x01, 0,    0,    0x10, 0};

TEST_CASE("descriptor: one of the first release still parses, and is still what we write") {
  const remote_region expected{0x0123'4567'89ab'cdef, 0x1'0000'1000, access::read_write | access::idempotent};
  CHECK(remote_region::decode(std::as_bytes(std::span{frozen_descriptor})) == expected);
  CHECK(same(expected.encode().bytes(), std::as_bytes(std::span{frozen_descriptor})));
}

TEST_CASE("descriptor: bytes that are not one are refused, saying why") {
  const auto complaint = [](std::size_t size, std::size_t spoiled) {
    std::vector<std::uint8_t> text{frozen_descriptor.begin(), frozen_descriptor.end()};
    text[spoiled] = 9;
    text.resize(size);
    return complaint_of(errc::bad_descriptor, [&] { remote_region::decode(std::as_bytes(std::span{text})); });
  };
  CHECK(mentions(complaint(0, 5), "0 bytes"));
  CHECK(mentions(complaint(21, 5), "21 bytes"));
  CHECK(mentions(complaint(20, 0), "\"UR\""));
  CHECK(mentions(complaint(20, 2), "version 9"));
}

}  // namespace
}  // namespace uet::test
