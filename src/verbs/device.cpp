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

device::device(const calls& api, const ip_address& local, const endpoint_options& options) : api_(api) {
  int count = 0;
  const std::unique_ptr<ibv_device*, void (*)(ibv_device**)> devices{api.get_device_list(&count), api.free_device_list};
  if (!devices || count == 0) fail("no RDMA device; load its driver and install ibverbs-providers, or use UDP");

  std::vector<owned<ibv_context>> opened;
  std::vector<gid_entry> table;
  int open_error = 0;
  for (ibv_device* const each : std::span{devices.get(), static_cast<std::size_t>(count)}) {
    if (ibv_context* const context = api.open_device(each)) {
      std::ranges::move(table_of(opened.emplace_back(context, api.close_device).get()), std::back_inserter(table));
    } else {
      open_error = errno;
    }
  }
  if (opened.empty()) fail("ibv_open_device", open_error, "check the permissions of /dev/infiniband");

  gid_ = choose_gid(table, local, options);
  context_ =
      std::move(*std::ranges::find_if(opened, [this](const auto& each) { return gid_.device == each->device->name; }));
  make_nonblocking_and_private(context_->async_fd);
  domain_ = own(api.alloc_pd(context()), api.dealloc_pd, "ibv_alloc_pd");
}

std::vector<gid_entry> device::table_of(ibv_context* opened) const {
  std::vector<ibv_gid_entry> raw(1024);
  raw.resize(static_cast<std::size_t>(std::max<ssize_t>(api_.query_gid_table(opened, raw.data(), raw.size(), 0), 0)));
  std::vector<gid_entry> table;
  for (const ibv_gid_entry& each : raw) {
    const auto port = static_cast<std::uint8_t>(each.port_num);
    ibv_port_attr state{};
    if (api_.query_port(opened, port, &state) != 0) continue;
    table.push_back({.device = opened->device->name,
                     .port = port,
                     .index = each.gid_index,
                     .gid = std::bit_cast<ip_address>(each.gid.raw),
                     .type = static_cast<gid_entry::kind>(each.gid_type),
                     .port_active = state.state == IBV_PORT_ACTIVE,
                     .mtu = static_cast<std::uint16_t>(128U << state.active_mtu),
                     .lid = state.lid});
  }
  return table;
}

ibv_device_attr device::limits() const {
  ibv_device_attr attributes{};
  if (const int error = api_.query_device(context(), &attributes)) fail("ibv_query_device", error);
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
      case IBV_EVENT_QP_ACCESS_ERR:
      case IBV_EVENT_DEVICE_FATAL: found.queues_failed = true; break;
      default: break;
    }
  }
  return found;
}

std::string device::refresh() {
  const std::vector<gid_entry> table = table_of(context());
  const auto same = std::ranges::find_if(table, [this](const gid_entry& each) {
    return each.port == gid_.port && each.gid == gid_.gid && each.type == gid_.type;
  });
  if (same == table.end()) return "the GID of " + gid_.device + " has gone";
  gid_ = *same;
  return gid_.port_active ? "" : "the port of " + gid_.device + " is down";
}

}  // namespace uet::verbs
