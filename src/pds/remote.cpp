#include "pds/remote.hpp"

#include "pds/delivery.hpp"

namespace uet::pds {

remote::~remote() { layer_.forget(*this); }

[[gnu::noinline]] const path& remote::route() {
  path_.entropy = path_.fabric ? 0 : ports.entropy_of(ports.steady());
  if (routed_) return path_;
  const uet::route found = layer_.network().find_route(where());
  routed_ = found.max_datagram != 0;
  if (routed_ && path_.local.is_wildcard()) path_.local = found.source;
  mtu.fit(found.max_datagram - std::min(found.max_datagram, layer_.packet_overhead()),
          layer_.env().options.max_payload);
  window.set_packet_size(mtu.get());
  return path_;
}

void remote::use_fabric(bool chosen) {
  path_.fabric = chosen;
  window.set_packet_size(mtu.get());
  for (context& each : contexts_) each.route_.fabric = chosen;
}

void remote::allow_any_payload() {
  mtu.allow_any_size();
  window.set_packet_size(mtu.get());
}

void remote::reduce_payload_below(std::size_t refused) {
  if (mtu.step_below(refused, layer_.env().now())) ++layer_.env().stats.mtu_reductions;
  window.set_packet_size(mtu.get());
}

[[gnu::noinline]] context* remote::open_lane(lane kind) {
  context* const opened = lanes_[static_cast<std::size_t>(kind)] = layer_.open(*this, kind);
  if (kind != lane::control) close_control_if_spare();
  return opened;
}

context* remote::open_ordered() { return layer_.open(*this, lane::channel); }

void remote::close_control_if_spare() {
  context* const control = lanes_[static_cast<std::size_t>(lane::control)];
  const auto is_another = [control](const context* each) { return each != nullptr && each != control; };
  if (control != nullptr && !control->busy() && std::ranges::any_of(lanes_, is_another)) control->retire();
}

bool remote::awaits_answer() const {
  for (const context& each : contexts_) {
    if (each.busy()) return true;
  }
  return false;
}

void remote::abort_contexts(std::error_code reason) {
  while (context* const each = contexts_.front()) each->abort(reason);
}

void remote::resume() {
  if (!sending_.empty()) layer_.schedule(*this);
}

std::size_t remote::transmit(std::size_t quantum) {
  std::size_t sent = 0;
  bool more = false;
  for (context* each = sending_.front(); each != nullptr;) {
    sent += each->transmit(quantum);
    more |= each->outgoing().can_send();
    context* const visited = std::exchange(each, decltype(sending_)::next(*each));
    if (!visited->outgoing().has_work()) sending_.erase(*visited);
  }
  // Whoever goes first takes the window, so they take turns.
  if (context* const first = sending_.pop_front()) sending_.push_back(*first);
  if (more) layer_.schedule(*this);
  return sent;
}

void remote::send_acks() {
  while (context* const each = owing_.pop_front()) each->send_acks();
}

}  // namespace uet::pds
