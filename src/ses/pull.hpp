#pragma once

#include "ses/reader.hpp"
#include "ses/transfer.hpp"

namespace uet::ses {

class flow;

/// A rendezvous message at its receiver: first only a head, then read from the sender. It destroys itself.
class pull final : public transfer, public read_job, public list_node<unread_head>, public list_node<pull> {
 public:
  /// Heads cost little, but are outside the budget. A peer's further ones are refused, and offered again.
  static constexpr std::size_t max_heads_per_peer = 256;

  pull(flow& origin, mailbox& box, const message_info& info, bool relayed, const wire::rendezvous_extension& where);

  /// Starts reading if the budget allows, given the receive that matches it, if any.
  bool begin(receive_operation* receive);
  /// Starts reading if it now can, and otherwise waits for a receive.
  void review();
  void discard();
  /// Discards it, and has its sender told.
  void turn_down();

 private:
  ~pull() = default;

  std::optional<range> next_range(std::uint32_t most) override;
  void on_data(std::uint64_t local_offset, std::span<const std::byte> data) override;
  void on_refused(wire::return_code code) override;
  void on_failed(std::error_code reason) override;
  void on_buffers_lost() override;
  void on_out_of_memory() override;

  void stop_waiting();
  void detach();
  void finish();

  flow& origin_;
  std::uint64_t base_;
  std::size_t asked_ = 0;
  bool probed_ = false;
};

}  // namespace uet::ses
