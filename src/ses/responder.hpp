#pragma once

#include "base/ring.hpp"
#include "pds/context.hpp"
#include "ses/correspondent.hpp"
#include "ses/exposure.hpp"

namespace uet::ses {

/// Answers a peer's reads, with data in the return direction of the PDC they came on.
class responder final : public pds::outbound {
 public:
  responder(pds::context& on, correspondent& peer, exposure_table& exposed) : on_(on), peer_(peer), exposed_(exposed) {}

  pds::verdict on_read(const wire::ses_request& request);

 private:
  struct read {
    std::uint64_t key = 0;
    std::uint64_t offset = 0;
    wire::ses_response header;
    bool answered = false;
  };
  static constexpr std::int64_t max_reads = 8192;

  pds::piece next_piece(pds::context& on) override;
  void write(const pds::piece& part, pds::framer& frame) override;
  void answered(const pds::piece& part, const wire::packet* ack) override;
  void too_large(const pds::piece& part) override;

  read& at(const pds::piece& part) {
    return reads_[reads_.first() + static_cast<std::uint32_t>(part.position - reads_.first())];
  }

  pds::context& on_;
  correspondent& peer_;
  exposure_table& exposed_;
  ring<read> reads_;
  std::int64_t next_ = 0;
};

}  // namespace uet::ses
