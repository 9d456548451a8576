// The handshake Noise_NNpsk0_25519_AESGCM_SHA256, of the Noise Protocol Framework:
//   -> psk, e
//   <- e, ee
#pragma once

#include "tss/crypto.hpp"

namespace uet::tss {

/// One side's keys once the handshake is done.
struct traffic_keys {
  secret sending;
  secret receiving;
};

/// Noise's symmetric state. Each message is tried on a copy, so that a bad one spoils nothing.
class handshake {
 public:
  /// What a message adds to its payload.
  static constexpr std::size_t overhead = sizeof(public_key) + cipher::tag_size;

  handshake(byte_view prologue, const secret& shared_key);

  // Each `message` is `overhead` bytes longer than its `payload`.
  void write_initiation(const key_pair& own, byte_view payload, std::span<std::byte> message);
  [[nodiscard]] bool read_initiation(byte_view message, std::span<std::byte> payload);
  std::optional<traffic_keys> write_response(const key_pair& own, byte_view payload, std::span<std::byte> message);
  std::optional<traffic_keys> read_response(const key_pair& own, byte_view message, std::span<std::byte> payload);

 private:
  void mix_hash(byte_view data) { hash_ = sha256(hash_, data); }
  void mix_key(byte_view input) { hkdf(chaining_key_, input, {&chaining_key_, &key_}); }
  void mix_ephemeral(const public_key& key);
  bool mix_agreement(const key_pair& own);
  void write_ephemeral(const key_pair& own, std::span<std::byte> message);
  void read_ephemeral(byte_view message);
  void write_payload(byte_view payload, std::span<std::byte> message);
  bool read_payload(byte_view message, std::span<std::byte> payload);
  traffic_keys split(bool initiator) const;

  digest hash_{};
  secret chaining_key_;
  secret key_;  ///< It changes between any two payloads, so their nonce is always 0.
  public_key theirs_{};
};

}  // namespace uet::tss
