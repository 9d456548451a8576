#pragma once

#include <vector>

#include "verbs/calls.hpp"
#include "verbs/gid_choice.hpp"

namespace uet::verbs {

/// An open device, its protection domain, and the port and GID that we use.
class device {
 public:
  /// Throws errc::backend_unavailable.
  device(const calls& api, const ip_address& local, const endpoint_options& options);

  const calls& api() const { return api_; }
  ibv_context* context() const { return context_.get(); }
  ibv_pd* domain() const { return domain_.get(); }
  const gid_entry& gid() const { return gid_; }
  ibv_device_attr limits() const;

  struct news {
    bool port_changed = false;
    bool queues_failed = false;
  };
  /// Reads and acknowledges asynchronous events, without blocking.
  news take_events();
  /// Looks our GID up again by value, since it may be at another index after a link has flapped. Returns why it cannot
  /// be used now, or nothing.
  std::string refresh();

 private:
  std::vector<gid_entry> table_of(ibv_context* opened) const;

  calls api_;
  owned<ibv_context> context_{nullptr, nullptr};
  owned<ibv_pd> domain_{nullptr, nullptr};
  gid_entry gid_;
};

/// So that waiting on it is the scheduler's business, and a child process does not inherit it.
void make_nonblocking_and_private(int descriptor);

}  // namespace uet::verbs
