#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <uet/address.hpp>

namespace uet {

enum class log_level : std::uint8_t {
  info,     ///< The back end that was chosen; a peer came or left.
  warning,  ///< A peer was lost, packets were dropped, or something fell back to a slower way.
};

std::string_view to_string(log_level level) noexcept;

struct log_entry {
  log_level level = log_level::info;
  address local;          ///< Of the endpoint that speaks.
  std::string_view text;  ///< One line, good until the sink returns.
};

/// Runs on the endpoint's executor as a completion handler would, so it may use the endpoint. It gets about 100 entries
/// a second at most, and none once the endpoint is destroyed.
using log_sink = std::function<void(const log_entry&)>;

}  // namespace uet
