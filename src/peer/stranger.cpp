#include "peer/stranger.hpp"

namespace uet::probe {

stranger::stranger(record& peer, stranger_pool& pool, task::timer_queue& timers)
    : held(timers, pool.held_bytes), peer_(peer), pool_(pool) {
  pool_.members.push_back(*this);
  charge(stranger_pool::charge_per_peer);
}

stranger::~stranger() {
  pool_.members.erase(*this);
  pool_.charged -= charged_;
}

bool stranger::allow_challenge(std::size_t size, bool wanted, time_point now, duration longest_gap) {
  if (size <= credit_) return true;
  if (now < next_challenge_ || (!wanted && (held.empty() || unwanted_challenges_left_ == 0))) return false;
  if (!wanted) --unwanted_challenges_left_;
  credit_ = size;
  next_challenge_ = now + gap_;
  gap_ = std::min(4 * gap_, longest_gap);
  return true;
}

void stranger::charge(std::size_t bytes) {
  charged_ += bytes;
  pool_.charged += bytes;
}

void stranger::refund_contexts() {
  pool_.charged -= std::exchange(charged_, stranger_pool::charge_per_peer) - stranger_pool::charge_per_peer;
}

}  // namespace uet::probe
