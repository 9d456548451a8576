#include "ses/receive_operation.hpp"

#include "base/message_access.hpp"
#include "ses/mailbox.hpp"
#include "ses/transfer.hpp"

namespace uet::ses {
namespace {

std::error_code report(const message_info& info, const detail::mutable_ranges& buffers, message_info& result) {
  result = info;
  return info.length > buffers.size() ? failure(errc::truncated) : std::error_code{};
}

void fill(const detail::mutable_ranges& buffers, std::span<const std::byte> bytes) {
  copy_in(buffers, 0, bytes.first(std::min(bytes.size(), buffers.size())));
}

}  // namespace

std::error_code hand_over(const message& whole, const detail::mutable_ranges& buffers, message_info& result) {
  fill(buffers, whole.bytes());
  return report(whole.info(), buffers, result);
}

receive_operation::receive_operation(mailbox& box, correspondent* from, const recv_options& options,
                                     detail::completion<message>& caller)
    : peer_operation(box.env(), from, caller, options.timeout),
      box_(box),
      wanted_(mailbox::selector_for(options, from)),
      rank_(box.next_rank()) {}

receive_operation::receive_operation(mailbox& box, correspondent* from, const recv_options& options,
                                     detail::mutable_ranges buffers, detail::completion<message_info>& caller)
    : peer_operation(box.env(), from, caller, options.timeout),
      box_(box),
      wanted_(mailbox::selector_for(options, from)),
      rank_(box.next_rank()),
      buffers_(std::move(buffers)) {}

void receive_operation::deliver(message whole) {
  finish(buffers_ ? hand_over(whole, *buffers_, result<message_info>())
                  : hand_over(std::move(whole), result<message>()));
}

void receive_operation::deliver(const message_info& info, std::span<const std::byte> bytes) {
  if (!buffers_) return deliver(message_access::copy(info, bytes));
  fill(*buffers_, bytes);
  deliver_in_place(info);
}

void receive_operation::deliver_in_place(const message_info& info) {
  finish(report(info, *buffers_, result<message_info>()));
}

void receive_operation::interrupt(std::error_code reason) {
  if (filled_by != nullptr) filled_by->move_out_of_buffers();
  finish(reason);
}

void receive_operation::finish(std::error_code error) {
  box_.withdraw(*this);
  conclude(error);
  delete this;
}

}  // namespace uet::ses
