#include "ses/responder.hpp"

#include "ses/responses.hpp"
#include "ses/semantics.hpp"

namespace uet::ses {

using wire::return_code;

responder::responder(pds::context& on, correspondent& peer, exposure_table& exposed)
    : env_(peer.layer().env()), on_(on), peer_(peer), exposed_(exposed) {}

pds::verdict responder::on_read(const wire::ses_request& request) {
  exposure* const memory = exposed_.find(request.match_bits);
  if (memory == nullptr) return answer(request, return_code::bad_memory_key);
  const detail::const_ranges* const bytes = memory->readable();
  if (bytes == nullptr) return answer(request, return_code::permission_violation);
  if (!lies_within(request.buffer_offset, request.request_length, bytes->size()) ||
      request.message_offset > request.request_length) {
    return answer(request, return_code::bad_address);
  }
  if (request.format != wire::next_header::request_standard) return answer(request, return_code::unsupported_operation);

  // Only a lone packet, or a later one, states its size. For the first of several, ours is the best guess.
  const std::uint32_t rest = request.request_length - request.message_offset;
  const std::uint32_t stated = request.payload_length != 0 ? request.payload_length : peer_.max_payload();
  const std::uint32_t length = request.eom ? rest : std::min(rest, stated);
  if (length > peer_.max_payload()) return answer(request, return_code::unsupported_size);

  const std::uint64_t offset = request.buffer_offset + request.message_offset;
  if (length == 0) {
    memory->was_read(offset, 0);
  } else {
    if (!make_room()) return {.outcome = pds::verdict::kind::no_room};
    if (reads_.empty()) on_.hold();
    reads_.push_back({.key = request.match_bits, .offset = offset, .header = data_response(request, length)});
    on_.outgoing().enqueue(*this);
  }
  return answer(request, return_code::ok);
}

bool responder::make_room() {
  if (static_cast<std::size_t>(reads_.size()) < slots_) return true;
  const bool crowded = env_.stats.read_slots >= std::max(max_slots, env_.options.total_budget / budget_per_slot);
  if (slots_ >= (crowded ? few_slots : max_slots)) return false;
  ++slots_;
  ++env_.stats.read_slots;
  return true;
}

void responder::on_drained() {
  if (slots_ > few_slots) {
    reads_ = {};
    next_ = 0;
  }
  env_.stats.read_slots -= std::exchange(slots_, 0);
  on_.release();
}

pds::piece responder::next_piece(pds::context& /*on*/) {
  const std::int64_t index = next_++;
  return {.position = static_cast<std::uint32_t>(index),
          .length = reads_[index].header.payload_length,
          .last = next_ == reads_.end(),
          .may_be_padded = true};
}

void responder::write(const pds::piece& part, pds::framer& frame) {
  const read& asked = at(part);
  const exposure* const memory = exposed_.find(asked.key);
  if (memory != nullptr && asked.header.succeeded()) {
    return frame.request({memory->readable(), asked.offset, asked.header.payload_length}, asked.header);
  }
  wire::ses_response failed = asked.header;
  failed.payload_length = 0;
  if (memory == nullptr) failed.return_code = return_code::bad_memory_key;
  frame.request({}, failed);
}

// The reader asks again in smaller pieces.
void responder::too_large(const pds::piece& part) {
  at(part).header.return_code = return_code::unsupported_size;
  exposure* const memory = exposed_.find(at(part).key);
  if (memory != nullptr && part.length <= pds::payload_mtu::smallest) memory->was_refused(return_code::too_long);
}

void responder::answered(const pds::piece& part, const wire::packet* ack) {
  at(part).answered = true;
  const read asked = at(part);
  while (!reads_.empty() && reads_.front().answered) reads_.pop_front();
  if (reads_.empty()) on_drained();

  exposure* const memory = exposed_.find(asked.key);
  const return_code code = result_in(ack);
  if (memory == nullptr || code == return_code::unsupported_size) return;
  code == return_code::ok ? memory->was_read(asked.offset, asked.header.payload_length) : memory->was_refused(code);
}

}  // namespace uet::ses
