#pragma once

#include <functional>
#include <vector>

#include "verbs/calls.hpp"
#include "verbs/gid_choice.hpp"

namespace uet::verbs {

/// An open device, its protection domain, and the port and GID that we use.
class device {
 public:
  using chooser = std::function<gid_entry(std::span<const gid_entry>)>;

  /// `choose` is shown the GIDs of every device. Throws errc::backend_unavailable.
  device(const calls& api, const chooser& choose);

  const calls& api() const { return api_; }
  ibv_context* context() const { return context_.get(); }
  ibv_pd* domain() const { return domain_.get(); }
  const gid_entry& gid() const { return gid_; }
  ibv_device_attr limits() const { return limits_of(context()); }

  struct news {
    bool port_changed = false;
    bool queues_failed = false;
    bool gone = false;  ///< It was reset or removed, and must be closed.
  };
  /// Reads and acknowledges asynchronous events, without blocking.
  news take_events();
  /// Looks our GID up again, and returns whether anything about it has changed. Throws if it cannot be used now.
  bool refresh();

 private:
  ibv_device_attr limits_of(ibv_context* opened) const;
  std::vector<gid_entry> table_of(ibv_context* opened) const;

  calls api_;
  owned<ibv_context> context_{nullptr, nullptr};
  owned<ibv_pd> domain_{nullptr, nullptr};
  gid_entry gid_;
};

/// So that waiting on it is the scheduler's business, and a child process does not inherit it.
void make_nonblocking_and_private(int descriptor);

}  // namespace uet::verbs
