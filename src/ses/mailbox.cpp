#include "ses/mailbox.hpp"

#include "base/message_access.hpp"
#include "ses/pull.hpp"

namespace uet::ses {

struct mailbox::held_message final : arrival {
  held_message(correspondent& sender, message whole) : arrival(sender, whole.tag()), content(std::move(whole)) {}
  message content;
};

std::size_t mailbox::cost_of(std::size_t length) { return message_access::footprint(length) + sizeof(held_message); }

std::optional<message> mailbox::take(const selector& wanted) {
  arrival* const held = whole_.find(wanted);
  if (held == nullptr) return std::nullopt;
  return release(*held);
}

message mailbox::release(arrival& held) {
  const std::unique_ptr<held_message> entry{static_cast<held_message*>(&held)};
  whole_.erase(held);
  const std::size_t cost = cost_of(entry->content.size());
  held_bytes_ -= cost;
  if (charges_ != nullptr) charges_->refund_unexpected(held.from(), cost);
  return std::move(entry->content);
}

void mailbox::post(receive_operation& receive) {
  if (std::optional<message> whole = take(receive.wanted())) return receive.deliver(std::move(*whole));
  if (closed_) return receive.fail(closed_);
  if (!attach_to_transfer(receive)) posted_.add(receive);
}

// Returns whether the receive has been taken. One without buffers only sets a transfer going, and stays open to any
// message that is whole sooner, so that a slow sender cannot occupy it.
bool mailbox::attach_to_transfer(receive_operation& receive) {
  if (receive.buffers() != nullptr) {
    auto* const under_way = static_cast<transfer*>(filling.find(receive.wanted()));
    if (under_way != nullptr && under_way->move_into_buffers(receive)) return true;
  }
  const bool has_buffers = receive.buffers() != nullptr;
  while (auto* const head = static_cast<pull*>(heads.find(receive.wanted()))) {
    if (head->begin(&receive)) return has_buffers;
    heads.erase(*head);  // Its sender is over budget. It comes back when that changes.
  }
  return false;
}

bool mailbox::has_rival_for(const receive_operation& receive) {
  return whole_.find(receive.wanted()) != nullptr || heads.find(receive.wanted()) != nullptr;
}

void mailbox::deliver(correspondent& from, message whole) {
  if (receive_operation* const receive = posted_.find(whole.tag(), from)) return receive->deliver(std::move(whole));
  if (keeps_unexpected_) hold(from, std::move(whole));
}

void mailbox::hold(correspondent& from, message whole) {
  const std::size_t cost = cost_of(whole.size());
  held_bytes_ += cost;
  if (charges_ != nullptr) charges_->charge_unexpected(from, cost);
  whole_.push(*new held_message{from, std::move(whole)});
}

void mailbox::close(std::error_code reason) {
  closed_ = reason;
  for (receive_operation* const receive : posted_.all()) receive->fail(reason);
}

void mailbox::discard_held() {
  while (arrival* const held = whole_.front()) release(*held);
}

}  // namespace uet::ses
