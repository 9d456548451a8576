#pragma once

#include <cstdint>
#include <string>
#include <type_traits>
#include <uet/address.hpp>

namespace uet {

/// A handle on another endpoint. It stays good for as long as the endpoint that made it, across the peer's restarts.
class peer {
 public:
  /// Names nobody: operations on it fail with errc::invalid_peer.
  peer() = default;
  /// For the library's use; programs get peers from `peer_at`, `connect` and messages.
  peer(const uet::address& where, std::uint64_t owner) noexcept : address_(where), owner_(owner) {}

  const uet::address& address() const noexcept { return address_; }
  std::string to_string() const { return address_.to_string(); }
  /// The incarnation of the endpoint that made this handle.
  std::uint64_t owner() const noexcept { return owner_; }
  explicit operator bool() const noexcept { return owner_ != 0; }

  friend auto operator<=>(const peer&, const peer&) = default;

 private:
  uet::address address_;
  std::uint64_t owner_ = 0;
};

static_assert(std::is_trivially_copyable_v<peer>,
              "g++ 12 destroys a non-trivial member of a braced temporary twice inside co_await");

enum class peer_status : std::uint8_t {
  unknown,      ///< Nothing has been heard from it.
  connecting,   ///< It has answered, and the path is being proven.
  connected,    ///< It is exchanging messages, or was when last heard.
  unreachable,  ///< It stayed silent for `peer_timeout`.
  closed,       ///< It said goodbye.
};

std::string_view to_string(peer_status status) noexcept;

struct peer_state {
  peer_status status = peer_status::unknown;
  std::uint64_t incarnation = 0;  ///< Random for each life of the peer's endpoint; 0 until it has said hello.

  friend bool operator==(const peer_state&, const peer_state&) = default;
};

enum class peer_change : std::uint8_t { came, gone, restarted };

std::string_view to_string(peer_change change) noexcept;

struct peer_notice {
  uet::peer peer;
  peer_change change = peer_change::came;
  peer_state state;
};

/// What a peer said of itself in its hello.
struct peer_details {
  std::uint16_t version = 0;  ///< The protocol version in use between us; 0 before any hello.
  std::uint32_t features = 0;
  std::string stream;  ///< The name it gave to `connect`. Any bytes: escape it before printing.
};

}  // namespace uet

template <>
struct std::hash<uet::peer> {
  std::size_t operator()(const uet::peer& p) const noexcept { return p.address().hash(); }
};
