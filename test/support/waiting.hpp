// Waiting in real time.
#pragma once

#include <doctest/doctest.h>

#include <asio/io_context.hpp>
#include <chrono>
#include <functional>

namespace uet::test {

/// Only ever reached when a test has failed, however busy the machine.
inline constexpr std::chrono::seconds patience{60};

inline void run_until(asio::io_context& io, const std::function<bool()>& done) {
  using std::chrono::steady_clock;
  for (const auto deadline = steady_clock::now() + patience; !done();) {
    if (steady_clock::now() > deadline) FAIL("what the test waits for did not happen");
    io.restart();
    io.run_one_for(std::chrono::milliseconds{1});
  }
}

}  // namespace uet::test
