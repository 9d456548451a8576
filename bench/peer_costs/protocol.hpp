#pragma once

#include <cstdint>
#include <exception>
#include <uet/uet.hpp>

#include "../timing.hpp"

// What the two sides of the benchmark of peer handling say to each other.
namespace peer_costs {

/// Messages with tag 0 are echoed.
enum request : std::uint8_t { usage_request = 1, restart_request };

/// The server has two endpoints that differ only in company: this one is for the idle peers as well.
inline uet::address crowded_address(uet::address alone) {
  ++alone.port;
  return alone;
}

/// Both sides run on one machine, so it travels as it lies in memory.
struct usage {
  // Of the process.
  double resident_bytes;
  double heap_bytes;
  double cpu_seconds;
  // Of the crowded endpoint.
  std::size_t peers;
  std::size_t contexts;
  std::uint64_t peer_timeouts;
};

}  // namespace peer_costs
