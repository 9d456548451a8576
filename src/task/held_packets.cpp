#include "task/held_packets.hpp"

namespace uet::task {

void held_packets::add(const path& to, std::span<const std::byte> packet) {
  const std::size_t cost = cost_of(packet.size());
  if (bytes_ + cost > max_bytes_per_peer || total_ + cost > max_bytes) return;
  bytes_ += cost;
  total_ += cost;
  packets_.push_back({to, timers_.now() + max_wait, {packet.begin(), packet.end()}});
  if (!expiry_.armed()) expiry_.arm(packets_.front().expires);
}

held_packets::entry held_packets::take_oldest() {
  entry oldest = std::move(packets_.front());
  packets_.pop_front();
  bytes_ -= cost_of(oldest.bytes.size());
  total_ -= cost_of(oldest.bytes.size());
  return oldest;
}

void held_packets::release(wire::outbox& out) {
  for (std::int64_t left = packets_.size(); left != 0; --left) {
    const entry oldest = take_oldest();
    out.add_copy(oldest.to, oldest.bytes);
  }
  drop_expired();
}

void held_packets::drop_expired() {
  while (!empty() && packets_.front().expires <= timers_.now()) take_oldest();
  empty() ? clear() : expiry_.arm(packets_.front().expires);
}

void held_packets::clear() {
  total_ -= std::exchange(bytes_, 0);
  expiry_.disarm();
  packets_ = {};
}

}  // namespace uet::task
