#pragma once

#include <algorithm>
#include <cassert>
#include <cstdint>
#include <memory>

#include "base/containers.hpp"

namespace uet {

/// A queue whose items keep the index they were given: 0 for the first ever pushed, and counting up for good.
template <class T>
class ring {
 public:
  std::int64_t first() const { return first_; }
  std::int64_t end() const { return end_; }
  std::int64_t size() const { return end_ - first_; }
  bool empty() const { return first_ == end_; }
  bool holds(std::int64_t index) const { return index >= first_ && index < end_; }
  /// Whether a popped item can still be read. If the ring has grown since, it reads as `T{}`.
  bool remembers(std::int64_t index) const { return index >= 0 && index < end_ && end_ - index <= capacity_; }

  T& operator[](std::int64_t index) { return slots_[slot(index, capacity_)]; }
  T& front() { return (*this)[first_]; }

  T& push_back(T item) {
    if (size() == capacity_) grow();
    return (*this)[end_++] = std::move(item);
  }
  /// Makes it in place. Copying a fresh item would wait for its small stores to reach the cache.
  T& emplace_back() {
    if (size() == capacity_) grow();
    T* const place = &(*this)[end_++];
    std::destroy_at(place);
    return *std::construct_at(place);
  }
  void pop_front() {
    assert(!empty());
    ++first_;
  }
  void clear() { first_ = end_; }

 private:
  static std::size_t slot(std::int64_t index, std::int64_t capacity) {
    return static_cast<std::size_t>(index & (capacity - 1));
  }

  void grow() {
    const std::int64_t capacity = std::max<std::int64_t>(2, capacity_ * 2);
    cached_vector<T> slots(static_cast<std::size_t>(capacity));
    for (std::int64_t i = first_; i != end_; ++i) slots[slot(i, capacity)] = std::move((*this)[i]);
    slots_ = std::move(slots);
    capacity_ = capacity;
  }

  cached_vector<T> slots_;
  std::int64_t capacity_ = 0;
  std::int64_t first_ = 0;
  std::int64_t end_ = 0;
};

}  // namespace uet
