#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>

#include "base/time.hpp"

namespace uet::test {

/// Choices that a seed repeats, whichever the standard library.
class dice {
 public:
  explicit dice(std::uint64_t seed) : random_(seed) {}

  std::size_t below(std::size_t limit) { return random_() % limit; }
  bool one_in(std::size_t chances) { return below(chances) == 0; }
  duration within(duration limit) { return duration{below(static_cast<std::size_t>(limit.count()))}; }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

 private:
  std::mt19937_64 random_;
};

}  // namespace uet::test
