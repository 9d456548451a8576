#pragma once

#include "base/ring.hpp"
#include "channel/end.hpp"

namespace uet::channels {

/// Cuts a channel's stream back into messages, and holds them for the user.
///
/// When it has no room it leaves packets with the PDC, unprocessed. They are not resent, and CACK stands still, so the
/// sender's window fills.
class receiving_end final : public end {
 public:
  explicit receiving_end(pds::context& on);
  ~receiving_end() override { discard_held(); }

  using end::watch_peer;

  pds::verdict on_packet(const wire::ses_request& header, std::span<const std::byte> data);

  void recv(time_limit timeout, detail::completion<message>& caller) override;
  void recv_many(std::span<message> into, time_limit timeout, detail::completion<std::size_t>& caller) override;
  void close(time_limit timeout, detail::completion<std::uint64_t>& caller) override;
  void drop() override;

 private:
  class waiting_recv;

  void on_context_ended(std::error_code reason) override;
  void on_ended() override;

  bool has_room() const;
  bool parse(std::span<const std::byte> data);
  bool begin_message(std::size_t length);
  void start_recv(std::span<message> into, std::size_t* count, time_limit timeout, detail::pending& caller);
  std::size_t take(std::span<message> into);
  void serve_waiting();
  void resume();
  void charge(std::size_t cost);
  void refund(std::size_t cost);
  void discard_held();

  pds::context* context_;
  uet::peer source_;
  std::uint64_t expected_ = 0;

  std::array<std::byte, length_size> length_{};
  std::size_t length_filled_ = 0;
  message partial_;
  std::size_t partial_filled_ = 0;

  ring<message> held_;
  std::size_t charged_ = 0;
  bool stalled_ = false;
  list<waiting_recv> waiting_;
  task::member_timer<receiving_end, &receiving_end::resume> retry_;
};

}  // namespace uet::channels
