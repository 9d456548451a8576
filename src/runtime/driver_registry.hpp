#pragma once

#include <asio/execution_context.hpp>
#include <atomic>
#include <map>
#include <mutex>

#include "runtime/driver.hpp"

namespace uet::runtime {

/// Tells each driver when its execution context is destroyed, so that an endpoint may outlive the context.
class driver_registry final : public asio::execution_context::service {
 public:
  using key_type = driver_registry;
  explicit driver_registry(asio::execution_context& context) : service(context) {}

  static inline asio::execution_context::id id;

  void add(const std::shared_ptr<driver>& opened) {
    const std::scoped_lock lock{mutex_};
    drivers_.emplace(opened.get(), opened);
    size_ = drivers_.size();
  }
  void remove(const driver& gone) {
    const std::scoped_lock lock{mutex_};
    drivers_.erase(&gone);
    size_ = drivers_.size();
  }
  std::size_t size() const { return size_.load(std::memory_order_relaxed); }

 private:
  // No thread runs the context any more. Destroying one driver's handlers may destroy other endpoints.
  void shutdown() override {
    while (!drivers_.empty()) {
      if (const std::shared_ptr<driver> each = drivers_.extract(drivers_.begin()).mapped().lock()) each->shut_down();
    }
  }

  std::mutex mutex_;
  std::atomic<std::size_t> size_ = 0;
  std::map<const driver*, std::weak_ptr<driver>> drivers_;
};

}  // namespace uet::runtime
