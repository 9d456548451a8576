#include "dump_packets.hpp"

#include <algorithm>

#include "base/network.hpp"
#include "pds/payload_mtu.hpp"
#include "wire/padding.hpp"

namespace uet::cli {
namespace {

constexpr std::string_view not_uet = "not a UET packet";
constexpr std::string_view cut_in_headers = "cut short in its headers";
// A full packet is a multiple of the coarse step, or of the fine one in jumbo frames and between hosts with verbs.
constexpr std::size_t coarse_step = 64;
constexpr std::size_t fine_step = 8;
constexpr std::size_t shortest_packet = wire::rudi::max_size;
constexpr std::size_t longest_headers =
    wire::ack::max_size + wire::ses_request::max_size + wire::atomic_extension::max_size;

bool is_encrypted(const captured_bytes& bytes) {
  return !bytes.held.empty() && static_cast<wire::pds_type>(bytes.held.front() >> 3) == wire::pds_type::tss;
}

// Others may send the short form, which is the long one without its source identifier.
dissection dissect_encrypted(const captured_bytes& bytes) {
  std::array<std::byte, wire::tss::max_size> long_form{};
  const wire::bits::reader reader{long_form.data()};
  wire::tss header;
  long_form.front() = bytes.held.front();
  wire::tss::layout(header, reader);
  const std::size_t size = long_form.size() - (header.sp ? 0 : sizeof header.ssi);
  if (bytes.held.size() < size) return {.bytes = bytes, .note = bytes.size < size ? not_uet : cut_in_headers};
  std::ranges::copy(bytes.held.first(4), long_form.begin());
  std::ranges::copy_backward(bytes.held.subspan(4, size - 4), long_form.end());
  wire::tss::layout(header, reader);
  return {.bytes = bytes,
          .security = header,
          .header_size = size,
          .data = bytes.part(size, bytes.size),
          .note = bytes.whole() ? "" : "cut short"};
}

dissection dissect(const captured_bytes& bytes, std::size_t trailer_size) {
  if (is_encrypted(bytes)) return dissect_encrypted(bytes);
  const captured_bytes body = bytes.part(0, bytes.size - std::min(bytes.size, trailer_size));
  // Zeros stand in for what was not captured, so that the headers before the cut can be read.
  std::array<std::byte, longest_headers> front{};
  std::ranges::copy(body.part(0, front.size()).held, front.begin());
  const std::span<const std::byte> padded = std::span{front}.first(std::min(front.size(), body.size));

  dissection found{.bytes = bytes, .note = cut_in_headers};
  wire::packet headers;
  if (body.held.empty() && body.size != 0) return found;
  if (!wire::decode(padded, headers)) return {.bytes = bytes, .note = not_uet};
  const std::size_t header_size = padded.size() - headers.data.size();
  const std::size_t pds_size = std::visit([](const auto& header) { return header.size(); }, headers.pds);
  if (header_size <= body.held.size()) {
    found.header_size = header_size;
    headers.data = body.part(header_size, body.size).held;
    const std::size_t padding = body.whole() ? wire::strip_padding(headers) : 0;
    found.data = body.part(header_size, body.size - header_size - padding);
    found.note = bytes.whole() ? "" : "cut short";
    found.headers = headers;
  } else if (pds_size <= body.held.size()) {
    found.headers = {.pds = headers.pds};
  }
  return found;
}

bool is_first_of_several(const wire::packet& headers) {
  const wire::ses_request* const request = headers.as_request();
  return request != nullptr && request->opcode != wire::opcode::read && request->som && !request->eom;
}

/// The lengths of data that the headers allow. The first packet of a longer message states none, but it is full,
/// or an equal share of the message.
std::vector<std::size_t> stated_lengths(const wire::packet& headers) {
  if (const wire::ses_response* const response = headers.as_response()) return {response->payload_length};
  const wire::ses_request* const request = headers.as_request();
  if (request == nullptr || request->opcode == wire::opcode::read) return {0};
  if (!request->som) return {request->payload_length};

  std::vector<std::size_t> lengths;
  if (request->eom) {
    const auto* const rendezvous = std::get_if<wire::rendezvous_extension>(&headers.extension);
    lengths = {rendezvous != nullptr ? rendezvous->eager_length : request->request_length};
  } else {
    for (std::size_t mtu = coarse_step; mtu <= wire::max_payload; mtu += fine_step) lengths.push_back(mtu);
    for (std::size_t parts = 2; parts <= outgoing_batch::max_bytes / pds::payload_mtu::smallest + 1; ++parts) {
      const std::size_t share = (request->request_length + parts - 1) / parts;
      if (share > coarse_step && share <= wire::max_payload) lengths.push_back(share);
    }
    std::erase_if(lengths, [request](std::size_t length) { return length >= request->request_length; });
  }
  if (request->is_void() || request->atomic()) lengths.push_back(0);
  return lengths;
}

/// The same with any padding, of which a CRC may look like more. Empty if the capture ends before that is known.
std::vector<std::size_t> padded_lengths(const dissection& packet, std::size_t trailer_size) {
  std::vector<std::size_t> lengths = stated_lengths(*packet.headers);
  const std::optional<std::size_t> bare = wire::unpadded_length(*packet.headers);
  if (!bare || *bare >= packet.data->size) return lengths;
  const captured_bytes rest = packet.data->part(*bare, packet.data->size);
  const std::size_t run = wire::padding_run(rest.held);
  if (run == rest.held.size() && !rest.whole()) return {};
  for (std::size_t padding = run; padding != 0 && run - padding <= trailer_size; --padding) {
    lengths.push_back(*bare + padding);
  }
  return lengths;
}

/// An encrypted packet states no length, but the next one starts with the same header, up to its counter.
std::vector<std::size_t> lengths_before_next_header(const dissection& packet) {
  constexpr std::size_t counter_size = 6;
  const std::span<const std::byte> data = packet.data->held;
  const auto next = std::ranges::search(data, packet.bytes.held.first(packet.header_size - counter_size));
  if (next.empty()) return {};
  return {static_cast<std::size_t>(next.begin() - data.begin())};
}

bool has_possible_length(const dissection& packet) {
  if (!packet.data) return false;
  if (packet.security) return packet.data->size <= longest_headers + wire::max_payload + wire::tss::tag_size;
  const std::vector<std::size_t> lengths = stated_lengths(*packet.headers);
  return std::ranges::find(lengths, packet.data->size) != lengths.end();
}

enum class evidence : std::uint8_t { none, weak, strong };

/// How well `next` bears out a guess at the length of the packet before it. Among so many guesses, data often looks
/// like some header, and so does a later packet of the batch. The very packet that continues the message is surer.
evidence bears_out(const dissection& next, const wire::packet& first, std::size_t length) {
  if (!next.data || !next.headers) return evidence::none;
  const wire::ses_request* const request = next.headers->as_request();
  const bool continues = request != nullptr && !request->som && request->message_offset == length;
  if (continues || !is_first_of_several(first)) return evidence::strong;
  const bool sound = !next.bytes.whole() || wire::consistent(*next.headers);
  const bool usual =
      length % coarse_step == 0 || length == pds::payload_mtu::jumbo_stride_for(first.as_request()->request_length);
  return usual && sound && !is_first_of_several(*next.headers) ? evidence::weak : evidence::none;
}

/// Empty unless every segment that can be checked is a packet of a length that it allows.
std::vector<dissection> split_into(const captured_bytes& datagram, std::size_t segment_size, std::size_t trailer_size) {
  std::vector<dissection> packets;
  for (std::size_t at = 0; at < datagram.held.size(); at += segment_size) {
    const dissection& packet = packets.emplace_back(dissect(datagram.part(at, segment_size), trailer_size));
    // Padding that was cut off cannot be told from data.
    const bool can_be_checked =
        packet.bytes.whole() || (packet.data && !(packet.headers && wire::unpadded_length(*packet.headers)));
    if (can_be_checked && (!has_possible_length(packet) || is_encrypted(packet.bytes) != is_encrypted(datagram)))
      return {};
  }
  return packets;
}

std::string_view note_on_unsplit(const dissection& frame, const std::vector<std::size_t>& lengths) {
  if (frame.security) {
    return !lengths.empty() || !has_possible_length(frame) ? "an encrypted batch that cannot be split" : frame.note;
  }
  if (has_possible_length(frame)) return frame.note;
  if (lengths.empty() && !frame.bytes.whole()) return "cut short, so it may be padded or a batch";
  return lengths.empty() || frame.data->size > std::ranges::min(lengths)
             ? "longer than its headers state: it has a CRC trailer, or is a batch that cannot be split"
             : "shorter than its headers state";
}

}  // namespace

batch::batch(const captured_bytes& datagram, std::size_t trailer_size) : packets{dissect(datagram, trailer_size)} {
  dissection& first = packets.front();
  if (!first.data) return;
  const std::vector<std::size_t> lengths =
      first.security ? lengths_before_next_header(first) : padded_lengths(first, trailer_size);
  for (const evidence needed : {evidence::strong, evidence::weak}) {
    for (const std::size_t length : lengths) {
      const std::size_t segment_size = first.header_size + length + (first.security ? 0 : trailer_size);
      if (segment_size + shortest_packet > datagram.size) continue;
      const bool guessed = lengths.size() != 1 || (first.headers && is_first_of_several(*first.headers));
      if (guessed &&
          bears_out(dissect(datagram.part(segment_size, segment_size), trailer_size), *first.headers, length) < needed)
        continue;
      if (std::vector<dissection> parts = split_into(datagram, segment_size, trailer_size); !parts.empty()) {
        packets = std::move(parts);
        count = (datagram.size + segment_size - 1) / segment_size;
        return;
      }
    }
  }
  first.note = note_on_unsplit(first, lengths);
}

}  // namespace uet::cli
