#include "verbs/gid_choice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "base/failure.hpp"
#include "verbs/calls.hpp"

namespace uet::verbs {
namespace {

/// Higher is better; 0 is of no use unless asked for by index.
int merit(const gid_entry& entry, const ip_address& local) {
  if (entry.gid.is_wildcard() || entry.type == gid_entry::kind::roce_v1) return 0;
  if (entry.type == gid_entry::kind::infiniband) return 1;
  if (entry.gid == local) return 4;
  if (entry.gid.is_link_local()) return 0;
  return entry.gid.is_v4() ? 3 : 2;
}

bool named_by(const gid_entry& entry, std::string_view name) {
  return name.empty() || name == entry.device || name == fmt::format("{}:{}", entry.device, entry.port);
}

std::string port_down(const gid_entry& entry) {
  return fmt::format("{} port {} is down; check its cable and `ip link`", entry.device, entry.port);
}

}  // namespace

std::string text_of(const ip_address& gid) {
  const std::string text = address{.ip = gid}.to_string();
  return gid.is_v4() ? text.substr(0, text.rfind(':')) : text.substr(1, text.rfind(']') - 1);
}

std::string gid_entry::describe() const {
  constexpr std::array kinds{"InfiniBand", "RoCEv1", "RoCEv2"};
  return fmt::format("{} port {}, GID {} ({} {}), MTU {}", device, port, index,
                     kinds.at(static_cast<std::size_t>(type)), text_of(gid), mtu);
}

gid_entry choose_gid(std::span<const gid_entry> table, const ip_address& local, const endpoint_options& options) {
  std::vector<gid_entry> left{table.begin(), table.end()};
  const auto keep = [&left](auto wanted, const std::string& otherwise) {
    std::erase_if(left, std::not_fn(wanted));
    if (left.empty()) fail(otherwise);
  };
  keep([&](const gid_entry& each) { return named_by(each, options.verbs_device); },
       fmt::format("there is no device {}; `ibv_devinfo` lists them", quoted(options.verbs_device)));
  keep([](const gid_entry& each) { return each.port_active; }, port_down(left.front()));
  if (options.verbs_gid_index) {
    keep([&](const gid_entry& each) { return each.index == options.verbs_gid_index && !each.gid.is_wildcard(); },
         fmt::format("GID index {} is empty; `ibv_devinfo -v` lists the GIDs", *options.verbs_gid_index));
  } else {
    keep([&](const gid_entry& each) { return merit(each, local) != 0; },
         fmt::format("{} has no routable RoCEv2 GID; give its network interface an IP address, or set verbs_gid_index",
                     left.front().device));
  }
  return *std::ranges::max_element(left, {}, [&](const gid_entry& each) { return merit(each, local); });
}

gid_entry find_again(std::span<const gid_entry> table, const gid_entry& earlier) {
  for (const gid_entry& each : table) {
    if (each.device != earlier.device || each.port != earlier.port) continue;
    if (!each.port_active) fail(port_down(each));
    if (each.gid == earlier.gid && each.type == earlier.type) return each;
  }
  fail(fmt::format("{} port {} no longer has GID {}", earlier.device, earlier.port, text_of(earlier.gid)));
}

}  // namespace uet::verbs
