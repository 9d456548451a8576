#pragma once

#include <string>
#include <uet/detail/byte_ranges.hpp>
#include <uet/detail/handler.hpp>
#include <uet/message.hpp>
#include <uet/options.hpp>

// Where the templates of the public API enter the compiled library. None of these invokes its handler.
namespace uet::detail {

/// The bytes of a sending operation: borrowed, or kept alive by `owner`.
struct payload {
  const_ranges bytes;
  message owner;
};

template <class Bytes>
payload payload_of(Bytes&& bytes) {
  if constexpr (std::is_same_v<Bytes, message>) {
    return {const_ranges{std::as_const(bytes).bytes()}, std::forward<Bytes>(bytes)};
  } else if constexpr (std::is_same_v<std::remove_cvref_t<Bytes>, message>) {
    return {const_ranges{bytes.bytes()}, bytes.share()};
  } else if constexpr (!std::is_reference_v<Bytes> && owns_bytes<std::remove_const_t<Bytes>>) {
    return payload_of(message{ranges_of<const std::byte>(bytes)});  // A temporary could die before the send does.
  } else {
    return {ranges_of<const std::byte>(bytes), {}};
  }
}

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

}  // namespace uet::detail
