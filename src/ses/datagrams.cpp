#include "ses/datagrams.hpp"

#include <fmt/format.h>

#include "base/message_access.hpp"

namespace uet::ses {

class datagrams::operation final : public task::operation, public list_node<operation> {
 public:
  operation(datagrams& owner, correspondent& to, const envelope& label, cargo&& load, detail::pending& caller,
            time_limit timeout)
      : task::operation(owner.env_, caller, timeout), owner_(owner), to_(&to), label_(label), load_(std::move(load)) {}

  void write() const {
    wire::ses_request header = to_->request_to(label_.resource_index, wire::opcode::datagram_send);
    header.match_bits = label_.tag;
    header.hd = label_.immediate.has_value();
    header.header_data = label_.immediate.value_or(0);
    path own_port = to_->route();
    own_port.entropy = 0;  // Nothing but the source port says whose it is.
    datagrams::write(owner_.out_, own_port, header, load_.bytes);
    to_->review_path();  // No missing answer would tell that it is cut.
  }

  void interrupt(std::error_code reason) override {
    owner_.unsent_.erase(*this);
    complete(reason);
    delete this;
  }

 private:
  datagrams& owner_;
  pin to_;
  envelope label_;
  cargo load_;
};

void datagrams::write(wire::outbox& out, const path& to, wire::ses_request header, const detail::const_ranges& bytes) {
  header.opcode = wire::opcode::datagram_send;
  header.ri_generation = 0;
  header.buffer_offset = 0;
  header.request_length = static_cast<std::uint32_t>(bytes.size());
  out.add(to, {&bytes, 0, bytes.size()}, wire::uud{}, header);
}

void datagrams::send(correspondent& to, const envelope& label, cargo&& load, detail::completion<>& caller,
                     time_limit timeout) {
  if (load.bytes.size() > to.max_payload()) {
    return env_.ready.push(caller, failure(errc::message_too_large,
                                           fmt::format("{} bytes, but a datagram to {} holds {}", load.bytes.size(),
                                                       to.where().to_string(), to.max_payload())));
  }
  unsent_.push_back(*new operation{*this, to, label, std::move(load), caller, timeout});
}

void datagrams::transmit() {
  std::size_t written = 0;
  for (const operation* each = unsent_.front(); each != nullptr && written < per_turn; ++written) {
    std::exchange(each, list<operation>::next(*each))->write();
  }
  if (written != 0) out_.flush();  // Before their bytes are freed.
  for (; written != 0; --written) unsent_.front()->interrupt({});
}

void datagrams::fail_unsent(std::error_code reason) {
  while (operation* const each = unsent_.front()) each->interrupt(reason);
}

void datagrams::on_arrival(correspondent& from, const message_info& info, std::span<const std::byte> data) {
  if (receive_operation* const receive = box_.find_receive(info.tag, from)) return receive->deliver(info, data);
  if (box_.held_bytes() + mailbox::cost_of(data.size()) > max_held_bytes) {
    ++env_.stats.dropped_datagrams;
    return;
  }
  box_.hold(from, message_access::copy(info, data));
}

}  // namespace uet::ses
