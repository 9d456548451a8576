#pragma once

#include "ses/receive_operation.hpp"

namespace uet::ses {

/// Finds the oldest receive that matches a message, with one table lookup for each shape of selector in use.
class posted_receives {
 public:
  void add(receive_operation& receive);
  /// Does nothing to a receive that is not posted.
  void erase(receive_operation& receive);
  receive_operation* find(std::uint64_t tag, const correspondent& from) const;
  /// Every one, oldest first.
  std::vector<receive_operation*> all() const;

 private:
  struct shape_in_use {
    ses::shape shape;
    std::size_t receives = 0;
  };

  hash_map<selector, list<receive_operation>> buckets_;
  cached_vector<shape_in_use> shapes_;
};

}  // namespace uet::ses
