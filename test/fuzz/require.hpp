#pragma once

#include <fmt/core.h>

#include <cstdlib>

namespace uet::test {

/// libFuzzer saves the input that ends the process.
inline void require(bool holds, std::string_view promise) {
  if (holds) return;
  fmt::print(stderr, "broken: {}\n", promise);
  std::abort();
}

}  // namespace uet::test
