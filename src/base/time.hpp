#pragma once

#include <chrono>
#include <uet/options.hpp>

namespace uet {

using duration = std::chrono::nanoseconds;
using time_point = std::chrono::steady_clock::time_point;
using namespace std::chrono_literals;

inline constexpr time_point never = time_point::max();

/// Saturates, since people write `duration::max()` for "no deadline".
constexpr time_point deadline_after(time_point now, time_limit limit) {
  return limit && *limit < never - now ? now + std::max(*limit, duration::zero()) : never;
}

}  // namespace uet
