#pragma once

#include "base/containers.hpp"
#include "base/network.hpp"
#include "base/time.hpp"
#include "tss/noise.hpp"
#include "tss/replay_window.hpp"
#include "tss/signals.hpp"

namespace uet::tss {

/// A peer, and which of our addresses it knows us by.
struct pairing {
  static pairing of(const path& way) { return {way.peer(), way.local}; }
  path home() const { return {.remote = peer, .local = local}; }

  std::size_t hash() const { return mix(peer.hash(), local.bytes.back()); }
  friend bool operator==(const pairing&, const pairing&) = default;

  address peer;
  ip_address local;
};

/// The outcome of one handshake: a key and a counter for each direction. Each side names it by a random number of its
/// own choice, which the other puts in every packet.
class session {
 public:
  session(const pairing& ends, std::uint32_t own_id, std::uint32_t their_id, const traffic_keys& keys, time_point born)
      : ends_(ends), own_id_(own_id), their_id_(their_id), born_(born), out_(keys.sending), in_(keys.receiving) {}

  const pairing& ends() const { return ends_; }
  std::uint32_t own_id() const { return own_id_; }
  std::uint32_t their_id() const { return their_id_; }
  time_point born() const { return born_; }
  std::uint64_t packets_sent() const { return packets_sent_; }

  /// This is the only use of the sending key, and each use takes a new counter. See `wire::sealer::seal`.
  void seal(std::span<std::byte> datagram, std::size_t written, const wire::data_view& rest) {
    const wire::tss header{.sdi = traffic_domain, .ssi = their_id_, .counter = packets_sent_++};
    std::byte* at = wire::encode(header, datagram.data());
    out_.begin(header.counter, datagram.first(wire::tss::size()));
    at = out_.encrypt({at, written}, at);
    rest.for_each([&](byte_view part) { at = out_.encrypt(part, at); });
    out_.finish(at);
  }

  enum class verdict : std::uint8_t { authentic, replayed, forged };

  verdict open(const wire::tss& header, byte_view datagram, std::byte* out) {
    if (!seen_.fresh(header.counter)) return verdict::replayed;
    if (!in_.decrypt(header.counter, datagram.first(wire::tss::size()), datagram.subspan(wire::tss::size()), out)) {
      return verdict::forged;
    }
    seen_.record(header.counter);
    return verdict::authentic;
  }

 private:
  pairing ends_;
  std::uint32_t own_id_;
  std::uint32_t their_id_;
  time_point born_;
  std::uint64_t packets_sent_ = 0;
  cipher out_;
  cipher in_;
  replay_window seen_;
};

/// An initiation or a response. Its payload is its sender's name for the session.
struct handshake_packet {
  using payload = std::array<std::byte, sizeof(std::uint32_t)>;
  static constexpr std::size_t size = wire::tss::size() + handshake::overhead + sizeof(payload);

  static payload payload_for(std::uint32_t id) { return std::bit_cast<payload>(htobe32(id)); }
  static std::uint32_t id_in(const payload& bytes) { return be32toh(std::bit_cast<std::uint32_t>(bytes)); }

  /// Both carry the initiator's name for the session in their header.
  handshake_packet(signal kind, std::uint32_t id) { wire::encode(signal_header(kind, id), bytes.data()); }
  std::span<std::byte> message() { return std::span{bytes}.subspan(wire::tss::size()); }

  std::array<std::byte, size> bytes{};
};

}  // namespace uet::tss
