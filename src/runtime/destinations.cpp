#include "runtime/destinations.hpp"

#include "link/address_text.hpp"

namespace uet::runtime {
namespace {

bool needs_scope(const ip_address& ip) { return ip.is_link_local() && !ip.is_v4(); }

}  // namespace

std::string_view unfit_for_endpoint(const address& where) {
  if (where.ip.is_multicast() || where.ip == ip_address::v4({255, 255, 255, 255})) {
    return "an endpoint cannot have a multicast or broadcast address";
  }
  if (needs_scope(where.ip) && where.scope == 0) {
    return "a link-local address needs its interface, as in [fe80::1%eth0]:4793";
  }
  return {};
}

std::vector<address> destinations(const address& local, const std::vector<address>& candidates, std::string_view text) {
  const bool dual_stack = local.ip == ip_address{};
  std::vector<address> usable;
  std::string mistake;
  for (address each : candidates) {
    // People paste a server's listening address, which the kernel takes to mean this host.
    if (each.ip.is_wildcard()) {
      const bool v4 = each.ip.is_v4() || local.ip.is_v4();
      each.ip = v4 ? ip_address::v4({127, 0, 0, 1}) : ip_address::v6_loopback();
    }
    each.scope = needs_scope(each.ip) ? (each.scope != 0 ? each.scope : local.scope) : 0;
    if (each.port == 0) {
      mistake = "a peer's port cannot be 0";
    } else if (const std::string_view reason = unfit_for_endpoint(each); !reason.empty()) {
      mistake = reason;
    } else if (!dual_stack && each.ip.is_v4() != local.ip.is_v4()) {
      mistake = "its IP version is not that of " + local.to_string() + "; bind \":PORT\" to use both";
    } else {
      usable.push_back(each);
    }
  }
  if (usable.empty()) throw std::system_error{link::invalid_address(text, mistake)};
  return usable;
}

}  // namespace uet::runtime
