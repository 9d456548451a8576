#pragma once

#include <deque>

#include "channel/receiving_end.hpp"

namespace uet::channels {

/// Takes the packets of channels that peers open, and brings new channels and `accept_channel` together.
class acceptor {
 public:
  explicit acceptor(task::environment& env) : env_(env) {}

  /// Whether the PDC is a channel's, and so carries nothing else.
  static bool owns(const pds::context& on) { return dynamic_cast<const anchor*>(on.upper.get()) != nullptr; }
  pds::verdict on_packet(pds::context& on, const wire::ses_request& header, std::span<const std::byte> data);
  /// Puts an end in `slot` and completes `caller`.
  void accept(channel_id id, time_limit timeout, std::shared_ptr<end>& slot, detail::pending& caller);
  /// Ends every inbound channel, and takes no more. What they hold can still be accepted and read.
  void close(std::error_code reason);
  void discard_unaccepted();

  bool half_full() const { return unaccepted_ >= max_unaccepted / 2; }

 private:
  class waiting_accept;

  struct meeting_point {
    std::deque<std::shared_ptr<receiving_end>> unaccepted;
    list<waiting_accept> waiting;
  };
  static constexpr std::size_t max_unaccepted = 4096;
  /// Each is a PDC, and the peer must be left some for its other traffic.
  static constexpr std::size_t max_per_peer = 200;

  void pair_up(channel_id id);

  task::environment& env_;
  std::map<channel_id, meeting_point> points_;
  std::size_t unaccepted_ = 0;
  std::vector<std::weak_ptr<receiving_end>> inbound_;
  std::error_code closed_;
};

}  // namespace uet::channels
