#include "allocation/counting.hpp"

#include "support/skip.hpp"

#if defined(__GLIBC__) && !UET_SANITIZED

namespace {
std::uint64_t count = 0;
}

// NOLINTBEGIN(bugprone-reserved-identifier,readability-*)
extern "C" {
void* __libc_malloc(std::size_t size);
void* __libc_calloc(std::size_t items, std::size_t size);
void* __libc_realloc(void* block, std::size_t size);
void* __libc_memalign(std::size_t alignment, std::size_t size);

void* malloc(std::size_t size) noexcept { return ++count, __libc_malloc(size); }
void* calloc(std::size_t items, std::size_t size) noexcept { return ++count, __libc_calloc(items, size); }
void* realloc(void* block, std::size_t size) noexcept { return ++count, __libc_realloc(block, size); }
void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return ++count, __libc_memalign(alignment, size);
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-*)

std::uint64_t uet::test::allocations() { return count; }

#else

std::uint64_t uet::test::allocations() { skip("counting allocations needs glibc's malloc, with no sanitizer"); }

#endif
