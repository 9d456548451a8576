#pragma once

#include "base/list.hpp"
#include "task/held_packets.hpp"

namespace uet::probe {

class record;

/// What all the strangers of one endpoint share.
struct stranger_pool {
  /// With the charges below, this leaves most peers and PDCs to others, however many strangers come.
  static constexpr std::size_t limit = std::size_t{64} << 20;
  static constexpr std::size_t charge_per_peer = 4096;
  static constexpr std::size_t charge_per_context = 4096;
  /// Besides its own size, for the response or the unfinished message that it may leave behind.
  static constexpr std::size_t charge_per_packet = 512;

  bool full() const { return charged >= limit; }

  std::size_t charged = 0;
  std::size_t held_bytes = 0;
  list<class stranger> members;  ///< Oldest first.
};

/// The account of a peer that came to us, and has not yet shown that it gets what we send to its address. The address
/// may be forged, so little is sent to it and little is kept for it.
class stranger final : public list_node<stranger> {
 public:
  /// As in QUIC.
  static constexpr std::size_t amplification = 3;

  stranger(record& peer, stranger_pool& pool, task::timer_queue& timers);
  ~stranger();

  record& peer() const { return peer_; }

  void earn(std::size_t received) { credit_ += amplification * received; }
  /// Whether a packet may be sent.
  bool spend(std::size_t size) {
    if (size > credit_) return false;
    credit_ -= size;
    return true;
  }
  /// Sees that there is credit for a packet that asks for proof, unless there have been too many. They go on, ever more
  /// seldom, for as long as they are `wanted` by the application.
  bool allow_challenge(std::size_t size, bool wanted, time_point now, duration longest_gap);

  void charge(std::size_t bytes);
  /// Its PDCs have ended, and with them what its packets left behind.
  void refund_contexts();

  task::held_packets held;

 private:
  record& peer_;
  stranger_pool& pool_;
  std::size_t credit_ = 0;
  std::size_t charged_ = 0;
  unsigned unwanted_challenges_left_ = 2;
  duration gap_ = 1ms;
  time_point next_challenge_;
};

}  // namespace uet::probe
