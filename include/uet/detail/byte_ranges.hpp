#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <uet/detail/block_cache.hpp>
#include <utility>
#include <vector>

namespace uet::detail {

template <class T>
using element_of = std::remove_pointer_t<decltype(std::declval<T&>().data())>;

/// An element that describes memory, as an Asio buffer or a span does, in place of being data itself.
template <class T>
concept points_elsewhere = std::is_pointer_v<T> || requires(const T& t) {
  t.data();
  requires !requires { std::tuple_size<T>::value; };
};

/// One run of memory with `data()` and `size()`: a string, vector, array, span or Asio buffer.
template <class T>
concept contiguous_bytes = requires(T& t) {
  t.size();
  requires std::is_void_v<element_of<T>> ||
               (std::is_trivially_copyable_v<element_of<T>> && !points_elsewhere<std::remove_cv_t<element_of<T>>>);
};

template <class Byte, class T>
std::span<Byte> view_bytes(T& run) {
  using unit = std::conditional_t<std::is_void_v<element_of<T>>, std::byte, element_of<T>>;
  static_assert(std::is_const_v<Byte> || !std::is_const_v<element_of<T>>, "a receive needs writable buffers");
  return {reinterpret_cast<Byte*>(run.data()), run.size() * sizeof(unit)};
}

/// A copy of a buffer sequence's descriptors, addressed as one run of bytes.
template <class Byte>
class byte_ranges {
 public:
  byte_ranges() = default;
  explicit byte_ranges(std::span<Byte> only) noexcept : first_(only.data()), size_(only.size()) {}

  void append(std::span<Byte> range) {
    if (range.empty()) return;
    if (size_ == 0) {
      first_ = range.data();
    } else {
      if (!many_) {
        many_ = std::make_unique<range_list>();
        many_->parts.push_back({first_, size_});
      }
      many_->parts.push_back({range.data(), size_ + range.size()});
    }
    size_ += range.size();
  }

  std::size_t size() const noexcept { return size_; }

  /// Calls `visit` with each non-empty span that makes up [offset, offset + length).
  template <class Visit>
  void for_each(std::size_t offset, std::size_t length, Visit&& visit) const {
    if (length == 0) return;
    if (!many_) {
      visit(std::span<Byte>{first_ + offset, length});
      return;
    }
    const auto& parts = many_->parts;
    for (auto at = std::ranges::upper_bound(parts, offset, {}, &part::end); length != 0; ++at) {
      const std::size_t start = at == parts.begin() ? 0 : (at - 1)->end;
      const std::size_t count = std::min(length, at->end - offset);
      visit(std::span<Byte>{at->data + (offset - start), count});
      offset += count;
      length -= count;
    }
  }

 private:
  struct part {
    Byte* data;
    std::size_t end;  // Offset just past this part, for binary search.
  };
  struct range_list : cached {
    std::vector<part, cached_allocator<part>> parts;
  };

  Byte* first_ = nullptr;
  std::size_t size_ = 0;
  std::unique_ptr<range_list> many_;
};

using const_ranges = byte_ranges<const std::byte>;
using mutable_ranges = byte_ranges<std::byte>;

/// One run of memory, or a sequence of them.
template <class T>
concept buffer_sequence = contiguous_bytes<std::remove_reference_t<T>> || requires(T& t) {
  requires contiguous_bytes<std::remove_reference_t<decltype(*std::begin(t))>>;
};

/// A container is told from a view by this: its contents are const when it is.
template <class T>
concept owning_run = requires { requires !std::is_same_v<element_of<T>, element_of<const T>>; };

/// Its bytes die with it: a string, vector or array, or a container of those.
template <class T>
concept owns_bytes = (contiguous_bytes<T> && owning_run<T>) || requires(T& t) {
  requires owning_run<std::remove_cvref_t<decltype(*std::begin(t))>>;
  requires !std::is_same_v<decltype(*std::begin(t)), decltype(*std::begin(std::as_const(t)))>;
};

template <class Byte, class Buffers>
byte_ranges<Byte> ranges_of(Buffers& buffers) {
  if constexpr (contiguous_bytes<Buffers>) {
    return byte_ranges<Byte>{view_bytes<Byte>(buffers)};
  } else {
    byte_ranges<Byte> ranges;
    for (auto&& buffer : buffers) ranges.append(view_bytes<Byte>(buffer));
    return ranges;
  }
}

}  // namespace uet::detail
