#include "ses/transfer.hpp"

#include "base/copy_bytes.hpp"
#include "base/message_access.hpp"
#include "ses/semantics.hpp"

namespace uet::ses {
namespace {

// A sender slower than this must give a receive up to a message that is waiting for it.
constexpr duration progress_interval = 5ms;
constexpr std::size_t fair_progress = std::size_t{512} << 10;

}  // namespace

transfer::transfer(mailbox& box, correspondent& from, const message_info& info, bool relayed)
    : arrival(from, info.tag), box_(box), info_(info), relayed_(relayed), progress_(box.env().timers, *this) {
  ++box_.env().stats.partial_messages;
}

transfer::~transfer() {
  assert(receive_ == nullptr && charge_ == 0 && !over_budget_);
  --box_.env().stats.partial_messages;
}

bool transfer::admit(receive_operation* receive, bool may_truncate) {
  budget& rules = from().layer().charges();
  const std::size_t cost = mailbox::cost_of(info_.length);
  const bool fits = rules.fits(from(), cost);
  if (!rules.welcomes(from(), info_.length, relayed_)) return false;
  // Beyond its budget, a peer may have one message under way, and only one that a receive has asked for.
  if (!fits && (receive == nullptr || from().over_budget_transfer)) return false;

  const bool direct = receive != nullptr && receive->buffers() != nullptr &&
                      (may_truncate || receive->buffers()->size() >= info_.length);
  if (!direct && !allocate()) return false;
  box_.heads.erase(*this);
  direct ? bind(*receive) : box_.filling.push(*this);
  if (fits) {
    charge_ = cost;
    rules.charge_unexpected(from(), cost);
  } else {
    over_budget_ = from().over_budget_transfer = true;
  }
  return true;
}

// The length is the peer's word, so failure is an answer for it and no reason to stop the program.
bool transfer::allocate() {
  try {
    storage_ = message_access::allocate(info_);
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

void transfer::bind(receive_operation& receive) {
  box_.withdraw(receive);
  receive_ = &receive;
  receive.filled_by = this;
  watch_progress();
}

void transfer::watch_progress() {
  received_at_check_ = received_;
  progress_.arm(box_.env().now() + progress_interval);
}

bool transfer::move_into_buffers(receive_operation& receive) {
  if (receive.buffers()->size() < info_.length) return false;
  copy_in(*receive.buffers(), 0, storage_.bytes().first(extent_));
  storage_ = {};
  box_.filling.erase(*this);
  bind(receive);
  repost_waiting_receive();
  return true;
}

// It does not go back among the `filling`, or a stalled sender would take each new receive in turn.
void transfer::move_out_of_buffers() {
  receive_operation& receive = *std::exchange(receive_, nullptr);
  receive.filled_by = nullptr;
  progress_.disarm();
  if (!allocate()) return on_out_of_memory();
  copy_out(*receive.buffers(), 0, storage_.bytes().first(extent_));
  on_buffers_lost();
}

void transfer::check_progress() {
  if (received_ - received_at_check_ >= fair_progress) return watch_progress();
  if (receive_ == nullptr) return repost_waiting_receive();
  if (!box_.has_rival_for(*receive_)) return watch_progress();
  mailbox& box = box_;
  receive_operation& receive = *receive_;
  move_out_of_buffers();  // May destroy this.
  box.post(receive);
}

// A receive without buffers sets one head going and stays posted. When that message fails, stalls or goes to another
// receive, nothing else would make it ask for the next.
void transfer::repost_waiting_receive() {
  receive_operation* const receive = box_.heads.empty() ? nullptr : box_.find_receive(tag(), from());
  if (receive == nullptr) return;
  box_.withdraw(*receive);
  box_.post(*receive);
}

std::size_t transfer::needed() const {
  return receive_ != nullptr ? std::min(receive_->buffers()->size(), info_.length) : info_.length;
}

void transfer::place(std::size_t offset, std::span<const std::byte> bytes) {
  if (receive_ != nullptr) {
    copy_in(*receive_->buffers(), offset, bytes);
  } else {
    copy_bytes(bytes, storage_.data() + offset);
  }
  received_ += bytes.size();
  extent_ = std::max(extent_, offset + bytes.size());
}

receive_operation* transfer::leave() {
  box_.filling.erase(*this);
  from().layer().charges().refund_unexpected(from(), std::exchange(charge_, 0));
  if (std::exchange(over_budget_, false)) from().over_budget_transfer = false;
  progress_.disarm();
  if (receive_ != nullptr) receive_->filled_by = nullptr;
  return std::exchange(receive_, nullptr);
}

void transfer::hand_over() {
  ++box_.env().stats.messages_received;
  if (receive_operation* const receive = leave()) return receive->deliver_in_place(info_);
  message_access::info(storage_) = info_;  // The immediate data may have come last.
  box_.deliver(from(), std::move(storage_));
  repost_waiting_receive();
}

void transfer::abandon() {
  receive_operation* const receive = leave();
  receive != nullptr ? box_.post(*receive) : repost_waiting_receive();
}

}  // namespace uet::ses
