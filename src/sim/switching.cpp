#include "sim/switching.hpp"

#include <stdexcept>

#include "base/containers.hpp"

namespace uet::sim {
namespace {

constexpr std::size_t lower_headers = 14 + 20 + 8;  // Ethernet, IPv4 and UDP.
constexpr std::size_t trimmed_size = 64;
constexpr unsigned unreachable = ~0U;

}  // namespace

duration time_on_wire(std::size_t bytes, double bytes_per_second) {
  return std::chrono::round<duration>(std::chrono::duration<double>{static_cast<double>(bytes) / bytes_per_second});
}

switch_id network::switching::add_switch() {
  if (nodes_.empty()) salt_ = net_.random_();
  nodes_.push_back({.index = nodes_.size()});
  return static_cast<switch_id>(nodes_.back().index);
}

network::switching::node& network::switching::node_of(switch_id id) {
  if (static_cast<std::size_t>(id) >= nodes_.size()) throw std::invalid_argument{"this network has no such switch"};
  return nodes_[static_cast<std::size_t>(id)];
}

network::switching::output* network::switching::add_output(cable& wire, node* far_end) {
  return &outputs_.emplace_back(output{.wire = &wire, .far_end = far_end});
}

cable& network::switching::join(switch_id one, switch_id other, const cable& kind) {
  node& first = node_of(one);
  node& second = node_of(other);
  cable& wire = cables_.emplace_back(kind);
  first.trunks.push_back(add_output(wire, &second));
  second.trunks.push_back(add_output(wire, &first));
  for (node& each : nodes_) each.hops_from.clear();
  return wire;
}

cable& network::switching::attach(const ip_address& ip, switch_id to, const cable& kind) {
  node& edge = node_of(to);
  if (hosts_.contains(ip)) throw std::invalid_argument{"that host is attached already"};
  cable& wire = cables_.emplace_back(kind);
  const host& added = hosts_[ip] = {&edge, add_output(wire, &edge), add_output(wire, nullptr)};
  added.up->from_host = true;
  return wire;
}

const std::vector<unsigned>& network::switching::hops_to(node& target) const {
  std::vector<unsigned>& hops = target.hops_from;
  if (hops.size() == nodes_.size()) return hops;
  hops.assign(nodes_.size(), unreachable);
  hops[target.index] = 0;
  for (std::deque<const node*> frontier{&target}; !frontier.empty(); frontier.pop_front()) {
    for (const output* const trunk : frontier.front()->trunks) {
      if (hops[trunk->far_end->index] != unreachable) continue;
      hops[trunk->far_end->index] = hops[frontier.front()->index] + 1;
      frontier.push_back(trunk->far_end);
    }
  }
  return hops;
}

network::switching::output* network::switching::next_hop(const node& at, const frame& each) const {
  if (&at == each.destination->edge) return each.destination->down;
  const std::vector<unsigned>& hops = hops_to(*each.destination->edge);
  const auto closer = [&](const output* trunk) { return hops[trunk->far_end->index] < hops[at.index]; };
  const auto choices = static_cast<std::uint64_t>(std::ranges::count_if(at.trunks, closer));
  std::uint64_t skip = mix(mix(each.flow, at.index)) % std::max<std::uint64_t>(choices, 1);
  for (output* const trunk : at.trunks) {
    if (closer(trunk) && skip-- == 0) return trunk;
  }
  return nullptr;
}

void network::switching::send(datagram packet) {
  const std::uint64_t flow = mix(mix(packet.from.hash() + salt_, packet.to.hash()),
                                 std::uint64_t{packet.from_side_port} << 16 | packet.to_side_port);
  const std::size_t size = packet.bytes.size() + lower_headers;
  output& first = *hosts_.at(packet.from.ip).up;
  const host* const destination = &hosts_.at(packet.to.ip);
  enqueue(first, {std::move(packet), destination, flow, size});
}

void network::switching::enqueue(output& out, frame each) {
  cable& wire = *out.wire;
  if (each.size < wire.priority_below || each.packet.trimmed) {
    out.urgent.push_back(std::move(each));
  } else if (out.from_host || out.queued_bytes + each.size <= wire.queue_bytes) {
    out.queued_bytes += each.size;
    if (!out.from_host) wire.queued_bytes += each.size;
    out.ordinary.push_back(std::move(each));
  } else {
    ++wire.overflows;
    if (!wire.trims) return;
    each.size = std::min(each.size, trimmed_size);
    each.packet.bytes.resize(each.size - lower_headers);
    each.packet.trimmed = true;
    out.urgent.push_back(std::move(each));
  }
  if (!out.busy) start_next(out);
}

void network::switching::start_next(output& out) {
  std::list<frame>& queue = out.urgent.empty() ? out.ordinary : out.urgent;
  out.busy = !queue.empty();
  if (!out.busy) return;
  cable& wire = *out.wire;
  frame& next = queue.front();
  if (&queue == &out.ordinary) {
    out.queued_bytes -= next.size;
    const double filled = static_cast<double>(out.queued_bytes) / static_cast<double>(wire.queue_bytes);
    if (!out.from_host) wire.queued_bytes -= next.size;
    if (!out.from_host && filled > wire.mark_from &&
        (filled >= wire.mark_to || net_.chance((filled - wire.mark_from) / (wire.mark_to - wire.mark_from)))) {
      next.packet.congestion_mark = true;
      ++wire.marks;
    }
  }
  const duration sending = time_on_wire(next.size, wire.bytes_per_second);
  out.travelling.splice(out.travelling.end(), queue, queue.begin());
  net_.after(sending, [this, &out] { start_next(out); });
  net_.after(sending + wire.delay, [this, &out] { land(out); });
}

void network::switching::land(output& out) {
  frame each = std::move(out.travelling.front());
  out.travelling.pop_front();
  if (out.wire->failed) return;
  out.wire->carried_bytes += each.size;
  if (out.far_end == nullptr) {
    net_.deliver(std::move(each.packet));
  } else if (output* const next = next_hop(*out.far_end, each)) {
    enqueue(*next, std::move(each));
  }
}

}  // namespace uet::sim
