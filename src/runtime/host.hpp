#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "base/time.hpp"
#include "link/address_text.hpp"
#include "link/link.hpp"

namespace uet::runtime {

class driver;

/// The world around one endpoint: its link, its clock, and a way to wait for either. Real or simulated.
class host {
 public:
  using resolve_handler = std::function<void(std::error_code, std::vector<address>)>;

  host() = default;
  host(const host&) = delete;
  host& operator=(const host&) = delete;
  virtual ~host() = default;

  virtual link::link& link() = 0;
  virtual time_point now() = 0;
  virtual std::uint64_t random() = 0;
  /// Calls `sleeper.wake()` from its executor, when a packet comes or by the deadline. It may do so for no reason.
  virtual void sleep(driver& sleeper, time_point deadline) = 0;
  /// No sleep is coming for a while.
  virtual void stay_awake() {}
  /// Lets any other thread that is waiting for this core run.
  virtual void yield() {}
  /// Looks a name up without blocking, and calls `done` from the executor.
  virtual void resolve(const link::host_and_port& name, resolve_handler done) = 0;
};

}  // namespace uet::runtime
