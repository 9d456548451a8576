// The checks that every operation passes before its layer takes over.
#include <fmt/format.h>

#include "base/inlining.hpp"
#include "call/call_operation.hpp"
#include "channel/sending_end.hpp"
#include "engine/engine.hpp"

namespace uet::core {
namespace {

ses::envelope envelope_of(const send_options& message, const endpoint_options& endpoint) {
  return {.resource_index = endpoint.resource_index, .tag = message.tag, .immediate = message.immediate};
}

}  // namespace

bool engine::has_room_for(detail::pending& caller) {
  if (env_.stats.operations < env_.options.max_operations) return true;
  env_.ready.push(caller, failure(errc::queue_full, "pending operations are at max_operations"));
  return false;
}

bool engine::accepts_work(detail::pending& caller) {
  if (phase_ == phase::open) return has_room_for(caller);
  env_.ready.push(caller, failure(errc::closed));
  return false;
}

probe::record* engine::resolve(const peer& whom, detail::pending& caller) {
  probe::record* const known = owns(whom) ? peers_.find_or_add(whom.address()) : nullptr;
  if (known == nullptr) env_.ready.push(caller, failure(owns(whom) ? errc::too_many_peers : errc::invalid_peer));
  return known;
}

probe::record* engine::resolve_for_sending(const peer& to, detail::pending& caller, time_limit timeout) {
  probe::record* const known =
      (takes_sends() ? has_room_for(caller) : accepts_work(caller)) ? resolve(to, caller) : nullptr;
  if (known == nullptr || !timeout || *timeout > duration::zero()) return known;
  env_.ready.push(caller, failure(errc::timed_out));
  return nullptr;
}

ses::cargo engine::cargo_of(detail::payload&& data, probe::record& to) {
  const ses::pin keep{&to};  // Looking up the source may evict an idle peer.
  const peer& source = data.owner.info().source;
  probe::record* const relayed_from = owns(source) ? peers_.find_or_add(source.address()) : nullptr;
  return {std::move(data.bytes), std::move(data.owner), relayed_from};
}

UET_FLATTEN void engine::send(const peer& to, detail::payload&& data, const send_options& options,
                              detail::completion<>& caller) {
  if (probe::record* const receiver = resolve_for_sending(to, caller, options.timeout)) {
    ses::send_operation::start(*receiver, envelope_of(options, env_.options), cargo_of(std::move(data), *receiver),
                               caller, options.timeout);
  }
}

void engine::send_datagram(const peer& to, detail::payload&& data, const send_options& options,
                           detail::completion<>& caller) {
  if (probe::record* const receiver = resolve_for_sending(to, caller, options.timeout)) {
    semantics_.datagrams().send(*receiver, envelope_of(options, env_.options),
                                {std::move(data.bytes), std::move(data.owner)}, caller, options.timeout);
  }
}

void engine::call(const peer& to, handler_id id, detail::payload&& data, const call_options& options,
                  detail::completion<message>& caller) {
  if (probe::record* const server = resolve_for_sending(to, caller, options.timeout)) {
    (new calls::call_operation{remote_memory_, regions_, *server, ++last_call_ & calls::call_word::number_mask, id,
                               cargo_of(std::move(data), *server), options, caller})
        ->start();
  }
}

void engine::open_channel(const peer& to, channel_id id, const channel_options& options,
                          std::shared_ptr<channels::end>& slot, detail::pending& caller) {
  if (probe::record* const receiver = resolve_for_sending(to, caller, options.timeout)) {
    channels::sending_end::open(*receiver, id, options, slot, caller);
  }
}

void engine::accept_channel(channel_id id, time_limit timeout, std::shared_ptr<channels::end>& slot,
                            detail::pending& caller) {
  if (has_room_for(caller)) acceptor_.accept(id, timeout, slot, caller);
}

void engine::write(const peer& to, const remote_region& target, remote_layout&& where, detail::payload&& data,
                   const write_options& options, detail::completion<>& caller) {
  if (probe::record* const owner = resolve_for_sending(to, caller, options.timeout)) {
    remote_memory_.write(*owner, target, std::move(where), cargo_of(std::move(data), *owner), options, caller);
  }
}

void engine::read(const peer& from, const remote_region& source, remote_layout&& where,
                  detail::mutable_ranges&& buffers, time_limit timeout, detail::completion<>& caller) {
  if (probe::record* const owner = resolve_for_sending(from, caller, timeout)) {
    remote_memory_.read(*owner, source, std::move(where), std::move(buffers), timeout, caller);
  }
}

void engine::atomic(const peer& on, const placement& where, const detail::atomic_request& request, time_limit timeout,
                    std::span<std::byte> old_value, detail::pending& caller) {
  if (probe::record* const owner = resolve_for_sending(on, caller, timeout)) {
    remote_memory_.atomic(*owner, where, request, timeout, old_value, caller);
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
