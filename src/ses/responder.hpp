#pragma once

#include "base/ring.hpp"
#include "pds/context.hpp"
#include "ses/correspondent.hpp"
#include "ses/exposure.hpp"

namespace uet::ses {

/// Answers a peer's reads, with data in the return direction of the PDC they came on.
class responder final : public pds::outbound {
 public:
  responder(pds::context& on, correspondent& peer, exposure_table& exposed);
  responder(const responder&) = delete;
  responder& operator=(const responder&) = delete;
  ~responder() { env_.stats.read_slots -= slots_; }

  pds::verdict on_read(const wire::ses_request& request);

 private:
  struct read {
    std::uint64_t key = 0;
    std::uint64_t offset = 0;
    wire::ses_response header;
    bool answered = false;
  };
  static constexpr std::size_t max_slots = 8192;
  /// What a PDC may have even when others have used up the endpoint's, so that they cannot shut it out.
  static constexpr std::size_t few_slots = 16;
  static constexpr std::size_t budget_per_slot = 256;

  bool make_room();
  void on_drained();

  pds::piece next_piece(pds::context& on) override;
  void write(const pds::piece& part, pds::framer& frame) override;
  void answered(const pds::piece& part, const wire::packet* ack) override;
  void too_large(const pds::piece& part) override;

  read& at(const pds::piece& part) {
    return reads_[reads_.first() + static_cast<std::uint32_t>(part.position - reads_.first())];
  }

  task::environment& env_;
  pds::context& on_;
  correspondent& peer_;
  exposure_table& exposed_;
  ring<read> reads_;
  std::int64_t next_ = 0;
  std::size_t slots_ = 0;  ///< The most reads that have waited since none did, as the ring never shrinks.
};

}  // namespace uet::ses
