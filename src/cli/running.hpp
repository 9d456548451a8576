#pragma once

#include <chrono>
#include <uet/uet.hpp>

namespace uet::cli {

using clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

inline clock::duration from_seconds(double seconds) {
  return std::chrono::duration_cast<clock::duration>(std::chrono::duration<double>{seconds});
}

inline double microseconds(clock::duration time) { return std::chrono::duration<double, std::micro>{time}.count(); }

/// A completion handler that lets a coroutine's exception out of `io_context::run`.
inline void rethrow(const std::exception_ptr& error) {
  if (error) std::rethrow_exception(error);
}

}  // namespace uet::cli
