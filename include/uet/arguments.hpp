#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>

namespace uet {

/// A few numbers that travel with a call or its reply, beside the payload.
class arguments {
 public:
  static constexpr std::size_t capacity = 8;

  arguments() = default;
  // Not an initializer list, which g++ 12 refuses inside co_await.
  template <std::integral... Values>
    requires(sizeof...(Values) >= 1 && sizeof...(Values) <= capacity)
  arguments(Values... values) : values_{static_cast<std::uint64_t>(values)...}, size_(sizeof...(Values)) {}

  /// Throws std::out_of_range when full.
  void push_back(std::uint64_t value) {
    values_.at(size_) = value;
    ++size_;
  }

  std::size_t size() const noexcept { return size_; }
  bool empty() const noexcept { return size_ == 0; }
  /// Throws std::out_of_range past the end, since the count is the peer's choice.
  std::uint64_t operator[](std::size_t index) const { return values_.at(index < size_ ? index : capacity); }
  auto begin() const noexcept { return values_.begin(); }
  auto end() const noexcept { return values_.begin() + size_; }

  friend bool operator==(const arguments&, const arguments&) = default;

 private:
  std::array<std::uint64_t, capacity> values_{};
  std::size_t size_ = 0;
};

}  // namespace uet
