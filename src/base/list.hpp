#pragma once

#include <cassert>
#include <utility>

namespace uet {

/// Lets an object sit in one `list` of the same tag. It must be taken out before it is destroyed.
template <class Tag>
class list_node {
 public:
  list_node() = default;
  list_node(const list_node&) = delete;
  list_node& operator=(const list_node&) = delete;

 protected:
  ~list_node() { assert(previous_ == nullptr); }

 private:
  template <class, class>
  friend class list;

  list_node* previous_ = nullptr;  // The first node's is the last node, so only an unlinked node has none.
  list_node* next_ = nullptr;
};

/// An intrusive queue that owns nothing. It is one pointer and can move, so it can be the value of a flat hash map.
template <class T, class Tag = T>
class list {
  using node = list_node<Tag>;

 public:
  list() = default;
  list(list&& other) noexcept : first_(std::exchange(other.first_, nullptr)) {}
  list& operator=(list&& other) noexcept {
    std::swap(first_, other.first_);
    return *this;
  }
  ~list() = default;

  /// Whether `item` is in any list of this tag.
  static bool linked(const T& item) { return static_cast<const node&>(item).previous_ != nullptr; }
  static T* next(const T& item) { return static_cast<T*>(static_cast<const node&>(item).next_); }

  bool empty() const { return first_ == nullptr; }
  T* front() const { return static_cast<T*>(first_); }
  T* back() const { return first_ != nullptr ? static_cast<T*>(first_->previous_) : nullptr; }

  /// A null `position` is the end.
  void insert_before(T* position, T& item) {
    assert(!linked(item));
    node& added = item;
    node* const follower = position;
    added.next_ = follower;
    if (first_ == nullptr) {
      first_ = added.previous_ = &added;
      return;
    }
    added.previous_ = std::exchange((follower != nullptr ? follower : first_)->previous_, &added);
    (follower == first_ ? first_ : added.previous_->next_) = &added;
  }
  void push_back(T& item) { insert_before(nullptr, item); }
  void push_back_once(T& item) {
    if (!linked(item)) push_back(item);
  }

  /// Does nothing to an item that is in no list.
  void erase(T& item) {
    node& gone = item;
    if (gone.previous_ == nullptr) return;
    (gone.next_ != nullptr ? gone.next_ : first_)->previous_ = gone.previous_;
    (&gone == first_ ? first_ : gone.previous_->next_) = gone.next_;
    gone.previous_ = gone.next_ = nullptr;
  }
  T* pop_front() {
    T* const item = front();
    if (item != nullptr) erase(*item);
    return item;
  }

  /// Reads ahead, so the loop's body may erase or destroy the current item, though no other.
  class iterator {
   public:
    explicit iterator(T* item) : item_(item), next_(item != nullptr ? next(*item) : nullptr) {}
    T& operator*() const { return *item_; }
    iterator& operator++() { return *this = iterator{next_}; }
    bool operator==(const iterator& other) const { return item_ == other.item_; }

   private:
    T* item_;
    T* next_;
  };
  iterator begin() const { return iterator{front()}; }
  iterator end() const { return iterator{nullptr}; }

 private:
  node* first_ = nullptr;
};

}  // namespace uet
