#pragma once

#include <uet/uet.hpp>

namespace kv {

/// Argument: the length of the key. Payload: the key, then the value.
inline constexpr uet::handler_id put = 1;
/// Payload: the key. The reply is the descriptor of a region that holds the value, or empty if there is none.
inline constexpr uet::handler_id locate = 2;

}  // namespace kv
