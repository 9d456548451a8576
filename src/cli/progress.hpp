#pragma once

#include <fmt/format.h>
#include <unistd.h>

#include "running.hpp"

namespace uet::cli {

/// Keeps a benchmark's current rate on one line of the terminal, if there is one, and wipes it at the end.
class progress_line {
 public:
  static constexpr auto period = 200ms;

  progress_line(clock::time_point began, std::size_t operation_size)
      : began_(began), shown_at_(began), operation_size_(static_cast<double>(operation_size)) {}
  progress_line(const progress_line&) = delete;
  progress_line& operator=(const progress_line&) = delete;
  ~progress_line() {
    if (on_terminal_) static_cast<void>(std::fputs(wipe, stderr));
  }

  void show(std::uint64_t finished) {
    if (!on_terminal_) return;
    const clock::time_point now = clock::now();
    const double rate = static_cast<double>(finished - std::exchange(shown_count_, finished)) * 1e6 /
                        microseconds(now - std::exchange(shown_at_, now));
    fmt::print(stderr, "{}{:.1f} s: {:.0f} ops/s, {:.3f} GB/s", wipe, microseconds(now - began_) / 1e6, rate,
               rate * operation_size_ / 1e9);
  }

 private:
  static constexpr const char* wipe = "\r\033[K";

  bool on_terminal_ = isatty(STDERR_FILENO) == 1;
  clock::time_point began_;
  clock::time_point shown_at_;
  double operation_size_;
  std::uint64_t shown_count_ = 0;
};

}  // namespace uet::cli
