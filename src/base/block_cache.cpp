#include <array>
#include <bit>
#include <new>
#include <uet/detail/block_cache.hpp>
#include <utility>

namespace uet::detail {
namespace {

#ifndef __has_feature          // Clang's way to tell of a sanitizer.
#define __has_feature(name) 0  // NOLINT(bugprone-reserved-identifier)
#endif

#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
constexpr std::size_t cache_limit = 0;  // Reuse would hide a use after free.
#else
constexpr std::size_t cache_limit = std::size_t{64} << 20;
#endif
constexpr std::size_t largest_cached = cache_limit / 2;

// Sizes step by 32 bytes up to 512, and from there eight times to each doubling.
constexpr unsigned linear_bits = 9;
constexpr unsigned step_bits = 5;
constexpr unsigned division_bits = 3;
constexpr std::size_t linear_classes = std::size_t{1} << (linear_bits - step_bits);

struct size_class {
  std::size_t index;
  std::size_t size;
};

constexpr size_class class_of(std::size_t size) {
  const std::size_t last = size - static_cast<std::size_t>(size != 0);
  if (last >> linear_bits == 0) return {last >> step_bits, (last | ((1U << step_bits) - 1)) + 1};
  const auto top = static_cast<unsigned>(std::bit_width(last)) - 1;
  const unsigned shift = top - division_bits;
  const std::size_t division = (last >> shift) & ((1U << division_bits) - 1);
  return {linear_classes + (std::size_t{top - linear_bits} << division_bits) + division, ((last >> shift) + 1)
                                                                                             << shift};
}

struct spare {
  spare* next;
};

// Trivial, so that it is cheap to reach and still there while other thread-locals are destroyed.
struct cache {
  std::array<spare*, class_of(largest_cached).index + 1> spares;
  std::size_t room;
  bool thread_ending;

  void release_all() noexcept {
    for (spare*& head : spares) {
      while (head != nullptr) ::operator delete(std::exchange(head, head->next));
    }
    room = thread_ending ? 0 : cache_limit;
  }
};

constinit thread_local cache local{};

struct cache_releaser {
  ~cache_releaser() {
    local.thread_ending = true;
    local.release_all();
  }
};

// Starting afresh when full also rids the cache of sizes that are no longer in use.
[[gnu::noinline]] bool make_room() noexcept {
  if (local.thread_ending) return false;
  thread_local const cache_releaser at_thread_end;
  local.release_all();
  return true;
}

}  // namespace

void release_spare_blocks() noexcept { make_room(); }

std::size_t block_size(std::size_t size) noexcept { return size > largest_cached ? size : class_of(size).size; }

std::byte* allocate_block(std::size_t size) {
  if (size > largest_cached) return static_cast<std::byte*>(::operator new(size));
  const size_class kind = class_of(size);
  spare*& head = local.spares[kind.index];
  if (head == nullptr) return static_cast<std::byte*>(::operator new(kind.size));
  local.room += kind.size;
  return reinterpret_cast<std::byte*>(std::exchange(head, head->next));
}

void free_block(std::byte* block, std::size_t size) noexcept {
  const size_class kind = class_of(size);
  if (size > largest_cached || cache_limit == 0 || (kind.size > local.room && !make_room())) {
    ::operator delete(block);
    return;
  }
  local.room -= kind.size;
  spare*& head = local.spares[kind.index];
  head = new (block) spare{head};
}

}  // namespace uet::detail
