#pragma once

#include <uet/metrics.hpp>

#include "base/time.hpp"
#include "task/journal.hpp"

namespace uet::runtime {

/// Feeds an endpoint's log sink. Trouble that comes by the packet is not logged by the packet: the counters are
/// reviewed once a second while there is traffic, so a flood of bad packets is one line.
class reporter {
 public:
  reporter(log_sink sink, const address& local, const endpoint_stats& so_far)
      : sink_(std::move(sink)), local_(local), reviewed_(metrics_of(so_far)) {}

  void on_activity(time_point now) { next_review_ = std::min(next_review_, now + 1s); }
  time_point next_review() const { return next_review_; }
  void review(const endpoint_stats& stats, task::journal& log);
  void deliver(const task::journal::line& line) const { sink_({line.level, local_, line.text}); }

 private:
  log_sink sink_;
  address local_;
  std::vector<metric> reviewed_;
  time_point next_review_ = never;
};

}  // namespace uet::runtime
