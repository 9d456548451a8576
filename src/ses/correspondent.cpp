#include "ses/correspondent.hpp"

#include "ses/backlog.hpp"
#include "ses/peer_operation.hpp"
#include "ses/pull.hpp"
#include "ses/reader.hpp"
#include "ses/semantics.hpp"

namespace uet::ses {

correspondent::correspondent(semantics& layer, const address& where)
    : remote(layer.delivery(), where), layer_(layer), review_(layer.env().timers, *this) {
  blank_request_.rel = true;
  blank_request_.job_id = layer.env().options.job;
  blank_request_.pid_on_fep = layer.env().options.pid_on_fep;
  blank_request_.initiator = initiator_of(layer.env().incarnation);
}

correspondent::~correspondent() = default;

void correspondent::address_incarnation(std::uint64_t incarnation) {
  blank_request_.ri_generation = generation_of(incarnation);
  // Eight bits would let one restart in 255 pass unseen. A send has no other use for its offset.
  blank_request_.buffer_offset = incarnation;
}

backlog& correspondent::refused() {
  if (!refused_) refused_ = std::make_unique<backlog>(*this, layer_.env().timers);
  return *refused_;
}

reader& correspondent::reads(pds::lane kind) {
  std::unique_ptr<reader>& chosen = readers_[kind == pds::lane::small_read ? 1 : 0];
  if (!chosen) chosen = std::make_unique<reader>(*this, kind, layer_.env().timers);
  return *chosen;
}

void correspondent::trim() {
  if (refused_ && refused_->empty()) refused_.reset();
  for (std::unique_ptr<reader>& each : readers_) {
    if (each && each->idle()) each.reset();
  }
}

void correspondent::unpause() {
  paused_ = false;
  while (peer_operation* const each = deferred_.front()) each->leave_pause();
}

void correspondent::fail_operations(std::error_code reason, bool deferred_too) {
  while (peer_operation* const each = started_.front()) each->fail(reason);
  while (deferred_too && !deferred_.empty()) deferred_.front()->fail(reason);
}

void correspondent::review_heads() {
  for (pull& head : heads) head.review();
}

}  // namespace uet::ses
