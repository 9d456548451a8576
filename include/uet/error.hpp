#pragma once

#include <system_error>

namespace uet {

/// The causes of failure. They are conditions: compare with `ec == uet::errc::timed_out`. The code itself says more,
/// such as which peer, and whether the data may have arrived.
enum class errc {
  invalid_address = 1,
  name_not_found,
  invalid_option,
  backend_unavailable,
  invalid_peer,
  message_too_large,
  truncated,
  timed_out,
  cancelled,  ///< Also matches asio::error::operation_aborted.
  closed,
  queue_full,
  too_many_peers,
  peer_unreachable,
  peer_restarted,
  peer_closed,
  path_mtu,
  version_mismatch,
  job_mismatch,
  protection_mismatch,
  rejected,
  no_such_handler,
  handler_failed,
  overloaded,
  bad_key,  ///< The region does not exist, or has been revoked.
  bad_range,
  access_denied,
  misaligned,
  unsupported_atomic,
  bad_descriptor,
  end_of_channel,
  channel_broken,
  wrong_direction,
};

const std::error_category& error_category() noexcept;

inline std::error_condition make_error_condition(errc cause) noexcept {
  return {static_cast<int>(cause), error_category()};
}

/// Whether the peer may hold the data of an operation that ended with `result`. False means that it certainly does
/// not, so sending it again cannot repeat it.
bool may_have_arrived(const std::error_code& result) noexcept;

}  // namespace uet

template <>
struct std::is_error_condition_enum<uet::errc> : std::true_type {};
