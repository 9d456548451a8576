// The checks that every operation passes before its layer takes over.
#include <fmt/format.h>

#include "engine/engine.hpp"

namespace uet::core {

bool engine::accepts_work(detail::pending& caller) {
  if (phase_ != phase::open) {
    env_.ready.push(caller, failure(errc::closed));
  } else if (env_.stats.operations >= env_.options.max_operations) {
    env_.ready.push(caller, failure(errc::queue_full, "pending operations are at max_operations"));
  } else {
    return true;
  }
  return false;
}

probe::record* engine::resolve(const peer& whom, detail::pending& caller) {
  probe::record* const known = owns(whom) ? peers_.find_or_add(whom.address()) : nullptr;
  if (known == nullptr) env_.ready.push(caller, failure(owns(whom) ? errc::too_many_peers : errc::invalid_peer));
  return known;
}

probe::record* engine::resolve_for_sending(const peer& to, detail::pending& caller, time_limit timeout) {
  probe::record* const known = accepts_work(caller) ? resolve(to, caller) : nullptr;
  if (known == nullptr || !timeout || *timeout > duration::zero()) return known;
  env_.ready.push(caller, failure(errc::timed_out));
  return nullptr;
}

void engine::send(const peer& to, ses::letter&& content, detail::completion<>& caller, time_limit timeout) {
  probe::record* const receiver = resolve_for_sending(to, caller, timeout);
  if (receiver == nullptr) return;
  const ses::pin keep{receiver};  // Looking up the source may evict an idle peer.
  if (const peer& source = content.owner.info().source; owns(source)) {
    content.relayed_from = peers_.find_or_add(source.address());
  }
  content.resource_index = env_.options.resource_index;
  semantics_.send(*receiver, std::move(content), caller, timeout);
}

void engine::send_datagram(const peer& to, ses::letter&& content, detail::completion<>& caller, time_limit timeout) {
  content.resource_index = env_.options.resource_index;
  if (probe::record* const receiver = resolve_for_sending(to, caller, timeout)) {
    semantics_.datagrams().send(*receiver, std::move(content), caller, timeout);
  }
}

template <class Result, class... Buffers>
void engine::post_receive(ses::mailbox& box, const recv_options& options, detail::completion<Result>& caller,
                          Buffers&&... buffers) {
  probe::record* const from = options.from ? resolve(options.from, caller) : nullptr;
  if (options.from && from == nullptr) return;
  if (std::optional<message> held = box.take(ses::mailbox::selector_for(options, from))) {
    return env_.ready.push(caller, ses::hand_over(std::move(*held), buffers..., std::get<0>(caller.results)));
  }
  if (!accepts_work(caller)) return;
  auto* const receive = new ses::receive_operation{box, from, options, std::forward<Buffers>(buffers)..., caller};
  receive->start();
  box.post(*receive);
}

void engine::recv(const recv_options& options, detail::completion<message>& caller) {
  post_receive(semantics_.messages(), options, caller);
}

void engine::recv(detail::mutable_ranges&& buffers, const recv_options& options,
                  detail::completion<message_info>& caller) {
  post_receive(semantics_.messages(), options, caller, std::move(buffers));
}

void engine::recv_datagram(const recv_options& options, detail::completion<message>& caller) {
  post_receive(semantics_.datagrams().box(), options, caller);
}

std::weak_ptr<probe::connect_operation> engine::connect(std::string name, std::string stream,
                                                        detail::completion<peer>& caller, time_limit timeout) {
  if (stream.size() > max_stream_name) {
    env_.ready.push(caller,
                    failure(errc::invalid_option, fmt::format("a stream name has at most {} bytes", max_stream_name)));
    return {};
  }
  if (!accepts_work(caller)) return {};
  return probe::connect_operation::start(peers_, std::move(name), std::move(stream), caller, timeout);
}

void engine::state_change(const peer& whom, peer_state last_seen, detail::completion<peer_state>& caller,
                          time_limit timeout) {
  if (probe::record* const known = accepts_work(caller) ? resolve(whom, caller) : nullptr) {
    known->await_change(last_seen, caller, timeout);
  }
}

void engine::peer_event(detail::completion<peer_notice>& caller, time_limit timeout) {
  if (accepts_work(caller)) peers_.await_notice(caller, timeout);
}

}  // namespace uet::core
