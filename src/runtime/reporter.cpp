#include "runtime/reporter.hpp"

#include <fmt/format.h>

namespace uet::runtime {

void reporter::review(const endpoint_stats& stats, task::journal& log) {
  next_review_ = never;
  if (const std::size_t left_out = log.renew(); left_out != 0) {
    log.note(log_level::warning, fmt::format("{} more entries were left out of this log", left_out));
  }
  const std::vector<metric> before = std::exchange(reviewed_, metrics_of(stats));
  for (std::size_t i = 0; i < before.size(); ++i) {
    const metric& now = reviewed_[i];
    if (now.type != metric::kind::trouble || now.value <= before[i].value) continue;
    log.note(log_level::warning, fmt::format("{} +{}: {}", now.name, now.value - before[i].value, now.help));
  }
}

}  // namespace uet::runtime
