#pragma once

#include <functional>
#include <uet/detail/completion.hpp>
#include <uet/options.hpp>
#include <uet/stats.hpp>
#include <utility>

#include "task/journal.hpp"
#include "task/timer.hpp"

namespace uet::task {

/// Handlers whose results are decided, oldest first.
class ready_list {
 public:
  bool empty() const { return first_ == nullptr; }

  void push(detail::pending& handler, std::error_code result) {
    handler.error = result;
    handler.operation = nullptr;
    (first_ != nullptr ? last_->next_ready : first_) = &handler;
    last_ = &handler;
  }
  detail::pending* pop() {
    if (first_ == nullptr) return nullptr;
    if (const detail::pending* const next = first_->next_ready) {  // With many in flight, it has left the cache.
      __builtin_prefetch(next);
      __builtin_prefetch(reinterpret_cast<const std::byte*>(next) + 64);
    }
    return std::exchange(first_, first_->next_ready);
  }

 private:
  detail::pending* first_ = nullptr;
  detail::pending* last_ = nullptr;
};

using random_source = std::function<std::uint64_t()>;

/// What every layer of one endpoint's core shares.
struct environment {
  environment(const endpoint_options& chosen, random_source source, std::error_code aborted_code)
      : options(chosen), random(std::move(source)), aborted(aborted_code) {}

  time_point now() const { return timers.now(); }
  peer handle_for(const address& where) const { return {where, incarnation}; }

  const endpoint_options options;
  const random_source random;
  /// The host's code for a cancelled operation.
  const std::error_code aborted;
  /// Tells this life of the endpoint from any other at the same address. Never 0.
  const std::uint64_t incarnation = random() | 1;

  /// About how much the software at both ends adds to a round trip, judging by our own turns.
  duration host_delay{};

  timer_queue timers;
  ready_list ready;
  endpoint_stats stats;
  journal log;
};

}  // namespace uet::task
