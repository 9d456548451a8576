#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <uet/sim.hpp>

namespace uet::sim {

fat_tree::fat_tree(network& net, unsigned ports, const cable& kind) {
  if (ports < 2 || ports > 64 || ports % 2 != 0) {
    throw std::invalid_argument{"a fat tree's switches need an even number of ports, from 2 to 64"};
  }
  const std::size_t half = ports / 2;
  const auto tier = [&net](std::size_t count) {
    std::vector<switch_id> added(count);
    std::ranges::generate(added, [&net] { return net.add_switch(); });
    return added;
  };
  const std::vector<switch_id> core = tier(half * half);
  for (unsigned pod = 0; pod < ports; ++pod) {
    const std::vector<switch_id> aggregation = tier(half);
    for (std::size_t i = 0; i < core.size(); ++i)
      core_cables.push_back(&net.join(aggregation[i / half], core[i], kind));
    for (std::size_t rack = 0; rack < half; ++rack) {
      const switch_id edge = net.add_switch();
      for (const switch_id above : aggregation) net.join(edge, above, kind);
      for (std::size_t slot = 1; slot <= half; ++slot) {
        hosts.push_back(address::parse(fmt::format("10.{}.{}.{}", pod, rack, slot)).ip);
        host_cables.push_back(&net.attach(hosts.back(), edge, kind));
      }
    }
  }
}

}  // namespace uet::sim
