#pragma once

#include <uet/message.hpp>

#include "ses/peer_operation.hpp"
#include "ses/selector.hpp"

namespace uet::ses {

class mailbox;
class transfer;

/// Gives a whole message to a receive's caller, in either of its forms, and returns the receive's result.
inline std::error_code hand_over(message whole, message& result) {
  result = std::move(whole);
  return {};
}
std::error_code hand_over(const message& whole, const detail::mutable_ranges& buffers, message_info& result);

/// One `recv`. It destroys itself when it completes.
class receive_operation final : public peer_operation, public list_node<receive_operation> {
 public:
  /// Gives the caller a message of its own.
  receive_operation(mailbox& box, correspondent* from, const recv_options& options,
                    detail::completion<message>& caller);
  /// Fills the caller's buffers.
  receive_operation(mailbox& box, correspondent* from, const recv_options& options, detail::mutable_ranges buffers,
                    detail::completion<message_info>& caller);

  const selector& wanted() const { return wanted_; }
  std::uint64_t age_rank() const { return rank_; }
  /// Null when the caller wants an owned message.
  const detail::mutable_ranges* buffers() const { return buffers_ ? &*buffers_ : nullptr; }

  void deliver(message whole);
  void deliver(const message_info& info, std::span<const std::byte> bytes);
  /// As much as fits is already in the buffers.
  void deliver_in_place(const message_info& info);

  /// The unfinished message that is going straight into the buffers, if any.
  transfer* filled_by = nullptr;

 private:
  // A pause does not hold a receive back: it is posted at once.
  void proceed() override {}
  void interrupt(std::error_code reason) override;
  void finish(std::error_code error);

  mailbox& box_;
  selector wanted_;
  std::uint64_t rank_;
  std::optional<detail::mutable_ranges> buffers_;
};

}  // namespace uet::ses
