#pragma once

#include <string>
#include <uet/channel.hpp>
#include <uet/detail/handler.hpp>
#include <uet/detail/payload.hpp>
#include <uet/options.hpp>

// Where the templates of the public API enter the compiled library. None of these invokes its handler.
namespace uet::detail {

void start_send(runtime::driver& driver, const peer& to, payload&& data, const send_options& options,
                completion<>& done);
void start_send_datagram(runtime::driver& driver, const peer& to, payload&& data, const send_options& options,
                         completion<>& done);
void start_recv(runtime::driver& driver, const recv_options& options, completion<message>& done);
void start_recv_into(runtime::driver& driver, mutable_ranges&& buffers, const recv_options& options,
                     completion<message_info>& done);
void start_recv_datagram(runtime::driver& driver, const recv_options& options, completion<message>& done);
void start_connect(runtime::driver& driver, const std::string& name, std::string stream, time_limit timeout,
                   completion<peer>& done);
void start_state_change(runtime::driver& driver, const peer& whom, peer_state last_seen, time_limit timeout,
                        completion<peer_state>& done);
void start_peer_event(runtime::driver& driver, time_limit timeout, completion<peer_notice>& done);
void start_close(runtime::driver& driver, time_limit timeout, completion<>& done);

void start_call(runtime::driver& driver, const peer& to, handler_id id, payload&& data, const call_options& options,
                completion<message>& done);
void start_open_channel(runtime::driver& driver, const peer& to, channel_id id, const channel_options& options,
                        completion<channel>& done);
void start_accept_channel(runtime::driver& driver, channel_id id, time_limit timeout, completion<channel>& done);

void start_write(runtime::driver& driver, const peer& to, const remote_region& target, remote_layout&& where,
                 payload&& data, const write_options& options, completion<>& done);
void start_read(runtime::driver& driver, const peer& from, const remote_region& source, remote_layout&& where,
                mutable_ranges&& buffers, time_limit timeout, completion<>& done);
void start_erased_atomic(runtime::driver& driver, const peer& on, const placement& where, const atomic_request& request,
                         time_limit timeout, std::span<std::byte> old_value, pending& done);

template <class T>
void start_atomic(runtime::driver& driver, const peer& on, const placement& where, const atomic_request& request,
                  time_limit timeout, completion<T>& done) {
  const std::span<T> old_value{&std::get<0>(done.results), 1};
  start_erased_atomic(driver, on, where, request, timeout, std::as_writable_bytes(old_value), done);
}

}  // namespace uet::detail
