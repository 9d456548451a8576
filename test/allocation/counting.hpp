#pragma once

#include <cstdint>

namespace uet::test {

/// Calls to `malloc` and its kin so far, those that `operator new` makes included. Skips the program where they cannot
/// be counted.
std::uint64_t allocations();

}  // namespace uet::test
