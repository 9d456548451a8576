#include "ses/semantics.hpp"

#include <fmt/format.h>

#include "base/message_access.hpp"
#include "ses/flow.hpp"
#include "ses/responses.hpp"

namespace uet::ses {

using wire::opcode;
using wire::return_code;

semantics::semantics(task::environment& env, pds::delivery& delivery, task::event& progress)
    : env_(env),
      delivery_(delivery),
      progress_(progress),
      charges_(env),
      exposed_(env.random),
      messages_(env, &charges_),
      requests_(env, &charges_),
      replies_(env, &charges_, false),
      datagrams_(env, delivery.out()),
      generation_(generation_of(env.incarnation)) {}

return_code semantics::check_address(const wire::ses_request& header) const {
  if (header.job_id != env_.options.job) return return_code::bad_job_id;
  if (header.pid_on_fep != env_.options.pid_on_fep) return return_code::bad_pid;
  if (header.ri_generation != 0) {
    const bool names_life = header.buffer_offset != 0 && (header.eager_send() || header.rendezvous());
    if (header.ri_generation != generation_ || (names_life && header.buffer_offset != env_.incarnation)) {
      return return_code::bad_generation;
    }
  }
  if (header.resource_index != env_.options.resource_index && header.resource_index < channel_index) {
    return return_code::bad_index;
  }
  return return_code::ok;
}

message_info semantics::describe(const correspondent& from, const wire::ses_request& header) const {
  return {.source = env_.handle_for(from.where()),
          .tag = header.tagged() || header.opcode == opcode::datagram_send ? header.match_bits : 0,
          .immediate = header.som && header.hd ? std::optional{header.header_data} : std::nullopt,
          .length = header.request_length};
}

pds::verdict semantics::on_read_data(pds::context& on, const wire::packet& whole) {
  const wire::ses_response& response = *whole.as_response();
  reader& asker = static_cast<correspondent&>(on.peer()).reads(on.id().lane.value_or(pds::lane::read));
  const return_code code = asker.on_response(on, response, whole.data);
  return code == return_code::ok ? pds::verdict{} : answer({.message_id = response.message_id}, code);
}

std::optional<pds::verdict> semantics::screen(const pds::context& on, const wire::ses_request& header) const {
  const return_code code = on.initiator() ? return_code::operation_violation : check_address(header);
  if (code == return_code::ok) return std::nullopt;
  pds::verdict refusal = answer(header, code);
  refusal.response->ri_generation = code == return_code::bad_generation ? generation_ : 0;
  return refusal;
}

pds::verdict semantics::on_request(pds::context& on, std::int64_t index, const wire::packet& whole) {
  const wire::ses_request& header = *whole.as_request();
  const return_code own_fault = header.is_void() ? return_code::initiator_error : return_code::ok;
  if (header.resource_index == probe_index || header.opcode == opcode::no_op) return answer(header, own_fault);
  if (header.eager_send() || header.rendezvous() || header.opcode == opcode::message_error) {
    return on_send(on, index, whole, own_fault);
  }
  if (header.is_void()) return answer(header, own_fault);
  return header.opcode == opcode::read ? flow::of(on).on_read(header)
                                       : answer(header, return_code::unsupported_operation);
}

mailbox& semantics::mailbox_at(std::uint16_t resource_index) {
  if (resource_index == request_index) return requests_;
  return resource_index == reply_index ? replies_ : messages_;
}

pds::verdict semantics::on_send(pds::context& on, std::int64_t index, const wire::packet& whole, return_code refusal) {
  const wire::ses_request& header = *whole.as_request();
  auto& from = static_cast<correspondent&>(on.peer());
  mailbox& box = mailbox_at(header.resource_index);
  if (box.closed()) {
    refusal = return_code::undeliverable;
  } else if (!box.keeps_unexpected() && box.find_receive(header.match_bits, from) == nullptr) {
    refusal = return_code::dropped;
  }
  const bool lone = header.som && header.eom;
  if (!lone && !header.rendezvous()) return flow::of(on).on_fragment(box, index, header, whole.data, refusal);
  if (refusal != return_code::ok) return answer(header, refusal);
  if (header.rendezvous())
    return flow::of(on).on_head(box, header, std::get<wire::rendezvous_extension>(whole.extension));
  return answer(header, take_whole(box, from, header, whole.data));
}

return_code semantics::take_whole(mailbox& box, correspondent& from, const wire::ses_request& header,
                                  std::span<const std::byte> data) {
  const message_info info = describe(from, header);
  receive_operation* const receive = box.find_receive(info.tag, from);
  if (!charges_.welcomes(from, data.size(), header.dc) ||
      (receive == nullptr && !charges_.fits(from, mailbox::cost_of(data.size())))) {
    ++env_.stats.refusals_sent;
    return return_code::no_match;
  }
  ++env_.stats.messages_received;
  receive != nullptr ? receive->deliver(info, data) : box.hold(from, message_access::copy(info, data));
  return return_code::ok;
}

std::error_code semantics::explain(correspondent& peer, return_code code) const {
  const std::string who = peer.where().to_string();
  const endpoint_options& own = env_.options;
  switch (code) {
    case return_code::bad_generation: peer.on_disowned(); return failure(errc::peer_restarted, who);
    case return_code::undeliverable:
    case return_code::cancelled: return failure(errc::peer_closed, who);
    case return_code::bad_memory_key: return failure(errc::bad_key, "at " + who);
    case return_code::bad_address: return failure(errc::bad_range, "at " + who);
    case return_code::permission_violation: return failure(errc::access_denied, "at " + who);
    case return_code::atomic_unaligned: return failure(errc::misaligned, "at " + who);
    case return_code::unsupported_size:
    case return_code::too_long: return failure(errc::path_mtu, who);
    case return_code::bad_job_id:
      return failure(errc::job_mismatch, fmt::format("ours is job {}, which {} refuses", own.job, who));
    case return_code::bad_pid:
      return failure(errc::rejected, fmt::format("{} has no pid_on_fep {}", who, own.pid_on_fep));
    case return_code::bad_index:
      return failure(errc::rejected, fmt::format("{} has no resource_index {}", who, own.resource_index));
    default:
      return failure(errc::rejected, fmt::format("{} gave UET return code {:#04x}", who, static_cast<unsigned>(code)));
  }
}

void semantics::stop_receiving(std::error_code reason) {
  messages_.close(reason);
  requests_.close(reason);
  datagrams_.box().close(reason);
  for (flow& each : flows_) each.drop_transfers(return_code::undeliverable);
}

void semantics::discard_held() {
  for (mailbox* const box : {&messages_, &requests_, &datagrams_.box()}) box->discard_held();
}

}  // namespace uet::ses
