#pragma once

#include <system_error>
#include <tuple>

namespace uet::detail {

class cancellable {
 public:
  /// With `only_if_unseen`, an operation that a peer may already have seen carries on.
  virtual void cancel(bool only_if_unseen) = 0;

 protected:
  ~cancellable() = default;
};

/// A completion handler with its type erased. Exactly one of `invoke` and `discard` ends its life.
class pending {
 public:
  virtual void invoke() = 0;
  virtual void discard() noexcept = 0;

  std::error_code error;
  cancellable* operation = nullptr;  ///< Null once the result is decided.
  pending* next_ready = nullptr;
  bool internal = false;  ///< The library's own, so not counted among the user's operations.

 protected:
  ~pending() = default;
};

template <class... Results>
class completion : public pending {
 public:
  std::tuple<Results...> results;

 protected:
  ~completion() = default;
};

}  // namespace uet::detail
