#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>

namespace uet {

/// The part of `endpoint_stats` that the link counts.
struct link_stats {
  std::uint64_t dropped_truncated = 0;  ///< Cut short by the kernel.
  std::uint64_t dropped_by_kernel = 0;  ///< The socket's receive buffer was full.
  std::uint64_t gso_fallbacks = 0;
  std::uint64_t verbs_packets_sent = 0;  ///< These are among `packets_sent` too.
  std::uint64_t verbs_packets_received = 0;
  std::uint64_t verbs_strangers = 0;  ///< Packets dropped because no peer of ours sent them.
  std::uint64_t verbs_rebuilds = 0;   ///< Queue pairs made anew after a fault.
};

struct endpoint_stats : link_stats {
  std::uint64_t messages_sent = 0;      ///< Acknowledged whole by a peer.
  std::uint64_t messages_received = 0;  ///< Arrived whole.
  std::uint64_t rendezvous_sent = 0;    ///< Heads offered for a peer to read.
  std::uint64_t calls_served = 0;       ///< Handlers started.
  std::uint64_t calls_refused = 0;      ///< Returned to their callers without a handler running.
  std::uint64_t rudi_sent = 0;          ///< Reads and writes of idempotent regions that used no PDC.
  std::uint64_t window_timeouts = 0;    ///< Of channels.
  std::uint64_t injected_faults = 0;
  std::uint64_t packets_sent = 0;
  std::uint64_t packets_received = 0;
  std::uint64_t batches_sent = 0;      ///< Fewer than `packets_sent` when GSO is at work.
  std::uint64_t batches_received = 0;  ///< Fewer than `packets_received` when GRO is at work.

  std::uint64_t retransmissions = 0;
  std::uint64_t spurious_retransmissions = 0;  ///< The first copy was only late.
  std::uint64_t timeouts = 0;                  ///< Retransmissions that a timer asked for.
  std::uint64_t duplicates = 0;
  std::uint64_t ecn_marks = 0;
  std::uint64_t trimmed = 0;  ///< Packets of which a full switch passed on only the header.
  std::uint64_t nacks_sent = 0;
  std::uint64_t nacks_received = 0;
  std::uint64_t refusals_sent = 0;  ///< Messages pushed back for want of budget; their senders offer them again.
  std::uint64_t refusals_received = 0;
  std::uint64_t mtu_reductions = 0;
  std::uint64_t hellos_sent = 0;  ///< Pings included.
  std::uint64_t handshakes = 0;   ///< Times that fresh keys were agreed with a peer.
  std::uint64_t peer_restarts = 0;
  std::uint64_t peer_timeouts = 0;

  std::uint64_t dropped_malformed = 0;
  std::uint64_t dropped_crc = 0;
  std::uint64_t dropped_unauthenticated = 0;  ///< Under a wrong key or none, altered, or for keys that we do not have.
  std::uint64_t dropped_replayed = 0;         ///< Encrypted packets that had been seen before.
  std::uint64_t dropped_stray = 0;            ///< Well formed, but for state that does not exist.
  std::uint64_t dropped_datagrams = 0;        ///< Unreliable datagrams with nowhere to go.
  std::uint64_t dropped_events = 0;           ///< Peer events that nobody read in time.
  std::uint64_t send_errors = 0;
  std::uint64_t verbs_fallbacks = 0;  ///< Times that a peer's data went back to UDP.
  std::uint64_t turns = 0;            ///< Of the scheduler. It stands still while the endpoint is idle.

  // What is held now.
  std::size_t peers = 0;
  std::size_t contexts = 0;          ///< Packet delivery contexts.
  std::size_t stored_responses = 0;  ///< Kept until their senders have seen them.
  std::size_t partial_messages = 0;  ///< Begun or offered, and not yet whole.
  std::size_t read_slots = 0;        ///< Room taken by peers' reads that wait to be answered.
  std::size_t operations = 0;
  std::size_t handlers = 0;  ///< Calls being served, or waiting to be.
  std::size_t unexpected_bytes = 0;
  std::size_t relayed_bytes = 0;  ///< Received messages that were passed on to `send`.
  std::size_t queued_bytes = 0;   ///< Other owned messages not yet acknowledged.
};

struct peer_stats {
  std::chrono::nanoseconds round_trip{};  ///< Smoothed; 0 before the first sample.
  std::size_t window = 0;
  std::size_t in_flight = 0;
  std::uint32_t payload_mtu = 0;
  std::size_t source_ports = 0;  ///< Those of ours that are known to reach it, and so in use.
  std::uint64_t retransmissions = 0;
  std::size_t unexpected_bytes = 0;
  std::size_t relayed_bytes = 0;
  std::size_t queued_bytes = 0;
  bool on_verbs = false;  ///< Where its data goes now.
  std::string path_reason;
};

/// How an endpoint reaches the network.
struct link_info {
  std::string backend;  ///< Of the UDP socket: "uring" or "socket".
  std::string note;     ///< Why automatic mode passed over a back end, if it did.
  bool gso = false;
  bool gro = false;
  std::size_t receive_buffer = 0;  ///< As granted by the kernel, its bookkeeping included.
  bool has_verbs = false;
  std::string verbs;  ///< The device and GID in use, or why there are none.
};

std::string to_string(const link_info& link);

}  // namespace uet
