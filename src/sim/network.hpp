#pragma once

#include <asio/io_context.hpp>
#include <functional>
#include <map>
#include <random>
#include <uet/endpoint.hpp>
#include <vector>

#include "base/time.hpp"

namespace uet::sim {

struct conditions {
  double loss = 0;
  double duplication = 0;
  double reordering = 0;  ///< The share of packets that are held up, each by as much as `detour`.
  duration delay = 5us;
  duration detour = 40us;
  std::size_t mtu = 9000;  ///< As routes report it.
  double bytes_per_second = 12.5e9;
  /// PSNs and identifiers start just short of wrapping.
  bool start_near_wrap = false;
};

struct datagram {
  address from;
  address to;
  std::vector<std::byte> bytes;
  bool congestion_mark = false;
};

/// What a filter does to a packet, on top of the random faults.
struct fate {
  unsigned copies = 1;
  duration extra_delay{};  ///< Of the last copy.
};

/// Joins real endpoints by a network in memory, on a clock that jumps to the next event. A seed decides everything.
class network {
 public:
  explicit network(std::uint64_t seed = 1, const conditions& initial = {});
  network(const network&) = delete;
  network& operator=(const network&) = delete;
  ~network();

  asio::io_context& io() { return *io_; }
  time_point now() const { return now_; }

  endpoint open(std::string_view where, endpoint_options options = {});
  /// Ends an endpoint as `kill -9` would: nothing more leaves it.
  void crash(endpoint victim);
  /// The endpoint takes no notice of packets or deadlines for a while, as if its process were stopped.
  void pause(const address& where, duration time);
  /// Puts a packet on the network, past the filter and the random faults.
  void inject(datagram packet, duration delay = {});
  void after(duration time, std::function<void()> action);

  /// False if `limit` of virtual time passes first.
  bool run_until(const std::function<bool()>& done, duration limit = 60s);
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

  void carry(datagram packet, time_point departure);
  bool chance(double probability);
  std::uint64_t random();
  time_point next_event() const;
  void advance_to(time_point time);

  std::mt19937_64 random_;
  time_point now_{1h};
  std::multimap<time_point, std::function<void()>> events_;
  std::map<address, station*> stations_;
  std::unique_ptr<asio::io_context> io_ = std::make_unique<asio::io_context>(1);
};

}  // namespace uet::sim
