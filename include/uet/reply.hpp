#pragma once

#include <uet/arguments.hpp>
#include <uet/message.hpp>
#include <uet/options.hpp>

namespace uet {

/// All that a handler can answer. One with only a payload can return that alone.
struct reply {
  uet::arguments arguments{};
  message payload{};
  /// Puts the payload in a region of the caller's before the call completes.
  std::optional<placement> into{};
};

}  // namespace uet
