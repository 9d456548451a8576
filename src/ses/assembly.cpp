#include "ses/assembly.hpp"

namespace uet::ses {

assembly::assembly(mailbox& box, correspondent& from, const message_info& info, bool relayed)
    : transfer(box, from, info, relayed) {}

void assembly::begin() {
  under_way_ = admit(box_.find_receive(tag(), from()), false);
  if (under_way_) return;
  outcome_ = wire::return_code::no_match;
  ++box_.env().stats.refusals_sent;
}

void assembly::add(std::int64_t index, const wire::ses_request& header, std::span<const std::byte> data) {
  if (!under_way_) return;
  if (!belongs(index, header, data.size())) {
    ++box_.env().stats.dropped_malformed;
    return break_off(wire::return_code::operation_violation);
  }
  if (header.som && header.hd) info_.immediate = header.header_data;
  place(header.message_offset, data);
  if (!complete()) return;
  under_way_ = false;
  hand_over();
}

// Counting bytes proves the message whole only if no two packets overlap. Each PSN comes once, so it is enough that
// offsets follow PSNs at a fixed stride, and that the one last packet lies beyond the rest.
bool assembly::belongs(std::int64_t index, const wire::ses_request& header, std::size_t size) {
  if (header.request_length != info_.length) return false;
  const std::int64_t offset = header.message_offset;
  if (header.eom) {
    if (std::exchange(tail_offset_, header.message_offset)) return false;
  } else {
    if (stride_ == 0) {
      stride_ = static_cast<std::int64_t>(size);
      first_index_ = index - offset / stride_;
    }
    if (static_cast<std::int64_t>(size) != stride_ || (index - first_index_) * stride_ != offset) return false;
    body_end_ = std::max(body_end_, header.message_offset + size);
  }
  return !tail_offset_ || body_end_ <= *tail_offset_;
}

void assembly::break_off(wire::return_code reason) {
  if (outcome_ == wire::return_code::ok) outcome_ = reason;
  if (std::exchange(under_way_, false)) abandon();
}

}  // namespace uet::ses
