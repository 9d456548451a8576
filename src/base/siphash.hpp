#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>

namespace uet {

using siphash_key = std::array<std::uint64_t, 2>;

/// SipHash-2-4 of whole words: a value that cannot be foreseen without the key. Builds without OpenSSL need it too.
constexpr std::uint64_t siphash(const siphash_key& key, std::span<const std::uint64_t> words) {
  std::array<std::uint64_t, 4> v{key[0] ^ 0x736f'6d65'7073'6575, key[1] ^ 0x646f'7261'6e64'6f6d,
                                 key[0] ^ 0x6c79'6765'6e65'7261, key[1] ^ 0x7465'6462'7974'6573};
  const auto stir = [&v](std::size_t sum, std::size_t term, int turn) {
    v[sum] += v[term];
    v[term] = std::rotl(v[term], turn) ^ v[sum];
  };
  const auto rounds = [&](int count) {
    for (; count != 0; --count) {
      stir(0, 1, 13);
      stir(2, 3, 16);
      v[0] = std::rotl(v[0], 32);
      stir(0, 3, 21);
      stir(2, 1, 17);
      v[2] = std::rotl(v[2], 32);
    }
  };
  const auto absorb = [&](std::uint64_t word) {
    v[3] ^= word;
    rounds(2);
    v[0] ^= word;
  };
  for (const std::uint64_t word : words) absorb(word);
  absorb(std::uint64_t{words.size_bytes()} << 56);
  v[2] ^= 0xff;
  rounds(4);
  return v[0] ^ v[1] ^ v[2] ^ v[3];
}

}  // namespace uet
