#include "ses/send_operation.hpp"

#include "base/message_access.hpp"
#include "ses/flow.hpp"
#include "ses/responses.hpp"
#include "ses/semantics.hpp"

namespace uet::ses {
namespace {

using wire::opcode;
using wire::return_code;

/// Longer messages go on a PDC of their own, where they do not hold up these.
constexpr std::size_t small_message = std::size_t{16} << 10;

}  // namespace

send_operation::send_operation(correspondent& to, letter&& content, detail::completion<>& caller, time_limit timeout)
    : peer_operation(to.layer().env(), &to, caller, timeout),
      bytes_(std::move(content.bytes)),
      owner_(std::move(content.owner)),
      relayed_from_(content.relayed_from),
      tag_(content.tag),
      immediate_(content.immediate),
      resource_index_(content.resource_index),
      length_(static_cast<std::uint32_t>(bytes_.size())),
      rendezvous_(length_ > env().options.eager_limit && resource_index_ != probe_index) {
  if (resource_index_ != probe_index) to.layer().send_began();
  if (owner_.data() == nullptr) return;
  budget& rules = to.layer().charges();
  relayed_from_.get() != nullptr ? rules.charge_relayed(*relayed_from_, cost_of(owner_) + sizeof(*this))
                                 : rules.charge_queued(to, cost_of(owner_));
}

send_operation::~send_operation() {
  if (owner_.data() == nullptr) return;
  budget& rules = peer().layer().charges();
  relayed_from_.get() != nullptr ? rules.refund_relayed(*relayed_from_, cost_of(owner_) + sizeof(*this))
                                 : rules.refund_queued(peer(), cost_of(owner_));
}

std::size_t send_operation::cost_of(const message& owned) { return message_access::footprint(owned.size()); }

void send_operation::proceed() {
  if (backlog* const waiting = peer().refused_if_any(); waiting != nullptr && waiting->defer(*this)) return;
  if (!enqueue()) finish(failure(errc::too_many_peers));
}

bool send_operation::enqueue() {
  const pds::lane lane = resource_index_ == probe_index            ? pds::lane::control
                         : rendezvous_ || length_ <= small_message ? pds::lane::small
                                                                   : pds::lane::bulk;
  pds::context* const on = peer().context_for(lane);
  if (on != nullptr) on->outgoing().enqueue(*this);
  return on != nullptr;
}

pds::piece send_operation::next_piece(pds::context& on) {
  if (!std::exchange(sent_any_, true)) {
    message_id_ = on.outgoing().next_message_id();
    stride_ = peer().max_payload();
  }
  if (rendezvous_) {
    open_offer(on);
    return pds::piece{};
  }
  if (spoiled_ || stride_ > peer().max_payload()) {
    spoiled_ = cut_short_ = true;
    return pds::piece{.position = progress_};
  }
  const std::uint32_t length = std::min(stride_, length_ - progress_);
  const std::uint32_t offset = std::exchange(progress_, progress_ + length);
  return pds::piece{offset, static_cast<std::uint16_t>(length), progress_ == length_};
}

[[gnu::flatten]] void send_operation::write(const pds::piece& part, pds::framer& frame) {
  wire::ses_request header = peer().request_to(resource_index_, tag_ != 0 ? opcode::tagged_send : opcode::send);
  header.dc = relayed_from_.get() != nullptr;
  header.ie = spoiled_;
  header.som = part.position == 0;
  header.eom = part.last;
  header.hd = header.som && immediate_;
  header.message_id = message_id_;
  header.match_bits = tag_;
  header.header_data = immediate_.value_or(0);
  header.payload_length = spoiled_ ? 0 : part.length;
  header.message_offset = part.position;
  header.request_length = length_;
  if (rendezvous_) {
    header.opcode = tag_ != 0 ? opcode::rendezvous_tagged_send : opcode::rendezvous_send;
    const wire::rendezvous_extension where{.ri_generation = generation_of(env().incarnation),
                                           .pid_on_fep = env().options.pid_on_fep,
                                           .resource_index = env().options.resource_index,
                                           .memory_key = key_};
    return frame.request({}, header, where);
  }
  if (cut_short_ && part.last) header.opcode = opcode::message_error;
  frame.request({&bytes_, part.position, header.payload_length}, header);
}

void send_operation::answered(const pds::piece& /*part*/, const wire::packet* ack) {
  const return_code code = result_in(ack);
  if (code == return_code::ok || verdict_ != return_code::ok) return;
  verdict_ = code;
  spoiled_ = true;
}

// The answers to the void packets tell whether the first copies got through after all. If not, it starts afresh.
void send_operation::too_large(const pds::piece& part) {
  spoiled_ = true;
  if (part.length <= pds::payload_mtu::smallest && awaited()) was_refused(return_code::too_long);
}

void send_operation::settled(std::error_code error) {
  if (!awaited()) {
    delete this;
    return;
  }
  if (error) return finish(error);
  if (verdict_ == return_code::ok && !cut_short_) {
    if (!rendezvous_) return finish({});
    if (waiting_in != nullptr) peer().refused().remove(*this, true);
    return;
  }
  const return_code verdict = verdict_;
  rewind();
  if (verdict == return_code::no_match) {
    ++env().stats.refusals_received;
    // A head wastes nothing while it waits, and the peer reads the rest the moment it has room.
    rendezvous_ |= length_ > small_message && peer().guards_syn;
    peer().refused().refused(*this);
  } else if (verdict == return_code::initiator_error || verdict == return_code::ok) {
    if (!enqueue()) finish(failure(errc::too_many_peers));
  } else {
    sent_any_ = verdict == return_code::bad_generation;  // An earlier life of the peer may have had a copy.
    finish(peer().layer().explain(peer(), verdict));
  }
}

void send_operation::rewind() {
  close_offer();
  progress_ = 0;
  verdict_ = return_code::ok;
  sent_any_ = spoiled_ = cut_short_ = false;
}

void send_operation::interrupt(std::error_code reason) {
  if (!sent_any_ && reason == env().aborted) reason = failure(errc::cancelled, "before anything was sent");
  if (!sent_any_ && queued()) carrier()->outgoing().withdraw(*this);
  finish(reason);
}

void send_operation::finish(std::error_code error) {
  close_offer();
  spoiled_ = true;
  if (waiting_in != nullptr) peer().refused().remove(*this, !error);
  if (resource_index_ != probe_index) peer().layer().send_ended(!error);
  conclude(error);
  if (carrier() == nullptr) delete this;
}

void send_operation::open_offer(pds::context& on) {
  ++env().stats.rendezvous_sent;
  key_ = peer().layer().exposed().add(*this);
  offered_on_ = &flow::of(on);
  offered_on_->offers.push_back(*this);
  on.hold();
}

void send_operation::close_offer() {
  if (offered_on_ == nullptr) return;
  peer().layer().exposed().erase(key_);
  offered_on_->offers.erase(*this);
  std::exchange(offered_on_, nullptr)->context().release();
}

// The key went to one peer only, which may read from another of its addresses.
const detail::const_ranges* send_operation::readable() const { return &bytes_; }

void send_operation::was_read(std::uint64_t offset, std::size_t length) {
  progress_ += static_cast<std::uint32_t>(length);
  if (progress_ == length_ || offset == length_) finish({});
}

void send_operation::was_refused(return_code code) { finish(peer().layer().explain(peer(), code)); }

}  // namespace uet::ses
