#pragma once

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace uet::test {

/// What this process holds.
struct footprint {
  static footprint now() {
    std::size_t pages = 0;
    std::ifstream{"/proc/self/statm"} >> pages >> pages;
    return {pages * static_cast<std::size_t>(getpagesize()) >> 20,
            std::distance(std::filesystem::directory_iterator{"/proc/self/fd"}, {})};
  }

  void raise_to(const footprint& other) {
    resident_mib = std::max(resident_mib, other.resident_mib);
    descriptors = std::max(descriptors, other.descriptors);
  }

  std::size_t resident_mib = 0;
  std::ptrdiff_t descriptors = 0;
};

}  // namespace uet::test
