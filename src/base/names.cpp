#include <fmt/format.h>

#include <uet/log.hpp>
#include <uet/options.hpp>
#include <uet/peer.hpp>
#include <uet/stats.hpp>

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

std::string_view to_string(peer_change change) noexcept {
  switch (change) {
    case peer_change::gone: return "gone";
    case peer_change::restarted: return "restarted";
    case peer_change::came: break;
  }
  return "came";
}

std::string_view to_string(log_level level) noexcept { return level == log_level::warning ? "warning" : "info"; }

std::string to_string(const link_info& link) {
  const auto on_off = [](bool on) { return on ? "on" : "off"; };
  return fmt::format("{}{}, GSO {}, GRO {}, receive buffer {} KiB; {}verbs: {}", link.backend,
                     link.note.empty() ? "" : " (" + link.note + ")", on_off(link.gso), on_off(link.gro),
                     link.receive_buffer >> 10, link.has_verbs ? "" : "no ", link.verbs);
}

}  // namespace uet
