#pragma once

#include <cstddef>
#include <memory>

namespace uet::detail {

// Recycles freed memory on each thread, so that steady traffic never reaches malloc. A block may be freed on any
// thread.
[[nodiscard]] std::byte* allocate_block(std::size_t size);
void free_block(std::byte* block, std::size_t size) noexcept;
/// Hands this thread's spare blocks back to the allocator.
void release_spare_blocks() noexcept;
/// The memory that a block of `size` really takes.
std::size_t block_size(std::size_t size) noexcept;

template <class T>
struct cached_allocator {
  using value_type = T;

  cached_allocator() = default;
  template <class U>
  cached_allocator(const cached_allocator<U>& /*other*/) noexcept {}

  T* allocate(std::size_t count) {
    if (over_aligned()) return std::allocator<T>{}.allocate(count);
    return reinterpret_cast<T*>(allocate_block(count * element_size()));
  }
  void deallocate(T* block, std::size_t count) noexcept {
    if (over_aligned()) return std::allocator<T>{}.deallocate(block, count);
    free_block(reinterpret_cast<std::byte*>(block), count * element_size());
  }
  friend bool operator==(cached_allocator /*a*/, cached_allocator /*b*/) noexcept { return true; }

 private:
  static constexpr bool over_aligned() { return alignof(T) > __STDCPP_DEFAULT_NEW_ALIGNMENT__; }
  static constexpr std::size_t element_size() { return sizeof(T); }  // NOLINT(bugprone-sizeof-expression)
};

/// Gives a class, or a coroutine through its promise, its memory from the cache.
struct cached {
  static void* operator new(std::size_t size) { return allocate_block(size); }
  static void operator delete(void* block, std::size_t size) noexcept {
    free_block(static_cast<std::byte*>(block), size);
  }
};

}  // namespace uet::detail
