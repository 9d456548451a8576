// The name, kind and meaning of every statistic. A test fails if a member of the structs is missing here.
#include <uet/metrics.hpp>

namespace uet {

std::vector<metric> metrics_of(const endpoint_stats& stats) {
  using enum metric::kind;
  const endpoint_stats& s = stats;
  return {
      {"messages_sent", counter, s.messages_sent, "Messages that a peer acknowledged whole"},
      {"messages_received", counter, s.messages_received, "Messages that arrived whole"},
      {"rendezvous_sent", counter, s.rendezvous_sent, "Large messages offered for a peer to read"},
      {"calls_served", counter, s.calls_served, "Handlers started"},
      {"calls_refused", trouble, s.calls_refused, "Calls returned without a handler running"},
      {"rudi_sent", counter, s.rudi_sent, "Reads and writes of idempotent regions that used no PDC"},
      {"window_timeouts", trouble, s.window_timeouts, "Times that a channel's window went unacknowledged too long"},
      {"injected_faults", counter, s.injected_faults, "Faults made by inject_faults"},
      {"packets_sent", counter, s.packets_sent, "Packets sent"},
      {"packets_received", counter, s.packets_received, "Packets received"},
      {"batches_sent", counter, s.batches_sent, "Batches of packets sent"},
      {"batches_received", counter, s.batches_received, "Batches of packets received"},
      {"retransmissions", counter, s.retransmissions, "Packets sent again"},
      {"spurious_retransmissions", counter, s.spurious_retransmissions, "Packets sent again that were only late"},
      {"timeouts", counter, s.timeouts, "Retransmissions that a timer asked for"},
      {"duplicates", counter, s.duplicates, "Packets that arrived again"},
      {"ecn_marks", counter, s.ecn_marks, "Packets that arrived marked for congestion"},
      {"trimmed", counter, s.trimmed, "Packets of which a full switch passed on only the header"},
      {"nacks_sent", counter, s.nacks_sent, "NACKs sent"},
      {"nacks_received", counter, s.nacks_received, "NACKs received"},
      {"refusals_sent", counter, s.refusals_sent, "Messages pushed back for want of budget"},
      {"refusals_received", counter, s.refusals_received, "Messages that a peer pushed back"},
      {"mtu_reductions", trouble, s.mtu_reductions, "Times that packets to a peer had to be made smaller"},
      {"hellos_sent", counter, s.hellos_sent, "Hellos and pings sent"},
      {"handshakes", counter, s.handshakes, "Times that fresh keys were agreed with a peer"},
      {"peer_restarts", counter, s.peer_restarts, "Restarts of peers seen"},
      {"peer_timeouts", counter, s.peer_timeouts, "Peers given up for silence"},
      {"dropped_malformed", trouble, s.dropped_malformed, "Packets dropped as malformed"},
      {"dropped_crc", trouble, s.dropped_crc, "Packets dropped for a wrong or missing CRC"},
      {"dropped_unauthenticated", trouble, s.dropped_unauthenticated, "Packets dropped for a wrong or missing key"},
      {"dropped_replayed", counter, s.dropped_replayed, "Encrypted packets dropped because they had been seen before"},
      {"dropped_stray", counter, s.dropped_stray, "Packets dropped because their state does not exist"},
      {"dropped_datagrams", trouble, s.dropped_datagrams, "Unreliable datagrams with nowhere to go"},
      {"dropped_events", counter, s.dropped_events, "Peer events that nobody read in time"},
      {"dropped_truncated", trouble, s.dropped_truncated, "Datagrams cut short by the kernel"},
      {"dropped_by_kernel", trouble, s.dropped_by_kernel, "Datagrams dropped because the receive buffer was full"},
      {"send_errors", trouble, s.send_errors, "Batches that this host refused to send"},
      {"gso_fallbacks", trouble, s.gso_fallbacks, "Routes on which segmentation offload failed"},
      {"verbs_packets_sent", counter, s.verbs_packets_sent, "Packets sent over verbs"},
      {"verbs_packets_received", counter, s.verbs_packets_received, "Packets received over verbs"},
      {"verbs_strangers", trouble, s.verbs_strangers, "Verbs packets dropped because no peer sent them"},
      {"verbs_rebuilds", trouble, s.verbs_rebuilds, "Queue pairs made anew after a fault"},
      {"verbs_fallbacks", trouble, s.verbs_fallbacks, "Times that a peer's data went back from verbs to UDP"},
      {"turns", counter, s.turns, "Turns of the scheduler"},
      {"peers", gauge, s.peers, "Peers known"},
      {"contexts", gauge, s.contexts, "Packet delivery contexts open"},
      {"stored_responses", gauge, s.stored_responses, "Responses kept until their senders have seen them"},
      {"partial_messages", gauge, s.partial_messages, "Messages begun or offered, and not yet whole"},
      {"read_slots", gauge, s.read_slots, "Room taken by peers' reads that wait to be answered"},
      {"operations", gauge, s.operations, "Operations pending"},
      {"handlers", gauge, s.handlers, "Calls being served, or waiting to be"},
      {"unexpected_bytes", gauge, s.unexpected_bytes, "Memory in messages that no recv has asked for"},
      {"relayed_bytes", gauge, s.relayed_bytes, "Memory in received messages that were passed on to send"},
      {"queued_bytes", gauge, s.queued_bytes, "Memory in other owned messages not yet acknowledged"},
  };
}

std::vector<metric> metrics_of(const peer_stats& stats) {
  using enum metric::kind;
  const peer_stats& s = stats;
  return {
      {"round_trip", nanoseconds, static_cast<std::uint64_t>(s.round_trip.count()), "Smoothed round-trip time"},
      {"window", gauge, s.window, "Congestion window in bytes"},
      {"in_flight", gauge, s.in_flight, "Bytes sent and not yet acknowledged"},
      {"payload_mtu", gauge, s.payload_mtu, "The most data bytes in a packet"},
      {"source_ports", gauge, s.source_ports, "Ports of ours that are known to reach the peer"},
      {"retransmissions", counter, s.retransmissions, "Packets sent again"},
      {"unexpected_bytes", gauge, s.unexpected_bytes, "Memory in its messages that no recv has asked for"},
      {"relayed_bytes", gauge, s.relayed_bytes, "Memory in its messages that were passed on to send"},
      {"queued_bytes", gauge, s.queued_bytes, "Memory in owned messages that it has not acknowledged"},
      {"on_verbs", gauge, s.on_verbs ? 1U : 0U, "Whether its data goes over verbs"},
  };
}

}  // namespace uet
