#include "ses/pull.hpp"

#include "ses/flow.hpp"

namespace uet::ses {

pull::pull(flow& origin, mailbox& box, const message_info& info, bool relayed, const wire::rendezvous_extension& where)
    : transfer(box, origin.peer(), info, relayed), origin_(origin), base_(where.read_offset) {
  source = {where.memory_key, where.pid_on_fep, where.resource_index, where.ri_generation};
  origin.pulls.push_back(*this);
  from().heads.push_back(*this);
  ++from().head_count;
}

bool pull::begin(receive_operation* receive) {
  if (!admit(receive, true)) return false;
  if (receive != nullptr) watch_progress();
  stop_waiting();
  from().reads().add(*this);
  return true;
}

void pull::review() {
  receive_operation* const receive = box_.find_receive(tag(), from());
  if (receive == nullptr && !box_.keeps_unexpected()) {
    from().reads().decline_rest(source, base_ + info_.length);
    return discard();
  }
  if (!begin(receive) && !list<arrival>::linked(*this)) box_.heads.push(*this);
}

void pull::stop_waiting() {
  from().heads.erase(*this);
  --from().head_count;
}

// Even when no byte is needed, one empty read makes the round trip, to learn whether the sender still stands by it.
std::optional<read_job::range> pull::next_range(std::uint32_t most) {
  if (needed() == 0 && !std::exchange(probed_, true)) return range{base_, 0, 0};
  if (asked_ >= needed()) return std::nullopt;
  most = std::min(most, from().mtu.stride_for(needed()));
  const auto length = static_cast<std::uint32_t>(std::min<std::size_t>(most, needed() - asked_));
  const std::size_t offset = std::exchange(asked_, asked_ + length);
  return range{base_ + offset, offset, length};
}

void pull::on_data(std::uint64_t local_offset, std::span<const std::byte> data) {
  place(local_offset, data);
  if (complete()) finish();
}

void pull::finish() {
  if (needed() < info_.length) from().reads().decline_rest(source, base_ + info_.length);
  detach();
  hand_over();
  delete this;
}

void pull::detach() {
  origin_.pulls.erase(*this);
  if (list<pull, unread_head>::linked(*this)) {
    box_.heads.erase(*this);
    stop_waiting();
  } else {
    from().reads().drop(*this);
  }
}

void pull::discard() {
  detach();
  abandon();
  delete this;
}

void pull::turn_down() {
  if (info_.length != 0) from().reads().turn_down(source, base_);
  discard();
}

// The sender has given up on it.
void pull::on_refused(wire::return_code /*code*/) { discard(); }

// The sender would wait for ever, unless it finds that the PDC which carried the head is gone.
void pull::on_failed(std::error_code reason) {
  pds::context& carrier = origin_.context();
  discard();
  carrier.abort(reason);
}

void pull::on_buffers_lost() { from().reads().add(*this); }

void pull::on_out_of_memory() { on_failed(failure(errc::queue_full, "out of memory")); }

}  // namespace uet::ses
