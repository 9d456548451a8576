#include "rma/stateless_operation.hpp"

#include "rma/read_operation.hpp"
#include "rma/write_operation.hpp"

namespace uet::rma {

stateless_operation::stateless_operation(initiator& owner, ses::correspondent& to, const placement& where,
                                         ses::cargo&& load, detail::pending& caller, time_limit timeout)
    : peer_operation(owner.env_, &to, caller, timeout),
      owner_(owner),
      packet_id_(++owner.last_packet_id_),
      where_(where),
      load_(std::move(load)),
      relayed_from_(load_.relayed_from),
      repeat_(env().timers, *this) {
  owner.stateless_.emplace(packet_id_, this);
  to.layer().work_began();
}

stateless_operation::stateless_operation(initiator& owner, ses::correspondent& from, const placement& where,
                                         detail::mutable_ranges&& buffers, detail::pending& caller, time_limit timeout)
    : stateless_operation(owner, from, where, ses::cargo{}, caller, timeout) {
  buffers_ = std::move(buffers);
}

void stateless_operation::send() {
  if (tries_ == most_tries) return fall_back();
  ++(tries_ == 0 ? env().stats.rudi_sent : env().stats.retransmissions);
  wire::ses_request header =
      peer().request_to(env().options.resource_index, buffers_ ? wire::opcode::read : wire::opcode::write);
  header.match_bits = where_.region.key;
  header.buffer_offset = where_.offset;
  header.request_length = static_cast<std::uint32_t>(buffers_ ? buffers_->size() : load_.bytes.size());
  const wire::rudi carrier{.next_hdr = header.format, .retx = tries_ != 0, .pkt_id = packet_id_};
  peer().layer().delivery().out().add(
      peer().route(), {.ranges = &load_.bytes, .size = load_.bytes.size(), .fleeting = true}, carrier, header);
  sent_ = env().now();
  repeat_.arm(sent_ + peer().round_trip.timeout(tries_++));
}

void stateless_operation::fall_back() {
  owner_.stateless_.erase(packet_id_);
  remote_layout layout{where_.offset};
  layout.fit(buffers_ ? buffers_->size() : load_.bytes.size(), where_.region.size);
  detail::completion<>& done = reliable_.start(*this, &stateless_operation::interrupt);
  if (buffers_) {
    (new read_operation{peer(), where_.region.key, std::move(layout), std::move(*buffers_), done, std::nullopt})
        ->start();
  } else {
    (new write_operation{peer(), where_.region.key, std::move(layout), std::move(load_), done, std::nullopt})->start();
  }
}

bool stateless_operation::on_response(const wire::ses_response& response, std::span<const std::byte> data,
                                      const path& from) {
  const std::size_t expected = buffers_ && response.succeeded() ? buffers_->size() : 0;
  if (tries_ == 0 || from.remote.ip != peer().where().ip || data.size() != expected) return false;
  peer().last_heard = peer().last_answer = env().now();
  if (tries_ == 1) peer().round_trip.sample(env().now() - sent_, env().now());
  if (buffers_) copy_in(*buffers_, 0, data);
  if (response.succeeded()) {
    interrupt({});
  } else {
    if (tries_ == 1) tries_ = 0;  // The only copy was refused.
    interrupt(peer().layer().explain(peer(), response.return_code));
  }
  return true;
}

void stateless_operation::interrupt(std::error_code reason) {
  owner_.stateless_.erase(packet_id_);
  peer().layer().work_ended();
  conclude(reason);
  delete this;
}

}  // namespace uet::rma
