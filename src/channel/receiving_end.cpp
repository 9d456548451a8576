#include "channel/receiving_end.hpp"

#include "base/big_endian.hpp"
#include "base/message_access.hpp"
#include "ses/responses.hpp"

namespace uet::channels {

using wire::return_code;

class receiving_end::waiting_recv final : public task::operation, public list_node<waiting_recv> {
 public:
  waiting_recv(receiving_end& owner, std::span<message> into, std::size_t* count, detail::pending& caller,
               time_limit timeout)
      : operation(owner.env_, caller, timeout), owner_(owner), into_(into), count_(count) {
    owner.waiting_.push_back(*this);
  }

  void interrupt(std::error_code reason) override {
    const std::size_t taken = reason ? 0 : owner_.take(into_);
    if (count_ != nullptr) *count_ = taken;
    owner_.waiting_.erase(*this);
    complete(reason);
    delete this;
  }

 private:
  receiving_end& owner_;
  std::span<message> into_;
  std::size_t* count_;
};

receiving_end::receiving_end(pds::context& on)
    : end(static_cast<ses::correspondent&>(on.peer())),
      context_(&on),
      source_(env_.handle_for(on.peer().where())),
      retry_(env_.timers, *this) {
  ++peer().inbound_channels;
}

pds::verdict receiving_end::on_packet(const wire::ses_request& header, std::span<const std::byte> data) {
  if (fate_) return ses::answer(header, fate_ == errc::closed ? return_code::undeliverable : return_code::cancelled);
  // After a void packet the sender starts again from what it knows we have, and we may have more than that.
  const std::uint64_t offset = header.header_data & ~end_mark;
  if (header.ie || offset > expected_) return ses::answer(header, return_code::initiator_error);
  data = data.subspan(std::min<std::size_t>(expected_ - offset, data.size()));
  if (!data.empty() && !has_room()) {
    stalled_ = true;
    if (charged_ < env_.options.peer_budget / 2)
      retry_.arm(env_.now() + 1ms);  // Others hold the room, and will not tell us.
    return {.outcome = pds::verdict::kind::no_room};
  }
  const bool parsed = parse(data);
  expected_ += data.size();
  serve_waiting();
  if (!parsed) {
    fail(failure(errc::queue_full, "out of memory"));
    return ses::answer(header, return_code::dropped);
  }
  if ((header.header_data & end_mark) != 0)
    fail(failure(length_filled_ == 0 ? errc::end_of_channel : errc::channel_broken));
  return ses::answer(header, return_code::ok);
}

// One channel may have half of its peer's budget, so that a stalled one leaves room for the peer's other traffic.
// A message of any size may come while someone is waiting for it.
bool receiving_end::has_room() const {
  return !waiting_.empty() || (charged_ < env_.options.peer_budget / 2 && peer().layer().charges().fits(peer(), 0));
}

bool receiving_end::parse(std::span<const std::byte> data) {
  const auto fill = [&data](std::span<std::byte> whole, std::size_t& filled) {
    const std::size_t count = std::min(data.size(), whole.size() - filled);
    std::memcpy(whole.data() + filled, data.data(), count);
    data = data.subspan(count);
    return (filled += count) == whole.size();
  };
  const std::size_t held_before = static_cast<std::size_t>(held_.end());
  std::size_t cost = 0;
  bool sound = true;
  while (!data.empty()) {
    if (length_filled_ != length_size) {
      if (!fill(length_, length_filled_)) break;
      sound = begin_message(load_big_endian(length_));
      if (!sound) break;
    }
    const std::size_t before = partial_filled_;
    const bool whole = fill(partial_.bytes(), partial_filled_);
    cost += partial_filled_ - before;  // Memory is real only once it is written.
    if (!whole) break;
    cost += message_access::footprint(partial_.size()) - partial_.size();
    held_.push_back(std::move(partial_));
    length_filled_ = partial_filled_ = 0;
  }
  env_.stats.messages_received += static_cast<std::size_t>(held_.end()) - held_before;
  charge(cost);
  return sound;
}

// The length is the peer's word, so failure is an answer for it and no reason to stop the program.
bool receiving_end::begin_message(std::size_t length) {
  try {
    partial_ = message_access::allocate({.source = source_, .length = length});
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

void receiving_end::recv(time_limit timeout, detail::completion<message>& caller) {
  start_recv({&std::get<0>(caller.results), 1}, nullptr, timeout, caller);
}

void receiving_end::recv_many(std::span<message> into, time_limit timeout, detail::completion<std::size_t>& caller) {
  start_recv(into, &std::get<0>(caller.results), timeout, caller);
}

void receiving_end::start_recv(std::span<message> into, std::size_t* count, time_limit timeout,
                               detail::pending& caller) {
  if (!held_.empty() || into.empty()) {
    const std::size_t taken = take(into);
    if (count != nullptr) *count = taken;
    env_.ready.push(caller, {});
  } else if (fate_) {
    env_.ready.push(caller, fate_);
  } else {
    new waiting_recv{*this, into, count, caller, timeout};
  }
  if (stalled_ && (!waiting_.empty() || charged_ < env_.options.peer_budget / 4)) resume();
}

std::size_t receiving_end::take(std::span<message> into) {
  std::size_t taken = 0;
  std::size_t cost = 0;
  for (; taken < into.size() && !held_.empty(); ++taken, held_.pop_front()) {
    cost += message_access::footprint(held_.front().size());
    into[taken] = std::move(held_.front());
  }
  refund(cost);
  return taken;
}

void receiving_end::serve_waiting() {
  while (!held_.empty() && !waiting_.empty()) waiting_.front()->interrupt({});
}

void receiving_end::resume() {
  stalled_ = false;
  if (context_ != nullptr) context_->process_parked();
}

void receiving_end::charge(std::size_t cost) {
  charged_ += cost;
  peer().layer().charges().charge_unexpected(peer(), cost);
}

void receiving_end::refund(std::size_t cost) {
  charged_ -= cost;
  peer().layer().charges().refund_unexpected(peer(), cost);
}

void receiving_end::close(time_limit /*timeout*/, detail::completion<std::uint64_t>& caller) {
  std::get<0>(caller.results) = static_cast<std::uint64_t>(held_.end());
  fail(failure(errc::end_of_channel));
  discard_held();
  env_.ready.push(caller, {});
}

void receiving_end::drop() {
  end::drop();
  discard_held();
}

void receiving_end::discard_held() {
  for (; !held_.empty(); held_.pop_front()) held_.front() = {};
  refund(charged_);
}

// A PDC that its sender closes in good order, with no end packet before, is a channel that was dropped.
void receiving_end::on_context_ended(std::error_code reason) {
  const bool dropped = context_->closed_by_peer();
  context_ = nullptr;
  fail(dropped ? failure(errc::channel_broken) : reason);
}

void receiving_end::on_ended() {
  --peer().inbound_channels;
  refund(std::exchange(partial_filled_, 0));
  partial_ = {};
  while (waiting_recv* const each = waiting_.front()) each->interrupt(fate_);
  // What the PDC has parked must now be refused, and this may be running in the middle of that.
  if (context_ != nullptr) retry_.arm_soon();
}

}  // namespace uet::channels
