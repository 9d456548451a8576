#pragma once

#include "protocol/bed.hpp"
#include "support/dice.hpp"
#include "support/seeds.hpp"

namespace uet::test {

struct troubles {
  bool interruptions = false;  ///< Cancellation and tiny deadlines.
  bool crashes = false;
};

/// Two endpoints on a faulty network, whose deeds and crashes a seed chooses. A derived class says what a deed is, and
/// judges the outcome.
class story : protected dice {
 public:
  virtual ~story() = default;

  /// Adds the counters that show which paths the story took.
  void add_counts(endpoint_stats& total) const;

 protected:
  struct side {
    node& host;
    std::size_t index;
    int life = 0;
    bool ready = false;
    std::size_t deeds_waiting = 0;
  };

  story(std::uint64_t seed, troubles allowed, endpoint_options (*draw_options)(dice&));

  virtual void begin_life(side& self) = 0;
  virtual void act(side& from) = 0;

  /// Runs until every deed has been done, and nothing is unfinished.
  void play(std::size_t deeds);
  void later(duration time, std::function<void()> action);
  /// Awaits an operation, and perhaps cancels it.
  template <class Result>
  void follow(const operation<Result>& pending, const typename operation<Result>::sequel& next) {
    ++unfinished_;
    pending.then([this, next](std::error_code error, Result& result) {
      --unfinished_;
      next(error, result);
    });
    if (interrupt()) bed_.net.after(moment(), [pending] { pending.cancel(); });
  }

  side& other(const side& one) { return sides_[1 - one.index]; }
  duration moment() { return within(one_of({15us, 100us, 2000us})); }
  bool interrupt() { return allowed_.interruptions && !played_ && one_in(5); }
  time_limit draw_timeout() { return interrupt() ? time_limit{moment()} : std::nullopt; }
  bool played() const { return played_; }

  const troubles allowed_;
  bed bed_;
  std::array<side, 2> sides_{{{bed_.a, 0}, {bed_.b, 1}}};

 private:
  sim::conditions draw_conditions();
  void start(side& self);
  void act_when_ready(side& from);
  void crash(side& victim);

  std::size_t unfinished_ = 0;
  bool played_ = false;
};

/// Tells a `Story` for each of `count` seeds, and sums their counters.
template <class Story>
endpoint_stats tell_stories(std::uint64_t count, troubles allowed) {
  endpoint_stats total;
  for_each_seed(count, [&](std::uint64_t seed) {
    Story each{seed, allowed};
    each.tell();
    each.add_counts(total);
  });
  return total;
}

}  // namespace uet::test
