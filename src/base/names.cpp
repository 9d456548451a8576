#include <uet/options.hpp>
#include <uet/peer.hpp>

namespace uet {

std::string_view to_string(peer_status status) noexcept {
  switch (status) {
    case peer_status::connecting: return "connecting";
    case peer_status::connected: return "connected";
    case peer_status::unreachable: return "unreachable";
    case peer_status::closed: return "closed";
    case peer_status::unknown: break;
  }
  return "unknown";
}

std::string_view to_string(backend kind) noexcept {
  switch (kind) {
    case backend::uring: return "uring";
    case backend::socket: return "socket";
    case backend::verbs: return "verbs";
    case backend::automatic: break;
  }
  return "auto";
}

}  // namespace uet
