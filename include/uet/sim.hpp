// A network in memory, for testing programs that use uet. Link with uet::sim.
#pragma once

#include <asio/awaitable.hpp>
#include <asio/io_context.hpp>
#include <functional>
#include <map>
#include <random>
#include <set>
#include <uet/endpoint.hpp>
#include <vector>

namespace uet::sim {

using duration = std::chrono::nanoseconds;
using time_point = std::chrono::steady_clock::time_point;

/// Faults that befall every packet, and the ideal wire between hosts that are not attached to switches.
struct conditions {
  double loss = 0;
  double duplication = 0;
  double reordering = 0;  ///< The share of packets that are held up, each by as much as `detour`.
  duration delay = std::chrono::microseconds{5};
  duration detour = std::chrono::microseconds{40};
  std::size_t mtu = 9000;  ///< As routes report it.
  double bytes_per_second = 12.5e9;
  /// PSNs and identifiers start just short of wrapping.
  bool start_near_wrap = false;
};

/// A full-duplex link, and the queue in front of each of its ends that is a switch. It may be changed at any time.
struct cable {
  double bytes_per_second = 12.5e9;
  duration delay = std::chrono::microseconds{1};
  std::size_t queue_bytes = 180'000;
  /// The chance of an ECN mark rises from 0 to 1 between these shares of the queue. Above 1, nothing is marked.
  double mark_from = 0.2;
  double mark_to = 0.8;
  bool trims = false;              ///< A full queue cuts a packet down to its header, in place of dropping it.
  std::size_t priority_below = 0;  ///< Shorter packets overtake the queue, as a class for ACKs and NACKs would.
  bool failed = false;             ///< It drops everything, and routing does not know.

  // What has happened on it, in both directions.
  std::uint64_t carried_bytes = 0;
  std::uint64_t marks = 0;
  std::uint64_t overflows = 0;  ///< Packets trimmed or dropped by a full queue.
  std::size_t queued_bytes = 0;
};

enum class switch_id : std::uint32_t {};

struct datagram {
  address from;
  address to;
  std::vector<std::byte> bytes;
  bool congestion_mark = false;
  bool trimmed = false;
  /// Bulk traffic is spread over further ports of the same endpoints. 0 means the port in the address.
  std::uint16_t from_side_port = 0;
  std::uint16_t to_side_port = 0;
};

/// What a filter does to a packet, on top of the random faults.
struct fate {
  unsigned copies = 1;
  duration extra_delay{};  ///< Of the last copy.
};

/// Joins real endpoints on a clock that jumps to the next event. The seed decides everything, so a run can be replayed.
class network {
 public:
  explicit network(std::uint64_t seed = 1, const conditions& initial = {});
  network(const network&) = delete;
  network& operator=(const network&) = delete;
  ~network();

  /// Where to spawn coroutines. Only the `run` functions below may run it.
  asio::io_context& io() { return *io_; }
  time_point now() const { return now_; }

  /// Switches spread flows over their shortest paths by a hash of addresses and ports.
  switch_id add_switch();
  cable& join(switch_id one, switch_id other, const cable& kind = {});
  cable& attach(const ip_address& host, switch_id to, const cable& kind = {});

  /// `where` is a numeric address. Port 0 picks a free one.
  endpoint open(std::string_view where, endpoint_options options = {});
  /// Ends an endpoint as `kill -9` would: nothing more leaves it.
  void crash(endpoint victim);
  /// The endpoint takes no notice of packets or deadlines for a while, as if its process were stopped.
  void pause(const address& where, duration time);
  /// Hands a packet to its destination, past the filter, the switches and the random faults.
  void inject(datagram packet, duration delay = {});

  void after(duration time, std::function<void()> action);
  /// Asio's timers keep real time. This and the operations' timeouts keep the network's.
  asio::awaitable<void> sleep(duration time);

  /// Runs until `work` ends, and throws what it throws. Throws errc::timed_out if `limit` of virtual time passes first.
  void run(asio::awaitable<void> work, duration limit = std::chrono::seconds{60});
  /// False if `limit` passes first.
  bool run_until(const std::function<bool()>& done, duration limit = std::chrono::seconds{60});
  void run_for(duration time);
  /// Whether nothing at all is scheduled to happen.
  bool quiet() const;

  conditions faults;
  /// Sees, and may change, each packet as it is sent.
  std::function<fate(datagram&)> filter;
  /// What `connect` finds for a host name.
  std::map<std::string, std::vector<ip_address>> names;

 private:
  class station;
  class switching;

  station& station_at(const address& where) const;
  void carry(datagram packet, time_point& wire_free);
  void deliver(datagram packet);
  bool chance(double probability);
  time_point next_event() const;
  void advance_to(time_point time);

  std::mt19937_64 random_;
  time_point now_{std::chrono::hours{1}};
  std::multimap<time_point, std::function<void()>> events_;
  std::map<address, station*> stations_;  ///< By each of their ports.
  std::set<std::pair<time_point, address>> wake_ups_;
  std::unique_ptr<switching> switching_;
  std::unique_ptr<asio::io_context> io_ = std::make_unique<asio::io_context>(1);
};

struct fat_tree {
  /// Builds three tiers of switches with `ports` ports each, an even number, for `ports`^3 / 4 hosts in 10.0.0.0/8.
  fat_tree(network& net, unsigned ports, const cable& kind = {});

  std::vector<ip_address> hosts;
  std::vector<cable*> host_cables;
  std::vector<cable*> core_cables;  ///< Those between the top two tiers.
};

}  // namespace uet::sim
