#include "ses/correspondent.hpp"

#include "ses/backlog.hpp"
#include "ses/peer_operation.hpp"
#include "ses/pull.hpp"
#include "ses/reader.hpp"
#include "ses/semantics.hpp"

namespace uet::ses {

correspondent::correspondent(semantics& layer, const address& where)
    : remote(layer.delivery(), where),
      layer_(layer),
      job_(layer.env().options.job),
      initiator_(initiator_of(layer.env().incarnation)),
      pid_on_fep_(layer.env().options.pid_on_fep),
      review_(layer.env().timers, *this) {}

correspondent::~correspondent() = default;

void correspondent::address_incarnation(std::uint64_t incarnation) {
  their_incarnation_ = incarnation;
  their_generation_ = generation_of(incarnation);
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
