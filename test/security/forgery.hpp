// Packets as someone who runs no endpoint would make them.
#pragma once

#include "peer/greeting.hpp"
#include "ses/addressing.hpp"
#include "support/pattern.hpp"

namespace uet::test {

template <class... Headers>
bytes packet_of(std::size_t data_size, const Headers&... headers) {
  bytes made((headers.size() + ...) + data_size);
  std::byte* out = made.data();
  ((out = wire::encode(headers, out)), ...);
  return made;
}

/// The packet at `offset` on a PDC that is just opening.
inline wire::request syn_header(std::uint16_t id, std::uint16_t offset = 0,
                                wire::pds_type type = wire::pds_type::rud_request) {
  wire::request header;
  header.type = type;
  header.next_hdr = wire::next_header::request_standard;
  header.psn = wire::psn{1000U + offset};
  header.clear_psn_offset = static_cast<std::int16_t>(-1 - offset);
  header.spdcid = wire::pdc_id{id};
  header.to = {.syn = true, .psn_offset = offset};
  return header;
}

/// The first packet of a message of `length` bytes, which carries `size` of them.
inline bytes first_of_message(const wire::request& carrier, std::uint32_t size, std::uint32_t length,
                              std::uint64_t tag = 0) {
  return packet_of(size, carrier,
                   wire::ses_request{.opcode = wire::opcode::tagged_send,
                                     .rel = true,
                                     .eom = size == length,
                                     .message_id = static_cast<std::uint16_t>(carrier.psn),
                                     .match_bits = tag,
                                     .request_length = length});
}

inline bytes rendezvous_head(const wire::request& carrier, std::uint32_t length, std::uint64_t tag = 0) {
  return packet_of(
      0, carrier,
      wire::ses_request{
          .opcode = wire::opcode::rendezvous_tagged_send, .rel = true, .match_bits = tag, .request_length = length},
      wire::rendezvous_extension{});
}

inline bytes greeting_packet(const probe::greeting& content) {
  return packet_of(0, wire::uud{},
                   wire::ses_request{.opcode = wire::opcode::datagram_send,
                                     .rel = true,
                                     .resource_index = ses::probe_index,
                                     .request_length = probe::greeting::max_size},
                   content);
}

}  // namespace uet::test
