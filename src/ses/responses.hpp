#pragma once

#include "pds/receiver.hpp"

namespace uet::ses {

/// The answer to a request. Only plain success can be left for a cumulative ACK to imply.
inline pds::verdict answer(const wire::ses_request& request, wire::return_code code) {
  const bool ok = code == wire::return_code::ok;
  return {ok ? pds::verdict::kind::implied : pds::verdict::kind::guaranteed,
          wire::ses_response{.opcode = ok ? wire::response_opcode::default_response : wire::response_opcode::response,
                             .return_code = code,
                             .message_id = request.message_id,
                             .job_id = request.job_id,
                             .modified_length = ok ? request.request_length : 0}};
}

/// The header of `length` bytes that a read or an atomic has fetched.
inline wire::ses_response data_response(const wire::ses_request& request, std::size_t length) {
  return {.format = wire::next_header::response_data,
          .opcode = wire::response_opcode::response_with_data,
          .message_id = request.message_id,
          .read_request_message_id = request.message_id,
          .payload_length = static_cast<std::uint16_t>(length),
          .job_id = request.job_id,
          .modified_length = request.request_length,
          .message_offset = request.message_offset};
}

/// The result that an ACK gives its packet.
inline wire::return_code result_in(const wire::packet* ack) {
  const wire::ses_response* const response = ack != nullptr ? ack->as_response() : nullptr;
  return response == nullptr || response->succeeded() ? wire::return_code::ok : response->return_code;
}

}  // namespace uet::ses
