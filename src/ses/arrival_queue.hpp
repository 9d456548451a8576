#pragma once

#include <array>
#include <memory>

#include "base/list.hpp"
#include "ses/correspondent.hpp"
#include "ses/selector.hpp"

namespace uet::ses {

/// A message, whole or not, that a receive could ask for.
class arrival : public cached, public list_node<arrival> {
 public:
  arrival(correspondent& from, std::uint64_t tag) : from_(&from), tag_(tag) {}

  correspondent& from() const { return *from_; }
  std::uint64_t tag() const { return tag_; }

 protected:
  ~arrival() = default;

 private:
  friend class arrival_queue;
  static constexpr std::size_t max_indexes = 4;

  struct index_entry : list_node<index_entry> {
    arrival* owner = nullptr;
  };
  struct index_entries : cached {
    std::array<index_entry, max_indexes> in;
  };

  pin from_;
  std::uint64_t tag_;
  std::unique_ptr<index_entries> entries_;
};

/// Finds the oldest arrival that a selector matches, in amortised constant time.
///
/// Usually that is the first. Otherwise the search indexes whatever it walks past, so it never walks past it again.
class arrival_queue {
 public:
  bool empty() const { return order_.empty(); }
  arrival* front() const { return order_.front(); }

  void push(arrival& item);
  /// Does nothing to an arrival that is in no queue.
  void erase(arrival& item);
  arrival* find(const selector& wanted) {
    arrival* const first = order_.front();
    return first == nullptr || wanted.matches(first->tag(), &first->from()) ? first : search(wanted);
  }

 private:
  struct index {
    ses::shape shape;
    hash_map<selector, list<arrival::index_entry>, salted_hasher> buckets;
    arrival* frontier = nullptr;  ///< The first arrival not yet indexed.
    std::uint64_t last_used = 0;
  };

  arrival* search(const selector& wanted);
  std::size_t index_for(const shape& wanted);
  void unindex(arrival& item, std::size_t slot);

  list<arrival> order_;
  cached_vector<index> indexes_;
  std::uint64_t searches_ = 0;
};

}  // namespace uet::ses
