#pragma once

#include <cstdio>
#include <cstdlib>
#include <string>

#ifdef __has_feature
#define UET_HAS_FEATURE(name) __has_feature(name)
#else
#define UET_HAS_FEATURE(name) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || UET_HAS_FEATURE(address_sanitizer) || \
    UET_HAS_FEATURE(thread_sanitizer)
#define UET_SANITIZED 1
#else
#define UET_SANITIZED 0
#endif

namespace uet::test {

/// A count for a long loop: a tenth under a sanitizer, which finds no more in the rest and takes many times as long.
constexpr std::size_t scaled(std::size_t count) { return UET_SANITIZED ? count / 10 : count; }

/// Ends the whole program as skipped, so a case that may call it needs a ctest entry of its own.
[[noreturn]] inline void skip(const std::string& reason) {
  std::printf("skipped: %s\n", reason.c_str());
  static_cast<void>(std::fflush(stdout));
  std::_Exit(77);
}

}  // namespace uet::test
