#pragma once

#include <array>
#include <cstddef>
#include <string_view>
#include <utility>
#include <vector>

/// One of the Ultra Ethernet Consortium's validation runs for NSCC, on a fat tree of 100 Gb/s links.
struct scenario {
  enum class traffic : unsigned char { one_flow, incast, fixed_permutation, random_permutation };

  int number;
  std::string_view title;
  unsigned switch_ports;
  traffic matrix;
  unsigned source_ports;
  bool slow_core_link;
  double published_us;  ///< The slowest flow in the consortium's own simulator.
};

inline constexpr std::size_t flow_bytes = 2'000'000;

inline constexpr std::array scenarios{
    scenario{1, "one flow", 4, scenario::traffic::one_flow, 64, false, 176.2},
    scenario{2, "15 to 1", 4, scenario::traffic::incast, 64, false, 2478.5},
    scenario{3, "127 to 1", 8, scenario::traffic::incast, 64, false, 21029},
    scenario{7, "16 pairs", 4, scenario::traffic::fixed_permutation, 128, false, 194.0},
    scenario{8, "16 pairs, one slow link", 4, scenario::traffic::fixed_permutation, 128, true, 238.2},
    scenario{9, "1024 pairs", 16, scenario::traffic::random_permutation, 128, false, 200.5},
};
