#include "channel/acceptor.hpp"

#include "ses/responses.hpp"

namespace uet::channels {

using wire::return_code;

class acceptor::waiting_accept final : public task::operation, public list_node<waiting_accept> {
 public:
  waiting_accept(acceptor& owner, channel_id id, std::shared_ptr<end>& slot, detail::pending& caller,
                 time_limit timeout)
      : operation(owner.env_, caller, timeout), owner_(owner), id_(id), slot_(slot) {}

  void finish(std::error_code error, std::shared_ptr<end> accepted) {
    owner_.points_.at(id_).waiting.erase(*this);
    slot_ = std::move(accepted);
    complete(error);
    delete this;
  }

 private:
  void interrupt(std::error_code reason) override {
    acceptor& owner = owner_;
    const channel_id id = id_;
    finish(reason, nullptr);
    owner.pair_up(id);
  }

  acceptor& owner_;
  channel_id id_;
  std::shared_ptr<end>& slot_;
};

pds::verdict acceptor::on_packet(pds::context& on, const wire::ses_request& header, std::span<const std::byte> data) {
  if (!header.eager_send() || !header.som || !header.eom) return ses::answer(header, return_code::operation_violation);
  if (owns(on)) return static_cast<receiving_end&>(static_cast<anchor&>(*on.upper).held()).on_packet(header, data);
  const auto id = static_cast<channel_id>(header.match_bits);
  if (on.upper || !on.id().ordered || header.ie || header.header_data != 0 || !data.empty()) {
    return ses::answer(header, return_code::operation_violation);
  }
  if (closed_) return ses::answer(header, return_code::undeliverable);
  const bool awaited = points_.contains(id) && !points_[id].waiting.empty();
  if (static_cast<ses::correspondent&>(on.peer()).inbound_channels == max_per_peer ||
      (unaccepted_ >= max_unaccepted && !awaited)) {
    return ses::answer(header, return_code::no_match);
  }
  const auto made = std::make_shared<receiving_end>(on);
  on.upper = std::make_unique<anchor>(made);
  made->watch_peer();
  if (inbound_.size() == inbound_.capacity()) {
    std::erase_if(inbound_, [](const auto& each) { return each.expired(); });
    inbound_.reserve(2 * inbound_.size());
  }
  inbound_.push_back(made);
  points_[id].unaccepted.push_back(made);
  ++unaccepted_;
  pair_up(id);
  return ses::answer(header, return_code::ok);
}

void acceptor::accept(channel_id id, time_limit timeout, std::shared_ptr<end>& slot, detail::pending& caller) {
  points_[id].waiting.push_back(*new waiting_accept{*this, id, slot, caller, timeout});
  pair_up(id);
}

void acceptor::pair_up(channel_id id) {
  meeting_point& point = points_.at(id);
  for (; !point.waiting.empty() && !point.unaccepted.empty(); point.unaccepted.pop_front(), --unaccepted_) {
    point.waiting.front()->finish({}, point.unaccepted.front());
  }
  while (closed_ && !point.waiting.empty()) point.waiting.front()->finish(closed_, nullptr);
  if (point.waiting.empty() && point.unaccepted.empty()) points_.erase(id);
}

void acceptor::close(std::error_code reason) {
  closed_ = reason;
  for (const auto& each : std::exchange(inbound_, {})) {
    if (const auto alive = each.lock()) alive->fail(reason);
  }
  for (auto point = points_.begin(); point != points_.end();) pair_up((point++)->first);
}

void acceptor::discard_unaccepted() {
  points_.clear();
  unaccepted_ = 0;
}

}  // namespace uet::channels
