#pragma once

#include <bit>
#include <cstring>

#include "pds/context.hpp"
#include "rma/atomics.hpp"
#include "ses/outgoing.hpp"

namespace uet::rma {

/// One fetching atomic: a single packet, whose ACK brings the old value.
class atomic_operation final : public ses::outgoing {
 public:
  atomic_operation(ses::correspondent& on, const placement& where, const detail::atomic_request& request,
                   std::span<std::byte> old_value, detail::pending& caller, time_limit timeout)
      : outgoing(on, {}, caller, timeout),
        key_(where.region.key),
        offset_(where.offset),
        request_(request),
        old_value_(old_value) {}

 private:
  pds::piece next_piece(pds::context& on) override {
    message_id_ = on.outgoing().next_message_id();
    pds::piece whole = next_fragment(0);
    whole.may_be_padded = false;
    return whole;
  }

  void write(const pds::piece& /*part*/, pds::framer& frame) override {
    wire::atomic_extension what{.opcode = wire::atomic_opcode{request_.operation}, .datatype = datatype_of(request_)};
    store_big_endian(request_.operand, what.swap);
    store_big_endian(request_.compare, what.compare);
    const detail::const_ranges operand{std::span{what.swap}.last(what.has_operands() ? 0 : request_.width)};

    wire::ses_request header = peer().request_to(env().options.resource_index, wire::opcode::fetching_atomic);
    header.ie = spoiled_;
    header.message_id = message_id_;
    header.match_bits = key_;
    header.buffer_offset = offset_;
    header.request_length = what.has_operands() ? sizeof what.compare + sizeof what.swap : request_.width;
    frame.request({.ranges = &operand, .size = operand.size(), .fleeting = true}, header, what);
  }

  void answered(const pds::piece& part, const wire::packet* ack) override {
    outgoing::answered(part, ack);
    if (!awaited() || ack == nullptr || ack->data.size() != old_value_.size()) return;
    std::ranges::copy(ack->data, old_value_.begin());
    if constexpr (std::endian::native == std::endian::little) std::ranges::reverse(old_value_);
    fetched_ = true;
  }

  void on_accepted() override {
    finish(fetched_ ? std::error_code{} : failure(errc::rejected, "the answer to an atomic had no value"));
  }

  std::uint64_t key_;
  std::uint64_t offset_;
  detail::atomic_request request_;
  std::span<std::byte> old_value_;
  std::uint16_t message_id_ = 0;
  bool fetched_ = false;
};

}  // namespace uet::rma
