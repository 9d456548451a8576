#pragma once

#include <algorithm>

#include "ses/correspondent.hpp"

namespace uet::ses {

/// The rules for how much of our memory each peer may occupy.
class budget {
 public:
  explicit budget(task::environment& env) : options_(env.options), stats_(env.stats) {}

  /// Whether `cost` more bytes of unexpected messages are allowed.
  bool fits(const correspondent& from, std::size_t cost) const {
    return within(from.unexpected_bytes + cost, stats_.unexpected_bytes + cost);
  }

  /// Whether to take anything from a peer, given how much of what it sent is still waiting to be passed on.
  ///
  /// Two peers that answer each other could both be over budget, each holding what the other refuses. So a message that
  /// is itself being passed on gets a limit above all that the two can have let in: taking it frees the other side.
  bool welcomes(const correspondent& from, std::size_t length, bool relayed) const {
    if (relayed) return from.relayed_bytes / 4 <= options_.peer_budget + std::max(from.largest_relayed, length);
    return within(from.relayed_bytes, stats_.relayed_bytes);
  }

  /// One message of any size may always wait.
  bool may_queue(const correspondent& to, std::size_t cost) const {
    return to.queued_bytes == 0 || to.queued_bytes + cost <= options_.send_queue_limit;
  }

  void charge_unexpected(correspondent& from, std::size_t cost) {
    from.unexpected_bytes += cost;
    stats_.unexpected_bytes += cost;
  }
  void refund_unexpected(correspondent& from, std::size_t cost) {
    from.unexpected_bytes -= cost;
    stats_.unexpected_bytes -= cost;
    from.review_heads_soon();
  }
  void charge_relayed(correspondent& from, std::size_t cost) {
    from.largest_relayed = std::max(from.relayed_bytes != 0 ? from.largest_relayed : 0, cost);
    from.relayed_bytes += cost;
    stats_.relayed_bytes += cost;
  }
  void refund_relayed(correspondent& from, std::size_t cost) {
    from.relayed_bytes -= cost;
    stats_.relayed_bytes -= cost;
    from.review_heads_soon();
  }
  void charge_queued(correspondent& to, std::size_t cost) {
    to.queued_bytes += cost;
    stats_.queued_bytes += cost;
  }
  void refund_queued(correspondent& to, std::size_t cost) {
    to.queued_bytes -= cost;
    stats_.queued_bytes -= cost;
  }

 private:
  /// Each peer may hold this much even when others have used up the total, so that they cannot shut it out.
  static constexpr std::size_t reserve = std::size_t{64} << 10;
  static constexpr std::size_t all_reserves = std::size_t{64} << 20;

  bool within(std::size_t of_peer, std::size_t of_all) const {
    return of_peer <= options_.peer_budget &&
           (of_all <= options_.total_budget || (of_peer <= reserve && of_all - options_.total_budget <= all_reserves));
  }

  const endpoint_options& options_;
  endpoint_stats& stats_;
};

}  // namespace uet::ses
