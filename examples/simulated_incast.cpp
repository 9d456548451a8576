// Fifteen clients write to one server across a simulated fabric, in which a core link fails. A seed replays a run.
#include <deque>
#include <iostream>
#include <uet/sim.hpp>

#include "common.hpp"

using namespace std::chrono_literals;

namespace {

// These two coroutines know nothing of the simulator.
asio::awaitable<void> upload(uet::endpoint& ep, std::string server_name) {
  const uet::peer server = co_await ep.connect(server_name);
  for (int part = 0; part < 4; ++part) co_await ep.send(server, uet::message{500'000});
}

asio::awaitable<void> collect(uet::endpoint& ep, std::size_t messages) {
  for (; messages != 0; --messages) co_await ep.recv({.timeout = 1s});
}

}  // namespace

int main(int argc, char** argv) try {
  const std::uint64_t seed = argc > 1 ? std::stoull(argv[1]) : 1;
  uet::sim::network net(seed, {.loss = 0.001});
  const uet::sim::fat_tree tree(net, 4);  // 16 hosts on 100 Gb/s links.
  net.after(500us, [&tree] { tree.core_cables.front()->failed = true; });

  std::deque<uet::endpoint> hosts;
  for (const uet::ip_address& ip : tree.hosts) {
    uet::endpoint& ep = hosts.emplace_back(net.open(uet::address{.ip = ip, .port = 4793}.to_string()));
    if (hosts.size() > 1) spawn(ep.get_executor(), upload(ep, hosts.front().local_address().to_string()));
  }
  const uet::sim::time_point start = net.now();
  net.run(collect(hosts.front(), 4 * (hosts.size() - 1)));

  std::uint64_t resends = 0;
  for (const uet::endpoint& ep : hosts) resends += ep.stats().retransmissions;
  std::cout << "seed " << seed << ": all messages arrived in " << (net.now() - start) / 1us
            << " us of virtual time, with " << resends << " resends\n";
} catch (const std::exception& error) {
  std::cerr << "simulated_incast: " << error.what() << "\nusage: simulated_incast [SEED]\n";
  return 1;
}
