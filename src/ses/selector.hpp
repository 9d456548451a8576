#pragma once

#include "base/containers.hpp"

namespace uet::ses {

class correspondent;

/// Which messages a receive takes. Ignored bits of `tag` are always 0, so equal selectors compare equal.
struct selector {
  std::uint64_t tag = 0;
  std::uint64_t ignore = 0;
  const correspondent* from = nullptr;  ///< Null for anyone.

  bool matches(std::uint64_t offered, const correspondent* sender) const {
    return (offered & ~ignore) == tag && (from == nullptr || from == sender);
  }
  std::size_t hash() const { return mix(tag, ignore + reinterpret_cast<std::uintptr_t>(from)); }
  friend bool operator==(const selector&, const selector&) = default;
};

/// What selectors have in common when one table lookup can serve them all. Programs use very few.
struct shape {
  std::uint64_t ignore = 0;
  bool by_source = false;

  static shape of(const selector& wanted) { return {wanted.ignore, wanted.from != nullptr}; }
  /// The only selector of this shape that matches a message.
  selector select(std::uint64_t tag, const correspondent* sender) const {
    return {tag & ~ignore, ignore, by_source ? sender : nullptr};
  }
  friend bool operator==(const shape&, const shape&) = default;
};

}  // namespace uet::ses
