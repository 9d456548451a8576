#include "base/siphash.hpp"

namespace uet::test {
namespace {

// From `openssl mac -macopt hexkey:000102030405060708090a0b0c0d0e0f -macopt size:8 SIPHASH`, on the bytes 00 01 02 ...
// It prints the low byte first. A cookie is made from three words.
TEST_CASE("siphash: it gives what OpenSSL's SipHash-2-4 gives") {
  constexpr std::array<std::uint64_t, 3> words{0x0706'0504'0302'0100, 0x0f0e'0d0c'0b0a'0908, 0x1716'1514'1312'1110};
  constexpr siphash_key key{words[0], words[1]};
  CHECK(siphash(key, {}) == 0x726f'db47'dd0e'0e31);
  CHECK(siphash(key, std::span{words}.first(1)) == 0x93f5'f579'9a93'2462);
  CHECK(siphash(key, std::span{words}.first(2)) == 0x3f2a'cc7f'57c2'9bdb);
  CHECK(siphash(key, words) == 0xb8ad'50c6'f649'af94);
}

}  // namespace
}  // namespace uet::test
