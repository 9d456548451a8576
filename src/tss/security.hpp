#pragma once

#include <functional>
#include <memory>

#include "task/environment.hpp"
#include "tss/keys.hpp"
#include "wire/outbox.hpp"
#include "wire/tss_header.hpp"

namespace uet::tss {

/// When sessions give way to new ones. Traffic carries on under the old keys meanwhile.
struct lifetimes {
  duration renew_after = 120s;
  duration send_until = 150s;
  duration keep_for = 180s;
  /// At 8 KiB each, the hard limit is within the 2^24.5 records of 16 KiB that TLS 1.3 allows an AES-GCM key.
  std::uint64_t renew_after_packets = std::uint64_t{1} << 24;
  std::uint64_t max_packets = std::uint64_t{1} << 25;
};

/// The transport security sublayer of one endpoint, as the engine sees it. It lies beneath everything else: the outbox
/// hands it each packet that leaves, and nothing that arrives is read before it has been opened.
class security : public wire::sealer {
 public:
  /// Told that a peer has turned down all our keys, and why.
  using refusal_handler = std::function<void(const address& peer, std::error_code reason)>;

  security() = default;
  security(const security&) = delete;
  security& operator=(const security&) = delete;
  virtual ~security() = default;

  /// The packet inside `datagram`, good until the next call, or nothing if there is none to pass on. It sets the
  /// `peer_port` of `from`.
  virtual std::span<const std::byte> open(const wire::tss& header, std::span<const std::byte> datagram, path& from) = 0;
  /// Agrees on new keys with a peer that has fallen silent, in case it has lost the old ones and its hints are lost
  /// too.
  virtual void renew(const path& to) = 0;
  /// Asks the sender of the packet just opened to shake hands again, since its address has changed.
  virtual void disown(const path& from) = 0;
  /// Whether any packet waits for a handshake.
  virtual bool holding() const = 0;
  /// Ends the handshakes under way, and starts no more.
  virtual void stop() = 0;
};

/// Defined only in a build with OpenSSL.
std::unique_ptr<security> make_security(task::environment& env, wire::outbox& out, std::uint16_t local_port,
                                        const shared_keys& keys, security::refusal_handler on_refusal,
                                        const lifetimes& limits = {});

}  // namespace uet::tss
