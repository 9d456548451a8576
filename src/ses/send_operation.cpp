#include "ses/send_operation.hpp"

#include "base/inlining.hpp"
#include "ses/flow.hpp"
#include "ses/semantics.hpp"

namespace uet::ses {

using wire::opcode;
using wire::return_code;

void send_operation::start(correspondent& to, const envelope& label, cargo&& load, detail::completion<>& caller,
                           time_limit timeout) {
  if (const std::error_code error = check(to, load)) return to.layer().env().ready.push(caller, error);
  (new send_operation{to, label, std::move(load), caller, timeout})->peer_operation::start();
}

// A head would wait at the peer, so an impatient message has none. A label just made is slow to copy whole.
send_operation::send_operation(correspondent& to, const envelope& label, cargo&& load, detail::pending& caller,
                               time_limit timeout)
    : outgoing(to, std::move(load), caller, timeout, label.resource_index == probe_index),
      label_{label.resource_index, label.impatient, label.tag, label.immediate, label.tether},
      rendezvous_(length_ > env().options.eager_limit && label.resource_index != probe_index && !label.impatient) {}

UET_FLATTEN void send_operation::proceed() {
  backlog* const waiting = label_.impatient ? nullptr : peer().refused_if_any();
  if (waiting == nullptr || !waiting->defer(*this)) outgoing::proceed();
}

pds::lane send_operation::lane() const {
  if (label_.resource_index == probe_index) return pds::lane::control;
  return rendezvous_ ? pds::lane::small : outgoing::lane();
}

UET_FLATTEN pds::piece send_operation::next_piece(pds::context& on) {
  if (!sent_any_) {
    message_id_ = on.outgoing().next_message_id();
    if (label_.tether != nullptr) label_.tether->tie(on);
  }
  if (!rendezvous_) return next_fragment(length_);
  open_offer(on);
  return {};
}

UET_FLATTEN void send_operation::write(const pds::piece& part, pds::framer& frame) {
  const bool tagged = label_.tag != 0;
  wire::ses_request header = peer().request_to(label_.resource_index, tagged ? opcode::tagged_send : opcode::send);
  header.dc = relayed();
  header.hd = label_.immediate.has_value();
  header.message_id = message_id_;
  header.match_bits = label_.tag;
  header.header_data = label_.immediate.value_or(0);
  if (!rendezvous_) return write_fragment(part, frame, header, 0, length_);

  header.opcode = tagged ? opcode::rendezvous_tagged_send : opcode::rendezvous_send;
  header.ie = spoiled_;
  header.request_length = length_;
  frame.request({}, header,
                wire::rendezvous_extension{.ri_generation = generation_of(env().incarnation),
                                           .pid_on_fep = env().options.pid_on_fep,
                                           .resource_index = env().options.resource_index,
                                           .memory_key = key_});
}

void send_operation::on_accepted() {
  if (!rendezvous_) return finish({});
  if (waiting_in != nullptr) peer().refused().remove(*this, true);
}

void send_operation::on_refused(return_code code) {
  if (code != return_code::no_match) return outgoing::on_refused(code);
  ++env().stats.refusals_received;
  if (label_.impatient) return finish(failure(errc::overloaded, peer().where().to_string()));
  // A head wastes nothing while it waits, and the peer reads the rest the moment it has room.
  rendezvous_ |= length_ > small_size && peer().guards_syn;
  peer().refused().refused(*this);
}

void send_operation::on_finish(std::error_code error) {
  close_offer();
  if (waiting_in != nullptr) peer().refused().remove(*this, !error);
  if (!error && label_.resource_index != probe_index) ++env().stats.messages_sent;
}

[[gnu::noinline]] void send_operation::open_offer(pds::context& on) {
  ++env().stats.rendezvous_sent;
  sent_any_ = true;
  bytes_read_ = 0;
  key_ = peer().layer().exposed().add(*this);
  offered_on_ = &flow::of(on);
  offered_on_->offers.push_back(*this);
  on.hold();
}

void send_operation::close_offer() {
  if (offered_on_ == nullptr) return;
  peer().layer().exposed().erase(key_);
  offered_on_->offers.erase(*this);
  std::exchange(offered_on_, nullptr)->context().release();
}

void send_operation::was_read(std::uint64_t offset, std::size_t length) {
  bytes_read_ += static_cast<std::uint32_t>(length);
  if (bytes_read_ == length_ || offset == length_) finish({});
}

void send_operation::was_refused(return_code code) { finish(peer().layer().explain(peer(), code)); }

}  // namespace uet::ses
