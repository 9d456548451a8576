#pragma once

#include <future>
#include <random>

#include "base/containers.hpp"
#include "base/network.hpp"
#include "verbs/queue_pair.hpp"

namespace uet::verbs {

/// Relates peers, which the core knows by their UDP addresses, to queue pairs.
///
/// Making an address handle on RoCE resolves a neighbour, which can block for a second. It is the one thing that the
/// link does on other threads, each of which lives for one call.
class address_book {
 public:
  address_book(const device& owner, std::uint8_t dscp) : device_(owner), dscp_(dscp) {}

  /// The number by which we shall know this peer's packets.
  std::uint32_t token_for(const path& to);
  /// Null for a token that we did not give out.
  const path* path_of(std::uint32_t token) const;

  /// Sets about making a handle, unless there is one for this address or one is being made.
  void meet(const path& to, const fabric_address& theirs);
  void forget(const address& peer);
  /// Null until its handle is ready.
  const destination* find(const address& peer);
  /// Why it has no handle, if making one failed.
  std::string trouble(const address& peer) const;
  /// They name our GID by an index that has changed.
  void drop_handles();

 private:
  using future_handle = std::future<std::shared_ptr<ibv_ah>>;

  struct entry {
    uet::path path;
    std::uint32_t own_token = 0;
    fabric_address theirs;
    destination where;
    bool resolving = false;
    std::string trouble;
  };
  struct resolution {
    address peer;
    fabric_address theirs;
    future_handle handle;
  };
  static constexpr std::size_t max_resolutions = 16;

  entry& entry_for(const path& to);
  void collect();

  const device& device_;
  std::uint8_t dscp_;
  hash_map<address, entry> entries_;
  hash_map<std::uint32_t, path> tokens_;
  std::vector<resolution> resolutions_;
  std::random_device random_;
};

}  // namespace uet::verbs
