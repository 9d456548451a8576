#pragma once

#include <asio/any_io_executor.hpp>

#include "link/socket_link.hpp"
#include "runtime/host.hpp"

namespace uet::runtime {

/// A host on real sockets and the real clock, which waits through the executor's own reactor.
/// Throws std::system_error if `local` cannot be understood or bound.
std::unique_ptr<host> make_system_host(const asio::any_io_executor& executor, std::string_view local,
                                       const endpoint_options& options, const link::tuning& sizes = {});

}  // namespace uet::runtime
