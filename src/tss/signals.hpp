// The packets that make and mend sessions. Each is a TSS header in domain 0, which UET never assigns, with its kind in
// place of the epoch and the session that it concerns as `ssi`. Endpoints without a key take part too, to refuse.
#pragma once

#include "wire/outbox.hpp"
#include "wire/tss_header.hpp"

namespace uet::tss {

inline constexpr std::uint32_t signal_domain = 0;
inline constexpr std::uint32_t traffic_domain = 1;

enum class signal : std::uint16_t {
  initiation = 1,  ///< These two go on with a Noise message.
  response,
  unknown_session,  ///< These three cannot be authenticated, so they are taken as hints.
  wrong_key,
  no_key,
};

inline wire::tss signal_header(signal kind, std::uint32_t session) {
  return {.sdi = signal_domain, .ssi = session, .epoch = static_cast<std::uint16_t>(kind)};
}

inline bool is_signal(const wire::tss& header, signal kind) {
  return header.sdi == signal_domain && header.epoch == static_cast<std::uint16_t>(kind);
}

/// A hint is never longer than the packet that drew it, and never draws another.
inline void send_hint(wire::outbox& out, const path& to, signal kind, std::uint32_t session) {
  std::array<std::byte, wire::tss::size()> bytes{};
  wire::encode(signal_header(kind, session), bytes.data());
  out.add_bare(to, bytes);
}

/// What an endpoint without a key does with a datagram. False if it is not from an endpoint with one.
inline bool refuse_for_lack_of_key(wire::outbox& out, const path& from, std::span<const std::byte> datagram) {
  const std::optional<wire::tss> header = wire::tss::parse(datagram);
  if (header && header->sdi == traffic_domain) {
    send_hint(out, from, signal::unknown_session, header->ssi);
  } else if (header && is_signal(*header, signal::initiation)) {
    send_hint(out, from, signal::no_key, header->ssi);
  } else {
    return false;
  }
  return true;
}

}  // namespace uet::tss
