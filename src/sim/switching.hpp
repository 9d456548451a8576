#pragma once

#include <deque>
#include <list>
#include <uet/sim.hpp>

namespace uet::sim {

duration time_on_wire(std::size_t bytes, double bytes_per_second);

/// Store-and-forward switches with a queue at each output, and the hosts attached to them.
class network::switching {
 public:
  explicit switching(network& net) : net_(net) {}

  switch_id add_switch();
  cable& join(switch_id one, switch_id other, const cable& kind);
  cable& attach(const ip_address& ip, switch_id to, const cable& kind);

  bool joins(const ip_address& one, const ip_address& other) const {
    return one != other && hosts_.contains(one) && hosts_.contains(other);
  }
  void send(datagram packet);

 private:
  struct node;
  struct host;

  struct frame {
    datagram packet;
    const host* destination = nullptr;
    std::uint64_t flow = 0;
    std::size_t size = 0;  ///< On the wire.
  };

  /// One direction of a cable.
  struct output {
    cable* wire = nullptr;
    node* far_end = nullptr;  ///< Null for a host.
    bool from_host = false;   ///< A host's own queue has no limit, and marks nothing.
    bool busy = false;
    std::size_t queued_bytes = 0;
    std::list<frame> urgent;
    std::list<frame> ordinary;
    std::list<frame> travelling;
  };

  struct node {
    std::size_t index = 0;
    std::vector<output*> trunks;
    std::vector<unsigned> hops_from;  ///< To this switch from each other. Empty until needed.
  };

  struct host {
    node* edge = nullptr;
    output* up = nullptr;
    output* down = nullptr;
  };

  node& node_of(switch_id id);
  output* add_output(cable& wire, node* far_end);
  const std::vector<unsigned>& hops_to(node& target) const;
  output* next_hop(const node& at, const frame& each) const;
  void enqueue(output& out, frame each);
  void start_next(output& out);
  void land(output& out);

  network& net_;
  std::deque<node> nodes_;
  std::deque<cable> cables_;
  std::deque<output> outputs_;
  std::map<ip_address, host> hosts_;
  std::uint64_t salt_ = 0;
};

}  // namespace uet::sim
