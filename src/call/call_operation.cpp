#include "call/call_operation.hpp"

#include <fmt/format.h>

namespace uet::calls {

call_operation::call_operation(rma::initiator& writes, const rma::regions& memory, ses::correspondent& to,
                               std::uint64_t number, handler_id id, ses::cargo&& load, const call_options& options,
                               detail::completion<message>& caller)
    : peer_operation(to.layer().env(), &to, caller, options.timeout),
      parcel(writes),
      memory_(memory),
      number_(number),
      id_(id) {
  to.layer().work_began();
  pack({.label = {.resource_index = ses::request_index, .impatient = !options.wait_for_room, .tag = id, .tether = this},
        .word = {.number = number, .impatient = !options.wait_for_room},
        .load = std::move(load),
        .arguments = options.arguments,
        .into = options.into});
}

void call_operation::proceed() {
  ses::mailbox& replies = peer().layer().replies();
  auto* const receive =
      new ses::receive_operation{replies, &peer(), {.tag = number_}, reply_.start(*this, &call_operation::on_reply)};
  receive->start();
  replies.post(*receive);
  dispatch(peer());
}

void call_operation::on_dispatched(std::error_code error) {
  if (error) interrupt(error);
}

// A reply that is here already beats a deadline, or the server's goodbye.
void call_operation::interrupt(std::error_code reason) {
  detail::completion<message>* const arrived = reply_.decided();
  arrived != nullptr && !arrived->error ? on_reply({}, std::move(std::get<0>(arrived->results))) : finish(reason);
}

void call_operation::on_reply(std::error_code error, message reply) {
  if (error) return finish(error);
  const call_word word = call_word::unpack(reply.immediate().value_or(0));
  if (word.status != status::ok) {
    returned_ = word.status != status::handler_failed;
    return finish(explain(word.status, reply.text()));
  }
  if (const status flaw = unwrap(reply, word, memory_); flaw != status::ok) return finish(explain(flaw, {}));
  result<message>() = std::move(reply);
  finish({});
}

std::error_code call_operation::explain(status refusal, std::string_view text) const {
  std::string what = fmt::format("handler {} at {}", id_, peer().where().to_string());
  if (!text.empty()) what += ": " + quoted(text.substr(0, max_error_text));
  switch (refusal) {
    case status::no_such_handler: return failure(errc::no_such_handler, what);
    case status::overloaded: return failure(errc::overloaded, what);
    case status::bad_key: return failure(errc::bad_key, what);
    case status::bad_range: return failure(errc::bad_range, what);
    case status::access_denied: return failure(errc::access_denied, what);
    default: return failure(errc::handler_failed, what);
  }
}

void call_operation::finish(std::error_code error) {
  recall();
  untie();
  reply_.cancel();
  peer().layer().work_ended();
  conclude(exposed() ? error : unsent(error));
  delete this;
}

}  // namespace uet::calls
