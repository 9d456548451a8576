#include "pmix/local_address.hpp"

#include <fmt/ranges.h>
#include <ifaddrs.h>
#include <net/if.h>

#include <algorithm>
#include <charconv>
#include <memory>
#include <vector>

#include "base/failure.hpp"
#include "link/socket_address.hpp"

namespace uet::pmix {
namespace {

struct interface_address {
  std::string name;
  ip_address ip;
  bool loopback;
};

/// Those that are up, IPv4 first. Link-local ones are left out, as their scope means nothing on another host.
std::vector<interface_address> interface_addresses() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) throw std::system_error{errno, std::system_category(), "cannot list the interfaces"};
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner{first, freeifaddrs};
  std::vector<interface_address> found;
  for (const int family : {AF_INET, AF_INET6}) {
    for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
      if (each->ifa_addr == nullptr || each->ifa_addr->sa_family != family || (each->ifa_flags & IFF_RUNNING) == 0)
        continue;
      link::socket_address name{};
      std::memcpy(&name, each->ifa_addr, family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6));
      if (name.get().scope == 0)
        found.push_back({each->ifa_name, name.get().ip, (each->ifa_flags & IFF_LOOPBACK) != 0});
    }
  }
  return found;
}

bool in_subnet(const ip_address& ip, std::string_view subnet) {
  const std::string_view length = subnet.substr(subnet.find('/') + 1);
  const ip_address base = address::parse(subnet.substr(0, subnet.find('/'))).ip;
  unsigned bits = 0;
  const auto [end, error] = std::from_chars(length.begin(), length.end(), bits);
  if (error != std::errc{} || end != length.end() || bits > (base.is_v4() ? 32U : 128U)) {
    throw std::system_error{failure(errc::invalid_option, quoted(subnet) + " is not a subnet such as 10.1.0.0/16")};
  }
  for (unsigned bit = 0; bit < bits + (base.is_v4() ? 96 : 0); ++bit) {
    if (((ip.bytes[bit / 8] ^ base.bytes[bit / 8]) & 0x80 >> bit % 8) != 0) return false;
  }
  return ip.is_v4() == base.is_v4();
}

}  // namespace

address local_address(std::string_view network, bool job_is_on_one_host) {
  std::vector<std::string> passed_over;
  for (const interface_address& each : interface_addresses()) {
    if (each.loopback && !job_is_on_one_host) continue;
    const bool by_subnet = network.find('/') != std::string_view::npos;
    const bool by_name = network.empty() ? each.loopback == job_is_on_one_host : each.name == network;
    if (by_subnet ? in_subnet(each.ip, network) : by_name) return {.ip = each.ip};
    if (std::ranges::count(passed_over, each.name) == 0) passed_over.push_back(each.name);
  }
  throw std::system_error{
      failure(errc::invalid_option,
              fmt::format("this host has no address on the network {}; the interfaces that could serve: [{}]",
                          quoted(network), fmt::join(passed_over, ", ")))};
}

}  // namespace uet::pmix
