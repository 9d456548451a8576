#include "tss/noise.hpp"

#include <algorithm>

namespace uet::tss {

handshake::handshake(byte_view prologue, const secret& shared_key) {
  constexpr std::string_view name = "Noise_NNpsk0_25519_AESGCM_SHA256";
  static_assert(name.size() == sizeof hash_);
  std::ranges::copy(std::as_bytes(std::span{name}), hash_.begin());
  chaining_key_.bytes = hash_;
  mix_hash(prologue);
  secret for_hash;
  hkdf(chaining_key_, shared_key.bytes, {&chaining_key_, &for_hash, &key_});
  mix_hash(for_hash.bytes);
}

void handshake::write_initiation(const key_pair& own, byte_view payload, std::span<std::byte> message) {
  write_ephemeral(own, message);
  write_payload(payload, message);
}

bool handshake::read_initiation(byte_view message, std::span<std::byte> payload) {
  read_ephemeral(message);
  return read_payload(message, payload);
}

std::optional<traffic_keys> handshake::write_response(const key_pair& own, byte_view payload,
                                                      std::span<std::byte> message) {
  write_ephemeral(own, message);
  if (!mix_agreement(own)) return std::nullopt;
  write_payload(payload, message);
  return split(false);
}

std::optional<traffic_keys> handshake::read_response(const key_pair& own, byte_view message,
                                                     std::span<std::byte> payload) {
  read_ephemeral(message);
  if (!mix_agreement(own) || !read_payload(message, payload)) return std::nullopt;
  return split(true);
}

void handshake::mix_ephemeral(const public_key& key) {
  mix_hash(key);
  mix_key(key);
}

bool handshake::mix_agreement(const key_pair& own) {
  const std::optional<secret> shared = own.agree(theirs_);
  if (shared) mix_key(shared->bytes);
  return shared.has_value();
}

void handshake::write_ephemeral(const key_pair& own, std::span<std::byte> message) {
  std::ranges::copy(own.public_part(), message.begin());
  mix_ephemeral(own.public_part());
}

void handshake::read_ephemeral(byte_view message) {
  std::ranges::copy(message.first(theirs_.size()), theirs_.begin());
  mix_ephemeral(theirs_);
}

void handshake::write_payload(byte_view payload, std::span<std::byte> message) {
  const std::span<std::byte> sealed = message.subspan(sizeof(public_key));
  cipher once{key_};
  once.begin(0, hash_);
  once.finish(once.encrypt(payload, sealed.data()));
  mix_hash(sealed);
}

bool handshake::read_payload(byte_view message, std::span<std::byte> payload) {
  const byte_view sealed = message.subspan(sizeof(public_key));
  if (!cipher{key_}.decrypt(0, hash_, sealed, payload.data())) return false;
  mix_hash(sealed);
  return true;
}

traffic_keys handshake::split(bool initiator) const {
  traffic_keys keys;
  hkdf(chaining_key_, {}, {&keys.sending, &keys.receiving});
  if (!initiator) std::swap(keys.sending, keys.receiving);
  return keys;
}

}  // namespace uet::tss
