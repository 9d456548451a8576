#pragma once

#include <doctest/doctest.h>

#include <cstdint>
#include <cstdlib>
#include <functional>
#include <string>

#include "support/skip.hpp"

namespace uet::test {

/// Runs `story` with `count` seeds, or fewer under a sanitizer. UET_SEED replays one, and UET_SEEDS says how
/// many to run.
inline void for_each_seed(std::uint64_t count, const std::function<void(std::uint64_t)>& story) {
  const char* const chosen = std::getenv("UET_SEED");
  const char* const wanted = std::getenv("UET_SEEDS");
  const std::uint64_t first = chosen != nullptr ? std::stoull(chosen) : 1;
  const std::uint64_t usual = scaled(count);
  const std::uint64_t end = first + (wanted != nullptr ? std::stoull(wanted) : chosen != nullptr ? 1 : usual);
  for (std::uint64_t seed = first; seed != end; ++seed) {
    INFO("UET_SEED=", seed);
    story(seed);
  }
}

}  // namespace uet::test
