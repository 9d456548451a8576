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
      datagrams_(env, delivery.out()),
      generation_(generation_of(env.incarnation)) {}

void semantics::send(correspondent& to, letter&& content, detail::completion<>& caller, time_limit timeout) {
  if (content.bytes.size() > max_message_size) {
    return env_.ready.push(
        caller, failure(errc::message_too_large,
                        fmt::format("{} bytes, but the most is {}", content.bytes.size(), max_message_size)));
  }
  const bool queued_here = content.owner.data() != nullptr && content.relayed_from == nullptr;
  if (queued_here && !charges_.may_queue(to, send_operation::cost_of(content.owner))) {
    return env_.ready.push(
        caller, failure(errc::queue_full,
                        fmt::format("owned messages for {} are at send_queue_limit", to.where().to_string())));
  }
  (new send_operation{to, std::move(content), caller, timeout})->start();
}

return_code semantics::check_address(const wire::ses_request& header) const {
  if (header.job_id != env_.options.job) return return_code::bad_job_id;
  if (header.pid_on_fep != env_.options.pid_on_fep) return return_code::bad_pid;
  if (header.ri_generation != 0) {
    const bool names_life = header.buffer_offset != 0 && (header.eager_send() || header.rendezvous());
    if (header.ri_generation != generation_ || (names_life && header.buffer_offset != env_.incarnation)) {
      return return_code::bad_generation;
    }
  }
  if (header.resource_index != env_.options.resource_index && header.resource_index != probe_index) {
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

pds::verdict semantics::on_request(pds::context& on, std::int64_t index, const wire::packet& whole) {
  if (const wire::ses_response* const response = whole.as_response()) {
    const return_code code = static_cast<correspondent&>(on.peer()).reads().on_response(on, *response, whole.data);
    return code == return_code::ok ? pds::verdict{} : answer({.message_id = response->message_id}, code);
  }
  const wire::ses_request& header = *whole.as_request();
  const return_code code = on.initiator() ? return_code::operation_violation : check_address(header);
  if (code != return_code::ok) {
    pds::verdict refusal = answer(header, code);
    refusal.response->ri_generation = code == return_code::bad_generation ? generation_ : 0;
    return refusal;
  }
  const bool is_void = header.ie || header.opcode == opcode::message_error;
  const return_code own_fault = is_void ? return_code::initiator_error : return_code::ok;
  if (header.resource_index == probe_index || header.opcode == opcode::no_op) return answer(header, own_fault);
  if (header.opcode == opcode::read && !is_void) return flow::of(on).on_read(header);
  if (header.eager_send() || header.rendezvous() || is_void) {
    return on_send(on, index, whole, receiving_ ? own_fault : return_code::undeliverable);
  }
  return answer(header, return_code::unsupported_operation);
}

pds::verdict semantics::on_send(pds::context& on, std::int64_t index, const wire::packet& whole, return_code refusal) {
  const wire::ses_request& header = *whole.as_request();
  const bool lone = header.som && header.eom;
  if (!lone && !header.rendezvous()) return flow::of(on).on_fragment(messages_, index, header, whole.data, refusal);
  if (refusal != return_code::ok) return answer(header, refusal);
  if (header.rendezvous()) {
    return flow::of(on).on_head(messages_, header, std::get<wire::rendezvous_extension>(whole.extension));
  }
  return answer(header, take_whole(static_cast<correspondent&>(on.peer()), header, whole.data));
}

return_code semantics::take_whole(correspondent& from, const wire::ses_request& header,
                                  std::span<const std::byte> data) {
  const message_info info = describe(from, header);
  receive_operation* const receive = messages_.find_receive(info.tag, from);
  if (!charges_.welcomes(from, data.size(), header.dc) ||
      (receive == nullptr && !charges_.fits(from, mailbox::cost_of(data.size())))) {
    ++env_.stats.refusals_sent;
    return return_code::no_match;
  }
  ++env_.stats.messages_received;
  receive != nullptr ? receive->deliver(info, data) : messages_.hold(from, message_access::copy(info, data));
  return return_code::ok;
}

std::error_code semantics::explain(correspondent& peer, return_code code) const {
  const std::string who = peer.where().to_string();
  const endpoint_options& own = env_.options;
  switch (code) {
    case return_code::bad_generation: peer.on_disowned(); return failure(errc::peer_restarted, who);
    case return_code::undeliverable:
    case return_code::cancelled: return failure(errc::peer_closed, who);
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
  receiving_ = false;
  messages_.close(reason);
  datagrams_.box().close(reason);
  for (flow& each : flows_) each.drop_transfers(return_code::undeliverable);
}

}  // namespace uet::ses
