#pragma once

#include <asio/io_context.hpp>
#include <asio/version.hpp>

namespace uet::detail {

/// Asio is compiled into both the library and the program, which share its objects, so the two must agree on their
/// layout. The endpoint's constructor has this type in its symbol: a disagreement is a link error instead of a crash.
template <int Version, unsigned Settings>
struct library_must_be_built_with_this_asio {};

inline constexpr unsigned asio_settings = 0U
#ifdef ASIO_HAS_THREADS
                                          | 1U
#endif
#ifdef ASIO_HAS_EPOLL
                                          | 2U
#endif
#ifdef ASIO_HAS_IO_URING
                                          | 4U
#endif
#ifdef ASIO_HAS_STD_ALIGNED_ALLOC
                                          | 8U
#endif
#ifdef ASIO_ENABLE_HANDLER_TRACKING
                                          | 16U
#endif
    ;

using asio_build = library_must_be_built_with_this_asio<ASIO_VERSION, asio_settings>;

}  // namespace uet::detail
