// The primitives, all OpenSSL's. A failure of OpenSSL itself throws std::runtime_error.
#pragma once

#include <openssl/types.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "tss/keys.hpp"

namespace uet::tss {

using byte_view = std::span<const std::byte>;
using digest = std::array<std::byte, 32>;
using public_key = std::array<std::byte, 32>;

struct openssl_deleter {
  void operator()(EVP_CIPHER_CTX* context) const;
  void operator()(EVP_PKEY* key) const;
  void operator()(EVP_PKEY_CTX* context) const;
  void operator()(EVP_MD_CTX* context) const;
  void operator()(EVP_KDF_CTX* context) const;
};
template <class Object>
using owned = std::unique_ptr<Object, openssl_deleter>;

digest sha256(byte_view first, byte_view second);
/// HKDF-SHA256 with no info. It fills up to three secrets.
void hkdf(const secret& salt, byte_view input, std::initializer_list<secret*> outputs);

/// An X25519 key pair.
class key_pair {
 public:
  explicit key_pair(const secret& private_key);

  const public_key& public_part() const { return public_; }
  /// Empty if `theirs` is a point of low order.
  std::optional<secret> agree(const public_key& theirs) const;

 private:
  owned<EVP_PKEY> key_;
  public_key public_{};
};

/// AES-256-GCM, with four zero bytes and then a big-endian counter as the nonce. The key is expanded once, and a
/// message allocates nothing.
class cipher {
 public:
  static constexpr std::size_t tag_size = 16;

  explicit cipher(const secret& key);

  /// Starts a message, which `encrypt` continues and `finish` ends.
  void begin(std::uint64_t counter, byte_view associated);
  /// `out` may be where `plain` is. Returns the byte after the ciphertext.
  std::byte* encrypt(byte_view plain, std::byte* out);
  void finish(std::byte* tag);

  /// `sealed` ends in its tag. On failure, what was written to `out` must not be used.
  [[nodiscard]] bool decrypt(std::uint64_t counter, byte_view associated, byte_view sealed, std::byte* out);

 private:
  void start(std::uint64_t counter, byte_view associated, bool encrypting);
  void update(byte_view in, std::byte* out);

  owned<EVP_CIPHER_CTX> context_;
};

}  // namespace uet::tss
