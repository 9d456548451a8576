#pragma once

#include "channel/byte_stream.hpp"
#include "channel/end.hpp"

namespace uet::channels {

/// The window of a channel: messages that have been taken from the user and not yet acknowledged.
class sending_end final : public end, private pds::outbound {
 public:
  /// Puts the end in `slot` and completes `caller`, once the peer has acknowledged the opening.
  static void open(ses::correspondent& to, channel_id id, const channel_options& options, std::shared_ptr<end>& slot,
                   detail::pending& caller);
  sending_end(ses::correspondent& to, channel_id id, const channel_options& options);

  void send(detail::payload&& data, time_limit timeout, detail::completion<std::uint64_t>& caller) override;
  std::uint64_t try_send(const detail::payload& data) override;
  void acked(std::optional<std::uint64_t> count, time_limit timeout,
             detail::completion<std::uint64_t>& caller) override;
  void close(time_limit timeout, detail::completion<std::uint64_t>& caller) override;

 private:
  class opening;
  class waiting_send;
  class ack_wait;

  /// However many messages the window allows. One of any size may always enter an empty window.
  static constexpr std::size_t max_window_bytes = std::size_t{64} << 20;

  void on_peer_ready() override;
  void on_context_ended(std::error_code reason) override;
  void on_ended() override;

  pds::piece next_piece(pds::context& on) override;
  void write(const pds::piece& part, pds::framer& frame) override;
  void answered(const pds::piece& part, const wire::packet* ack) override;
  void too_large(const pds::piece& part) override;
  void settled(std::error_code error) override;

  bool has_room() const;
  std::uint64_t admit(const detail::payload& data);
  void wake();
  bool end_due() const { return closing_ && !end_sent_ && waiting_.empty() && acknowledged_ == stream_.end(); }
  std::uint64_t offset_of(const pds::piece& part) const {
    return acknowledged_ + static_cast<std::uint32_t>(part.position - acknowledged_);
  }
  void on_progress();
  void account_for_work();
  void on_window_timeout();
  std::uint64_t acked_count() const { return static_cast<std::uint64_t>(message_ends_.first()); }

  channel_id id_;
  channel_options options_;
  pds::context* context_ = nullptr;

  byte_stream stream_;
  ring<std::uint64_t> message_ends_;  ///< Stream offsets, by message number less one.
  std::uint64_t next_ = 0;            ///< The first offset not yet put in a packet.
  std::uint64_t acknowledged_ = 0;
  bool open_sent_ = false;
  bool closing_ = false;
  bool end_sent_ = false;
  bool rewinding_ = false;  ///< A packet was too large. The rest go void, and are sent again in smaller ones.
  bool counted_as_work_ = false;

  opening* opening_ = nullptr;
  list<waiting_send> waiting_;
  std::size_t waiting_count_ = 0;
  std::multimap<std::uint64_t, ack_wait*, std::less<>,
                detail::cached_allocator<std::pair<const std::uint64_t, ack_wait*>>>
      ack_waits_;
  task::member_timer<sending_end, &sending_end::on_window_timeout> window_timer_;
};

}  // namespace uet::channels
