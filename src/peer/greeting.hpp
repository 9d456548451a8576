#pragma once

#include <optional>
#include <string>

#include "task/environment.hpp"
#include "wire/outbox.hpp"
#include "wire/packet.hpp"

namespace uet::probe {

enum class command : std::uint8_t { none, hello, reply, goodbye, probe, echo, port_probe, port_echo };
enum class protection : std::uint8_t { none, crc, key };

/// Zeros to fill packets with.
inline constexpr std::array<std::byte, wire::max_payload> filler{};

/// The tag of the message that ends a probe burst.
inline constexpr std::uint64_t connected_tag = 1;

/// A message of the probe protocol: the data of a datagram to the probe's resource index. Every version must keep this
/// layout, so that any two can at least name their differences.
struct greeting {
  static constexpr std::size_t max_size = 80;
  static constexpr std::uint32_t magic_value = 0x5545'5450;  // "UETP"
  static constexpr std::uint16_t current_version = 1;
  /// Bits of `features`.
  static constexpr std::uint32_t reads_rendezvous = 1;
  static constexpr std::uint32_t takes_padding = 2;

  std::uint32_t magic = magic_value;
  probe::command command{};
  probe::command answers{};
  bool from_side_port = false;  ///< Its source port is not the one that names its sender. `send` sets it.
  bool connecting = false;      ///< A probe burst will follow.
  probe::protection protection{};
  std::uint32_t number = 0;
  std::uint16_t oldest_version = current_version;
  std::uint16_t newest_version = current_version;
  std::uint64_t incarnation = 0;
  std::uint32_t features = reads_rendezvous | takes_padding;
  std::uint32_t job = 0;
  std::uint16_t pid_on_fep = 0;
  std::uint16_t resource_index = 0;
  fabric_address fabric;
  std::uint64_t cookie = 0;  ///< For the receiver to give back as `proof`, to show that it gets what is sent to it.
  std::uint64_t proof = 0;
  std::string_view stream;  ///< The rest of the data.

  /// Describes the endpoint that `env` belongs to.
  static greeting from(const task::environment& env, probe::command kind);
  /// Empty unless the packet is a greeting. It tolerates a trailer, so that unequal protection can be reported.
  static std::optional<greeting> parse(const wire::packet& whole);
  /// Probes and their echoes take the fast path, and all else UDP. Zeros pad the packet to `padded_size`.
  void send(wire::outbox& out, path to, std::size_t padded_size = 0) const;
  /// Answers this hello, which came in the clear, with nothing but the news that we have a key.
  void demand_key(wire::outbox& out, const path& from) const;

  /// Why an endpoint that says this cannot work with `theirs`, naming both sides' settings.
  std::error_code conflict_with(const greeting& theirs, const address& who) const;
  bool compatible_with(const greeting& theirs) const;

  /// With its headers, but no framing.
  std::size_t packet_size() const { return wire::uud::size() + wire::ses_request{}.size() + size() + stream.size(); }

  static std::size_t size() { return max_size; }
  static void layout(auto& h, auto& visit) {
    using wire::field;
    visit(field<0, 32>{"magic"}, h.magic);
    visit(field<32, 8>{"command"}, h.command);
    visit(field<40, 8>{"answers"}, h.answers);
    visit(field<48, 1>{"fabric_demanded"}, h.fabric.demanded);
    visit(field<54, 1>{"from_side_port"}, h.from_side_port);
    visit(field<55, 1>{"connecting"}, h.connecting);
    visit(field<56, 8>{"protection"}, h.protection);
    visit(field<64, 32>{"number"}, h.number);
    visit(field<96, 16>{"oldest_version"}, h.oldest_version);
    visit(field<112, 16>{"newest_version"}, h.newest_version);
    visit(field<128, 64>{"incarnation"}, h.incarnation);
    visit(field<192, 32>{"features"}, h.features);
    visit(field<232, 24>{"job"}, h.job);
    visit(field<256, 16>{"pid_on_fep"}, h.pid_on_fep);
    visit(field<272, 16>{"resource_index"}, h.resource_index);
    visit(field<288, 128>{"gid"}, h.fabric.gid.bytes);
    visit(field<416, 32>{"queue_pair"}, h.fabric.queue_pair);
    visit(field<448, 32>{"token"}, h.fabric.token);
    visit(field<480, 16>{"fabric_mtu"}, h.fabric.mtu);
    visit(field<496, 16>{"lid"}, h.fabric.lid);
    visit(field<512, 64>{"cookie"}, h.cookie);
    visit(field<576, 64>{"proof"}, h.proof);
  }
};

}  // namespace uet::probe
