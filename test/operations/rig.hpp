// Calls, channels and remote memory on the simulated network. Like the bed, it wraps each template once.
#pragma once

#include "protocol/bed.hpp"
#include "protocol/packets.hpp"

namespace uet::test {

using handler_function = std::function<reply(message)>;
using handler_coroutine = std::function<asio::awaitable<reply>(message)>;

void serve(node& server, handler_id id, handler_function function);
void serve_later(node& server, handler_id id, handler_coroutine coroutine);
/// Answers with the request's arguments and payload.
reply mirror(message request);
operation<message> call(node& from, const address& to, handler_id id, message request = {},
                        const call_options& how = {});

operation<> write(node& from, const address& to, const remote_region& target, remote_layout where,
                  std::span<const std::byte> content, const write_options& how = {});
operation<> read(node& at, const address& from, const remote_region& source, remote_layout where,
                 std::span<std::byte> into, const wait_options& how = {});
operation<std::uint64_t> fetch_add(node& from, const address& on, const remote_region& target, std::uint64_t offset,
                                   std::uint64_t operand, const wait_options& how = {});

operation<channel> open_channel(node& from, const address& to, channel_id id, const channel_options& how = {});
operation<channel> accept_channel(node& at, channel_id id, const wait_options& how = {});
operation<std::uint64_t> put(channel& out, message content, const wait_options& how = {});
operation<std::uint64_t> acked(channel& out, std::uint64_t number, const wait_options& how = {});
operation<std::uint64_t> flush(channel& out, const wait_options& how = {});
operation<std::uint64_t> close(channel& either, const wait_options& how = {});
operation<message> take(channel& in, const wait_options& how = {});

}  // namespace uet::test
