#pragma once

#include <uet/remote_memory.hpp>

#include "base/inlining.hpp"
#include "pds/context.hpp"
#include "ses/outgoing.hpp"
#include "ses/responses.hpp"

namespace uet::rma {

/// One `write`. Each piece of its layout is a request of its own, worked out from a packet's position when needed.
class write_operation final : public ses::outgoing {
 public:
  write_operation(ses::correspondent& to, std::uint64_t key, remote_layout&& where, ses::cargo&& load,
                  detail::pending& caller, time_limit timeout)
      : outgoing(to, std::move(load), caller, timeout), key_(key), where_(std::move(where)) {}

 private:
  pds::piece next_piece(pds::context& on) override {
    const remote_layout::piece run = where_.at(progress_);
    // Identifiers follow piece numbers, so the PDC's counter must pass those of empty pieces too.
    if (!sent_any_) next_number_ = run.number;
    for (; next_number_ <= run.number; ++next_number_) {
      id_offset_ = static_cast<std::uint16_t>(on.outgoing().next_message_id() - next_number_);
    }
    return next_fragment(static_cast<std::uint32_t>(run.start + run.length));
  }

  UET_FLATTEN void write(const pds::piece& part, pds::framer& frame) override {
    const remote_layout::piece run = where_.at(part.position);
    wire::ses_request header = peer().request_to(env().options.resource_index, wire::opcode::write);
    header.dc = true;
    header.message_id = static_cast<std::uint16_t>(run.number + id_offset_);
    header.match_bits = key_;
    header.buffer_offset = run.offset;
    write_fragment(part, frame, header, static_cast<std::uint32_t>(run.start), static_cast<std::uint32_t>(run.length));
  }

  void answered(const pds::piece& part, const wire::packet* ack) override {
    outgoing::answered(part, ack);
    landed_any_ |= ses::result_in(ack) == wire::return_code::ok;
  }
  bool exposed() const override { return sent_any_ || landed_any_; }

  std::uint64_t key_;
  remote_layout where_;
  std::size_t next_number_ = 0;
  std::uint16_t id_offset_ = 0;
  bool landed_any_ = false;
};

}  // namespace uet::rma
