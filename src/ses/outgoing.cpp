#include "ses/outgoing.hpp"

#include <fmt/format.h>

#include "base/inlining.hpp"
#include "base/message_access.hpp"
#include "ses/responses.hpp"
#include "ses/semantics.hpp"

namespace uet::ses {

using wire::return_code;

std::error_code outgoing::check(const correspondent& to, const cargo& load) {
  if (load.bytes.size() > max_message_size) return too_large_error(load.bytes.size());
  const bool queued_here = load.owner.data() != nullptr && load.relayed_from == nullptr;
  if (!queued_here || to.layer().charges().may_queue(to, message_access::footprint(load.owner.size()))) return {};
  return queue_full_error(to);
}

[[gnu::noinline]] std::error_code outgoing::queue_full_error(const correspondent& to) {
  return failure(errc::queue_full,
                 fmt::format("owned messages for {} are at send_queue_limit", to.where().to_string()));
}

outgoing::outgoing(correspondent& to, cargo&& load, detail::pending& caller, time_limit timeout, bool background)
    : peer_operation(to.layer().env(), &to, caller, timeout),
      bytes_(std::move(load.bytes)),
      length_(static_cast<std::uint32_t>(bytes_.size())),
      background_(background),
      owner_(std::move(load.owner)),
      relayed_from_(load.relayed_from) {
  if (!background_) to.layer().work_began();
  if (owner_.data() == nullptr) return;
  budget& rules = to.layer().charges();
  relayed() ? rules.charge_relayed(*relayed_from_, charge()) : rules.charge_queued(to, charge());
}

outgoing::~outgoing() {
  if (owner_.data() == nullptr) return;
  budget& rules = peer().layer().charges();
  relayed() ? rules.refund_relayed(*relayed_from_, charge()) : rules.refund_queued(peer(), charge());
}

// A peer that makes us relay also makes us keep the operation, which is larger than a small message.
std::size_t outgoing::charge() const {
  constexpr std::size_t operation_memory = 384;
  return message_access::footprint(owner_.size()) + (relayed() ? operation_memory : 0);
}

void outgoing::proceed() {
  if (!enqueue()) finish(failure(errc::too_many_peers));
}

bool outgoing::enqueue() {
  pds::context* const on = peer().context_for(lane());
  if (on != nullptr) on->outgoing().enqueue(*this);
  return on != nullptr;
}

pds::piece outgoing::next_fragment(std::uint32_t request_end) {
  sent_any_ = true;
  const std::uint32_t most = peer().max_payload();
  if (const std::uint32_t rest = request_end - progress_; stride_ == 0) {
    // A probe is there to try the full size.
    stride_ = rest <= most || lane() == pds::lane::control ? most : peer().mtu.stride_for(rest);
  }
  if (spoiled_ || stride_ > most) {
    spoiled_ = cut_short_ = true;
    return {.position = progress_};
  }
  const std::uint32_t length = std::min(stride_, request_end - progress_);
  const std::uint32_t offset = std::exchange(progress_, progress_ + length);
  if (progress_ == request_end) stride_ = 0;
  return {.position = offset,
          .length = static_cast<std::uint16_t>(length),
          .last = progress_ == length_,
          .may_be_padded = progress_ == request_end,
          .end_of_request = progress_ == request_end};
}

void outgoing::answered(const pds::piece& /*part*/, const wire::packet* ack) {
  const return_code code = result_in(ack);
  if (code == return_code::ok || verdict_ != return_code::ok) return;
  verdict_ = code;
  spoiled_ = true;
}

// The answers to the void packets tell whether the first copies got through after all. If not, it starts afresh.
void outgoing::too_large(const pds::piece& part) {
  spoiled_ = true;
  if (part.length <= pds::payload_mtu::smallest && awaited())
    finish(failure(errc::path_mtu, peer().where().to_string()));
}

UET_FLATTEN void outgoing::settled(std::error_code error) {
  if (!awaited()) {
    delete this;
    return;
  }
  if (error) return finish(error);
  if (verdict_ == return_code::ok && !cut_short_) return on_accepted();

  const return_code verdict = std::exchange(verdict_, return_code::ok);
  on_rewind();
  progress_ = stride_ = 0;
  sent_any_ = spoiled_ = cut_short_ = false;
  verdict == return_code::initiator_error || verdict == return_code::ok ? outgoing::proceed() : on_refused(verdict);
}

void outgoing::on_refused(return_code code) {
  sent_any_ = code == return_code::bad_generation;  // An earlier life of the peer may have had a copy.
  finish(peer().layer().explain(peer(), code));
}

void outgoing::interrupt(std::error_code reason) {
  if (!sent_any_ && queued()) carrier()->outgoing().withdraw(*this);
  finish(exposed() ? reason : unsent(reason));
}

void outgoing::finish(std::error_code error) {
  spoiled_ = true;
  on_finish(error);
  if (!background_) peer().layer().work_ended();
  conclude(error);
  if (carrier() == nullptr) delete this;
}

}  // namespace uet::ses
