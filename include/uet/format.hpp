#pragma once

// Lets fmt print uet's types. No other header includes fmt, so a program that includes this one links fmt::fmt itself.
#include <fmt/format.h>

#include <concepts>
#include <uet/log.hpp>
#include <uet/metrics.hpp>
#include <uet/options.hpp>

namespace uet::detail {

inline std::string text_of(const address& where) { return where.to_string(); }
inline std::string text_of(const peer& whom) { return whom ? whom.to_string() : "nobody"; }

template <class Enum>
  requires std::is_enum_v<Enum>
std::string text_of(Enum value) {
  return std::string{to_string(value)};
}

inline std::string text_of(const peer_state& state) {
  if (state.incarnation == 0) return text_of(state.status);
  return fmt::format("{} (incarnation {:016x})", to_string(state.status), state.incarnation);
}

inline std::string text_of(const peer_notice& notice) {
  return fmt::format("{} {}", text_of(notice.peer), to_string(notice.change));
}

inline std::string text_of(const log_entry& entry) {
  return fmt::format("uet {} {}: {}", entry.local.to_string(), to_string(entry.level), entry.text);
}

inline std::string text_of(const link_info& link) { return to_string(link); }

/// `name=value` for each number that is not zero.
template <class Stats>
  requires std::same_as<Stats, endpoint_stats> || std::same_as<Stats, peer_stats>
std::string text_of(const Stats& stats) {
  std::string text;
  for (const metric& each : metrics_of(stats)) {
    if (each.value == 0) continue;
    text += fmt::format("{}{}={}{}", text.empty() ? "" : " ", each.name, each.value,
                        each.type == metric::kind::nanoseconds ? "ns" : "");
  }
  return text.empty() ? "all zero" : text;
}

/// Takes the width, fill and alignment that a string does.
template <class T>
struct text_formatter : fmt::formatter<fmt::string_view> {
  template <class Context>
  auto format(const T& value, Context& context) const {
    return fmt::formatter<fmt::string_view>::format(text_of(value), context);
  }
};

}  // namespace uet::detail

// clang-format off
template <> struct fmt::formatter<uet::address> : uet::detail::text_formatter<uet::address> {};
template <> struct fmt::formatter<uet::backend> : uet::detail::text_formatter<uet::backend> {};
template <> struct fmt::formatter<uet::endpoint_stats> : uet::detail::text_formatter<uet::endpoint_stats> {};
template <> struct fmt::formatter<uet::link_info> : uet::detail::text_formatter<uet::link_info> {};
template <> struct fmt::formatter<uet::log_entry> : uet::detail::text_formatter<uet::log_entry> {};
template <> struct fmt::formatter<uet::log_level> : uet::detail::text_formatter<uet::log_level> {};
template <> struct fmt::formatter<uet::peer> : uet::detail::text_formatter<uet::peer> {};
template <> struct fmt::formatter<uet::peer_change> : uet::detail::text_formatter<uet::peer_change> {};
template <> struct fmt::formatter<uet::peer_notice> : uet::detail::text_formatter<uet::peer_notice> {};
template <> struct fmt::formatter<uet::peer_state> : uet::detail::text_formatter<uet::peer_state> {};
template <> struct fmt::formatter<uet::peer_stats> : uet::detail::text_formatter<uet::peer_stats> {};
template <> struct fmt::formatter<uet::peer_status> : uet::detail::text_formatter<uet::peer_status> {};
// clang-format on
