#pragma once

#include <deque>
#include <future>
#include <random>

#include "base/containers.hpp"
#include "base/network.hpp"
#include "verbs/queue_pair.hpp"

namespace uet::verbs {

/// Relates peers, which the core knows by their UDP addresses, to queue pairs. Peers on one port share a handle.
///
/// Making an address handle on RoCE resolves a neighbour, which can block for a second. It is the one thing that the
/// link does on other threads, each of which lives for one call.
class address_book {
 public:
  explicit address_book(std::uint8_t dscp) : dscp_(dscp) {}

  /// Drops every handle, since each names our GID by an index that may have changed. Null during an outage.
  void start_over(std::shared_ptr<const device> owner);

  /// The number by which we shall know this peer's packets.
  std::uint32_t token_for(const path& to) { return entry_for(to).own_token; }
  /// Null for a token that we did not give out.
  const path* path_of(std::uint32_t token) const;

  /// Sets about making a handle, unless there is a trusted one or one is being made.
  void meet(const path& to, const fabric_address& theirs);
  /// The handle stays in use until the next `meet` has replaced it.
  void distrust(const address& peer);
  void forget(const address& peer);
  /// Whether a packet of this size could be meant for the peer's queue pair.
  bool takes(const address& peer, std::size_t size) const;
  /// Empty until its handle is ready.
  std::optional<destination> find(const address& peer);
  /// Why it has no handle, or no fresh one.
  std::string trouble(const address& peer) const;

 private:
  struct remote_port {
    address name;  ///< Its GID, with its LID for a port.
    std::shared_ptr<ibv_ah> handle;
    bool trusted = false;
    bool resolving = false;
    std::string trouble;
  };
  struct entry {
    std::uint32_t own_token = 0;
    fabric_address theirs;
    std::shared_ptr<remote_port> port;
  };
  struct resolution {
    std::weak_ptr<remote_port> port;
    std::future<std::shared_ptr<ibv_ah>> handle;
  };
  static constexpr std::size_t max_threads = 16;

  entry& entry_for(const path& to);
  void leave_port(entry& peer);
  void advance_resolutions();
  std::future<std::shared_ptr<ibv_ah>> resolve(const address& name) const;

  std::uint8_t dscp_;
  std::shared_ptr<const device> device_;
  hash_map<address, entry> entries_;
  hash_map<std::uint32_t, path> tokens_;
  hash_map<address, std::weak_ptr<remote_port>> ports_;
  std::deque<std::weak_ptr<remote_port>> waiting_;  ///< For a thread. A port is here once at most.
  std::vector<resolution> resolutions_;
  std::random_device random_;
};

}  // namespace uet::verbs
