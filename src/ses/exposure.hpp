#pragma once

#include <uet/detail/byte_ranges.hpp>

#include "base/bounds.hpp"
#include "base/containers.hpp"
#include "task/environment.hpp"
#include "wire/codes.hpp"

namespace uet::ses {

/// Memory that peers who know its key may read.
class exposure {
 public:
  /// Null if it may not be read.
  virtual const detail::const_ranges* readable() const = 0;
  /// The peer has taken these bytes. An empty read at the very end means that it wants no more.
  virtual void was_read(std::uint64_t /*offset*/, std::size_t /*length*/) {}
  /// The peer turned down bytes that it had asked for.
  virtual void was_refused(wire::return_code /*code*/) {}

 protected:
  ~exposure() = default;
};

/// Keys are random, and looked up for every packet, so memory is out of reach the moment it is withdrawn.
class exposure_table {
 public:
  explicit exposure_table(const task::random_source& random) : random_(random) {}

  /// The key is never 0.
  std::uint64_t add(exposure& memory) {
    for (;;) {
      if (const std::uint64_t key = random_(); key != 0 && entries_.emplace(key, &memory).second) return key;
    }
  }
  void erase(std::uint64_t key) { entries_.erase(key); }
  exposure* find(std::uint64_t key) const {
    const auto entry = entries_.find(key);
    return entry != entries_.end() ? entry->second : nullptr;
  }

 private:
  const task::random_source& random_;
  hash_map<std::uint64_t, exposure*> entries_;
};

}  // namespace uet::ses
