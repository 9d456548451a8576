#pragma once

#include "link/socket_link.hpp"

namespace uet::link {

/// Binds `local` on the back end that `options` asks for. An explicit choice is honoured or refused; automatic mode
/// says in `info().note` why it passed one over. Throws std::system_error.
std::unique_ptr<socket_link> open_udp(const address& local, const endpoint_options& options, const tuning& sizes = {});

}  // namespace uet::link
