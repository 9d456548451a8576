#include "verbs/device.hpp"

#include <fcntl.h>

#include <algorithm>
#include <bit>
#include <span>

namespace uet::verbs {

void make_nonblocking_and_private(int descriptor) {
  fcntl(descriptor, F_SETFL, fcntl(descriptor, F_GETFL) | O_NONBLOCK);
  fcntl(descriptor, F_SETFD, FD_CLOEXEC);
}

device::device(const calls& api, const chooser& choose) : api_(api) {
  int count = 0;
  const std::unique_ptr<ibv_device*, void (*)(ibv_device**)> devices{api.get_device_list(&count), api.free_device_list};
  if (!devices || count == 0) fail("no RDMA device; load its driver and install ibverbs-providers, or use UDP");

  std::vector<owned<ibv_context>> opened;
  std::vector<gid_entry> table;
  int open_error = 0;
  for (ibv_device* const each : std::span{devices.get(), static_cast<std::size_t>(count)}) {
    if (each->transport_type != IBV_TRANSPORT_IB) continue;  // iWARP has no datagrams, and the rest no immediate data.
    if (ibv_context* const context = api.open_device(each)) {
      std::ranges::move(table_of(opened.emplace_back(context, api.close_device).get()), std::back_inserter(table));
    } else {
      open_error = errno;
    }
  }
  if (opened.empty() && open_error == 0) fail("no RDMA device here is InfiniBand or RoCE; use UDP");
  if (opened.empty()) fail("ibv_open_device", open_error, "check the permissions of /dev/infiniband");

  gid_ = choose(table);
  context_ =
      std::move(*std::ranges::find_if(opened, [this](const auto& each) { return gid_.device == each->device->name; }));
  make_nonblocking_and_private(context_->async_fd);
  domain_ = own(api.alloc_pd(context()), api.dealloc_pd, "ibv_alloc_pd");
}

std::vector<gid_entry> device::table_of(ibv_context* opened) const {
  std::vector<gid_entry> table;
  std::size_t room = 0;
  for (int number = 1, ports = limits_of(opened).phys_port_cnt; number <= ports; ++number) {
    const auto port = static_cast<std::uint8_t>(number);
    ibv_port_attr state{};
    if (const int error = api_.query_port(opened, port, &state)) fail("ibv_query_port", error);
    room += static_cast<std::size_t>(state.gid_tbl_len);
    table.push_back({.device = opened->device->name,
                     .port = port,
                     .port_active = state.state == IBV_PORT_ACTIVE,
                     .mtu = static_cast<std::uint16_t>(128U << state.active_mtu),
                     .lid = state.lid});
  }

  std::vector<ibv_gid_entry> gids(room);
  const ssize_t count = api_.query_gid_table(opened, gids.data(), gids.size(), 0);
  if (count < 0) fail("ibv_query_gid_table", static_cast<int>(-count));
  for (const ibv_gid_entry& each : std::span{gids}.first(static_cast<std::size_t>(count))) {
    gid_entry entry = table.at(each.port_num - 1);
    entry.index = each.gid_index;
    entry.gid = std::bit_cast<ip_address>(each.gid.raw);
    entry.type = static_cast<gid_entry::kind>(each.gid_type);
    table.push_back(std::move(entry));
  }
  return table;
}

ibv_device_attr device::limits_of(ibv_context* opened) const {
  ibv_device_attr attributes{};
  if (const int error = api_.query_device(opened, &attributes)) fail("ibv_query_device", error);
  return attributes;
}

device::news device::take_events() {
  news found;
  for (ibv_async_event event{}; api_.get_async_event(context(), &event) == 0; api_.ack_async_event(&event)) {
    switch (event.event_type) {
      case IBV_EVENT_PORT_ACTIVE:
      case IBV_EVENT_PORT_ERR:
      case IBV_EVENT_GID_CHANGE:
      case IBV_EVENT_LID_CHANGE: found.port_changed |= event.element.port_num == gid_.port; break;
      case IBV_EVENT_CQ_ERR:
      case IBV_EVENT_QP_FATAL:
      case IBV_EVENT_QP_REQ_ERR:
      case IBV_EVENT_QP_ACCESS_ERR: found.queues_failed = true; break;
      case IBV_EVENT_DEVICE_FATAL: found.gone = true; break;
      default: break;
    }
  }
  found.gone |= errno == EIO;  // Its descriptor now wakes us for ever.
  return found;
}

bool device::refresh() {
  const gid_entry now = find_again(table_of(context()), gid_);
  return std::exchange(gid_, now) != now;
}

}  // namespace uet::verbs
