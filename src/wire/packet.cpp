#include "wire/packet.hpp"

#include "base/inlining.hpp"

namespace uet::wire {
namespace {

using byte_span = std::span<const std::byte>;

/// Reads a header off the front of `bytes`. The member that decides its size must already be set.
template <class Header>
[[gnu::always_inline]] inline bool take(byte_span& bytes, Header& header) {
  const std::size_t size = header.size();
  if (bytes.size() < size) return false;
  const bits::reader reader{bytes.data()};
  Header::layout(header, reader);
  bytes = bytes.subspan(size);
  return true;
}

bool take_extension(byte_span& bytes, const ses_request& request, packet& out) {
  if (request.rendezvous()) return take(bytes, out.extension.emplace<rendezvous_extension>());
  if (!request.atomic()) return true;
  if (bytes.empty()) return false;
  auto& extension = out.extension.emplace<atomic_extension>();
  extension.opcode = static_cast<atomic_opcode>(bytes.front());
  return take(bytes, extension);
}

bool take_ses(byte_span& bytes, next_header format, packet& out) {
  if (format == next_header::none) return true;
  if (format <= next_header::request_standard) {
    auto& request = out.ses.emplace<ses_request>();
    request.format = format;
    return take(bytes, request) && take_extension(bytes, request, out);
  }
  if (format > next_header::response_data_small) return false;
  auto& response = out.ses.emplace<ses_response>();
  response.format = format;
  return take(bytes, response);
}

template <class Header>
bool take_headers(byte_span& bytes, pds_type type, packet& out) {
  auto& header = out.pds.emplace<Header>();
  header.type = type;
  if (!take(bytes, header)) return false;
  if constexpr (std::is_same_v<Header, control>) {
    return header.ctl_type <= control_type::negotiation;
  } else {
    return take_ses(bytes, header.next_hdr, out);
  }
}

bool take_all(byte_span& bytes, packet& out) {
  switch (const auto type = static_cast<pds_type>(bytes.front() >> 3)) {
    case pds_type::rud_request:
    case pds_type::rod_request:
    case pds_type::rud_cc_request:
    case pds_type::rod_cc_request: return take_headers<request>(bytes, type, out);
    case pds_type::ack:
    case pds_type::ack_cc:
    case pds_type::ack_ccx: return take_headers<ack>(bytes, type, out);
    case pds_type::nack:
    case pds_type::nack_ccx: return take_headers<nack>(bytes, type, out);
    case pds_type::control: return take_headers<control>(bytes, type, out);
    case pds_type::rudi_request:
    case pds_type::rudi_response: return take_headers<rudi>(bytes, type, out);
    case pds_type::uud_request: return take_headers<uud>(bytes, type, out);
    default: return false;
  }
}

bool consistent(const ses_request& request, std::size_t data) {
  const bool whole = request.som && request.eom;
  if (request.ver != 0 || data > max_payload) return false;
  if (request.format != next_header::request_standard && !whole) return false;
  if (request.ie || !request.carries_its_data()) return true;

  const std::uint64_t end = std::uint64_t{request.message_offset} + data;
  if (!request.som && (request.payload_length != data || request.message_offset == 0)) return false;
  return request.eom ? end == request.request_length : data != 0 && end < request.request_length;
}

}  // namespace

UET_FLATTEN bool decode(byte_span bytes, packet& out) {
  out.ses.emplace<std::monostate>();
  out.extension.emplace<std::monostate>();
  if (bytes.empty() || !take_all(bytes, out)) return false;
  out.data = bytes;
  return true;
}

std::optional<request> decode_trimmed(byte_span bytes) {
  if (bytes.empty()) return std::nullopt;
  request header;
  header.type = static_cast<pds_type>(bytes.front() >> 3);
  const bool is_request = header.type == pds_type::rud_request || header.ordered() || header.has_credit();
  return is_request && take(bytes, header) ? std::optional{header} : std::nullopt;
}

bool consistent(const packet& decoded) {
  const bool carries_operation = std::holds_alternative<request>(decoded.pds) ||
                                 std::holds_alternative<uud>(decoded.pds) || std::holds_alternative<rudi>(decoded.pds);
  if (const ses_request* request = decoded.as_request()) {
    const auto* const stateless = std::get_if<rudi>(&decoded.pds);
    return carries_operation && (stateless == nullptr || stateless->type == pds_type::rudi_request) &&
           consistent(*request, decoded.data.size());
  }
  if (const ses_response* response = decoded.as_response()) {
    return response->ver == 0 && response->payload_length == decoded.data.size() &&
           !std::holds_alternative<uud>(decoded.pds);
  }
  return !carries_operation;
}

}  // namespace uet::wire
