#pragma once

#include "link/socket_link.hpp"

namespace uet::runtime {

/// Binds `local`, and adds verbs if `options` asks for it or leaves the choice to us. Throws std::system_error.
std::unique_ptr<link::link> open_link(const address& local, const endpoint_options& options, const link::tuning& sizes);

}  // namespace uet::runtime
