#pragma once

#include <cstddef>
#include <cstdint>

#include "base/time.hpp"

namespace uet::cc {

/// The receiving side's part: shares the socket's buffer among the peers that are sending now.
class receive_share {
 public:
  /// One peer's presence in the count.
  struct sender {
    std::uint64_t period = 0;
  };

  explicit receive_share(std::size_t socket_buffer);

  /// The penalty for a peer that has `outstanding` bytes on their way to us.
  std::uint8_t penalty(sender& from, std::size_t outstanding, time_point now);
  /// A packet had to be resent, perhaps because the buffer was full.
  void on_loss(time_point now) { bold_from_ = now + 1s; }

 private:
  std::size_t safe_capacity_;
  std::size_t bold_capacity_;
  time_point bold_from_;
  std::uint64_t period_ = 1;
  time_point period_end_;
  std::size_t senders_ = 0;
  std::size_t senders_before_ = 0;
};

}  // namespace uet::cc
