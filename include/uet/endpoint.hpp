#pragma once

#include <asio/any_io_executor.hpp>
#include <asio/awaitable.hpp>
#include <asio/io_context.hpp>
#include <asio/use_awaitable.hpp>
#include <memory>
#include <string_view>
#include <uet/detail/asio_build.hpp>
#include <uet/detail/serving.hpp>
#include <uet/detail/start.hpp>
#include <uet/error.hpp>
#include <uet/log.hpp>
#include <uet/stats.hpp>

namespace uet {

/// One UDP address, from which to exchange messages with any number of peers.
///
/// Threads: use it only on its executor, which must be a strand if several threads run the context.
/// Lifetime: it keeps `io_context::run` going until it is closed or destroyed. Borrowed buffers must stay valid until
/// their operation completes, and are never touched afterwards.
/// Completion: every operation completes exactly once, never inside the call that starts it, and honours its timeout
/// and its token's cancellation slot.
class endpoint {
  using awaiting = asio::use_awaitable_t<>;

 public:
  using executor_type = asio::any_io_executor;

  /// Binds `local`: "192.0.2.1:4793", "[::1]:4793", "localhost", or ":4793" for every address. Port 0 picks a free one.
  /// Throws std::system_error naming the step that failed.
  explicit endpoint(const executor_type& executor, std::string_view local = ":0", const endpoint_options& options = {})
      : endpoint(detail::asio_build{}, executor, local, options) {}
  explicit endpoint(asio::io_context& io, std::string_view local = ":0", const endpoint_options& options = {})
      : endpoint(io.get_executor(), local, options) {}
  /// For a driver that was given its own link and clock, as in simulation.
  explicit endpoint(std::shared_ptr<runtime::driver> driver) noexcept;

  endpoint(endpoint&& other) noexcept;
  endpoint& operator=(endpoint&& other) noexcept;
  /// Sends the ACKs it owes and a goodbye, once each. Pending operations complete as cancelled.
  ~endpoint();

  executor_type get_executor() const noexcept;
  address local_address() const noexcept;
  link_info link() const;
  endpoint_stats stats() const;
  peer_stats stats(const peer& whom) const;
  peer_state state(const peer& whom) const;
  peer_details details(const peer& whom) const;
  /// From now on, tells `sink` of peers, drops and fallbacks; `{}` ends it. Without a sink, the library prints nothing.
  void set_log(log_sink sink);

  /// A handle on a numeric address or "localhost", with no traffic. Throws errc::invalid_address.
  peer peer_at(std::string_view where) const;
  peer peer_at(const address& where) const;

  /// Resolves a name, and gives the first of its addresses that answers and carries full-size packets. It waits for a
  /// server that is not up yet until `timeout`, or for `peer_timeout` when there is none.
  template <detail::token_for<peer> Token = awaiting>
  auto connect(std::string_view name, connect_options options, Token&& token = {}) {
    return detail::initiate<detail::start_connect, peer>(*driver_, std::forward<Token>(token), std::string{name},
                                                         std::string{options.stream}, options.timeout);
  }
  template <detail::token_for<peer> Token = awaiting>
  auto connect(std::string_view name, Token&& token = {}) {
    return connect(name, connect_options{}, std::forward<Token>(token));
  }

  /// Sends one message, and completes when the peer's endpoint holds all of it. `bytes` is a buffer or a sequence of
  /// them, which is borrowed, or a `message`, which is kept. After a failure, ask `may_have_arrived`.
  template <detail::buffer_sequence Bytes, detail::token_for<> Token = awaiting>
  auto send(const peer& to, Bytes&& bytes, send_options options, Token&& token = {}) {
    return detail::initiate<detail::start_send>(*driver_, std::forward<Token>(token), to,
                                                detail::payload_of(std::forward<Bytes>(bytes)), options);
  }
  template <detail::buffer_sequence Bytes, detail::token_for<> Token = awaiting>
  auto send(const peer& to, Bytes&& bytes, Token&& token = {}) {
    return send(to, std::forward<Bytes>(bytes), send_options{}, std::forward<Token>(token));
  }

  /// Gives the next whole message that matches; by default, one with tag 0 from anyone. A receive that is cancelled or
  /// times out leaves its message for the next. One that names a source fails when that peer dies.
  template <detail::token_for<message> Token = awaiting>
  auto recv(recv_options options, Token&& token = {}) {
    return detail::initiate<detail::start_recv, message>(*driver_, std::forward<Token>(token), options);
  }
  template <class Token = awaiting>
    requires(!detail::buffer_sequence<Token> && detail::token_for<Token, message>)
  auto recv(Token&& token = {}) {
    return recv(recv_options{}, std::forward<Token>(token));
  }

  /// The same, into the caller's buffers. A longer message fills them and gives errc::truncated with its true length.
  template <detail::buffer_sequence Buffers, detail::token_for<message_info> Token = awaiting>
  auto recv(Buffers&& buffers, recv_options options, Token&& token = {}) {
    return detail::initiate<detail::start_recv_into, message_info>(*driver_, std::forward<Token>(token),
                                                                   detail::ranges_of<std::byte>(buffers), options);
  }
  template <detail::buffer_sequence Buffers, detail::token_for<message_info> Token = awaiting>
  auto recv(Buffers&& buffers, Token&& token = {}) {
    return recv(std::forward<Buffers>(buffers), recv_options{}, std::forward<Token>(token));
  }

  /// Sends one packet that may be lost or repeated, and completes when it has left. It holds at most
  /// `stats(to).payload_mtu` bytes.
  template <detail::buffer_sequence Bytes, detail::token_for<> Token = awaiting>
  auto send_datagram(const peer& to, Bytes&& bytes, send_options options, Token&& token = {}) {
    return detail::initiate<detail::start_send_datagram>(*driver_, std::forward<Token>(token), to,
                                                         detail::payload_of(std::forward<Bytes>(bytes)), options);
  }
  template <detail::buffer_sequence Bytes, detail::token_for<> Token = awaiting>
  auto send_datagram(const peer& to, Bytes&& bytes, Token&& token = {}) {
    return send_datagram(to, std::forward<Bytes>(bytes), send_options{}, std::forward<Token>(token));
  }

  /// Gives the next datagram that matches. Datagrams never match `recv`.
  template <detail::token_for<message> Token = awaiting>
  auto recv_datagram(recv_options options, Token&& token = {}) {
    return detail::initiate<detail::start_recv_datagram, message>(*driver_, std::forward<Token>(token), options);
  }
  template <detail::token_for<message> Token = awaiting>
  auto recv_datagram(Token&& token = {}) {
    return recv_datagram(recv_options{}, std::forward<Token>(token));
  }

  /// Runs `handler` at most once for each call to `id`, replacing any earlier handler. It takes a `message`, and
  /// returns a `reply`, a payload, `arguments` or nothing, directly or as an `asio::awaitable`. If it throws, the call
  /// fails.
  template <class Handler>
  void serve(handler_id id, Handler handler) {
    detail::set_handler(*driver_, id, detail::erase_handler(std::move(handler)));
  }
  /// Handlers that are running carry on.
  void stop_serving(handler_id id) { detail::set_handler(*driver_, id, {}); }

  /// Has the peer run a handler, and gives its reply. After a failure, `may_have_arrived` says whether it may have run.
  template <detail::buffer_sequence Bytes, detail::token_for<message> Token = awaiting>
  auto call(const peer& to, handler_id id, Bytes&& bytes, call_options options, Token&& token = {}) {
    return detail::initiate<detail::start_call, message>(*driver_, std::forward<Token>(token), to, id,
                                                         detail::payload_of(std::forward<Bytes>(bytes)), options);
  }
  template <detail::buffer_sequence Bytes, detail::token_for<message> Token = awaiting>
  auto call(const peer& to, handler_id id, Bytes&& bytes, Token&& token = {}) {
    return call(to, id, std::forward<Bytes>(bytes), call_options{}, std::forward<Token>(token));
  }

  /// Gives the sending end of a new channel, once the peer's endpoint knows of it; it need not be accepted yet.
  template <detail::token_for<channel> Token = awaiting>
  auto open_channel(const peer& to, channel_id id, channel_options options, Token&& token = {}) {
    return detail::initiate<detail::start_open_channel, channel>(*driver_, std::forward<Token>(token), to, id, options);
  }
  template <detail::token_for<channel> Token = awaiting>
  auto open_channel(const peer& to, channel_id id, Token&& token = {}) {
    return open_channel(to, id, channel_options{}, std::forward<Token>(token));
  }

  /// Gives the receiving end of the next channel that any peer opens with `id`.
  template <detail::token_for<channel> Token = awaiting>
  auto accept_channel(channel_id id, wait_options options, Token&& token = {}) {
    return detail::initiate<detail::start_accept_channel, channel>(*driver_, std::forward<Token>(token), id,
                                                                   options.timeout);
  }
  template <detail::token_for<channel> Token = awaiting>
  auto accept_channel(channel_id id, Token&& token = {}) {
    return accept_channel(id, wait_options{}, std::forward<Token>(token));
  }

  /// Lets peers that are given the region's descriptor reach `bytes`, which must outlive the region.
  template <detail::contiguous_bytes Bytes>
  region register_memory(Bytes& bytes, access rights) {
    return {driver_, detail::view_bytes<std::byte>(bytes), {}, rights};
  }
  /// The same, for a span or an Asio buffer.
  template <detail::contiguous_bytes Bytes>
    requires(std::is_trivially_copyable_v<Bytes> && detail::points_elsewhere<Bytes>)
  region register_memory(const Bytes&& bytes, access rights) {
    return register_memory(bytes, rights);
  }
  /// The same, for memory that the region owns.
  region register_memory(message&& memory, access rights) {
    const std::span<std::byte> bytes = memory.bytes();
    return {driver_, bytes, std::move(memory), rights};
  }

  /// Puts bytes in a peer's region, and completes when all are there. `where` is an offset, a list of `extent`s or a
  /// `strided`. A write that fails may have landed in part, and may still, until the region is revoked.
  template <detail::buffer_sequence Bytes, detail::token_for<> Token = awaiting>
  auto write(const peer& to, const remote_region& target, remote_layout where, Bytes&& bytes, write_options options,
             Token&& token = {}) {
    return detail::initiate<detail::start_write>(*driver_, std::forward<Token>(token), to, target, std::move(where),
                                                 detail::payload_of(std::forward<Bytes>(bytes)), options);
  }
  template <detail::buffer_sequence Bytes, detail::token_for<> Token = awaiting>
  auto write(const peer& to, const remote_region& target, remote_layout where, Bytes&& bytes, Token&& token = {}) {
    return write(to, target, std::move(where), std::forward<Bytes>(bytes), write_options{}, std::forward<Token>(token));
  }

  /// Fills `buffers` from a peer's region.
  template <detail::buffer_sequence Buffers, detail::token_for<> Token = awaiting>
  auto read(const peer& from, const remote_region& source, remote_layout where, Buffers&& buffers, wait_options options,
            Token&& token = {}) {
    return detail::initiate<detail::start_read>(*driver_, std::forward<Token>(token), from, source, std::move(where),
                                                detail::ranges_of<std::byte>(buffers), options.timeout);
  }
  template <detail::buffer_sequence Buffers, detail::token_for<> Token = awaiting>
  auto read(const peer& from, const remote_region& source, remote_layout where, Buffers&& buffers, Token&& token = {}) {
    return read(from, source, std::move(where), std::forward<Buffers>(buffers), wait_options{},
                std::forward<Token>(token));
  }

  /// Applies an operation, exactly once, to the `T` at `offset` of a peer's region, and gives its old value. It is
  /// atomic also against the peer's own threads, if they use std::atomic_ref.
  template <atomic_value T, detail::token_for<T> Token = awaiting>
  auto atomic(const peer& on, const remote_region& target, std::uint64_t offset, atomic_op operation, T operand,
              wait_options options, Token&& token = {}) {
    return detail::initiate<detail::start_atomic<T>, T>(
        *driver_, std::forward<Token>(token), on, placement{target, offset},
        detail::atomic_request::of(operation, operand), options.timeout);
  }
  template <atomic_value T, detail::token_for<T> Token = awaiting>
  auto atomic(const peer& on, const remote_region& target, std::uint64_t offset, atomic_op operation, T operand,
              Token&& token = {}) {
    return atomic(on, target, offset, operation, operand, wait_options{}, std::forward<Token>(token));
  }

  template <atomic_value T, detail::token_for<T> Token = awaiting>
  auto fetch_add(const peer& on, const remote_region& target, std::uint64_t offset, T operand, wait_options options,
                 Token&& token = {}) {
    return atomic(on, target, offset, atomic_op::add, operand, options, std::forward<Token>(token));
  }
  template <atomic_value T, detail::token_for<T> Token = awaiting>
  auto fetch_add(const peer& on, const remote_region& target, std::uint64_t offset, T operand, Token&& token = {}) {
    return fetch_add(on, target, offset, operand, wait_options{}, std::forward<Token>(token));
  }

  template <atomic_value T, detail::token_for<T> Token = awaiting>
  auto compare_swap(const peer& on, const remote_region& target, std::uint64_t offset, T expected,
                    std::type_identity_t<T> desired, swap_options options, Token&& token = {}) {
    return detail::initiate<detail::start_atomic<T>, T>(
        *driver_, std::forward<Token>(token), on, placement{target, offset},
        detail::atomic_request::of(options.when, expected, desired), options.timeout);
  }
  template <atomic_value T, detail::token_for<T> Token = awaiting>
  auto compare_swap(const peer& on, const remote_region& target, std::uint64_t offset, T expected,
                    std::type_identity_t<T> desired, Token&& token = {}) {
    return compare_swap(on, target, offset, expected, desired, swap_options{}, std::forward<Token>(token));
  }

  /// From now on, disturbs the packets that this endpoint sends; `{}` ends it. Throws errc::invalid_option.
  void inject_faults(const faults& chosen);

  /// Gives the peer's state once it differs from `last_seen`. Meanwhile the peer is pinged whenever it is quiet.
  template <detail::token_for<peer_state> Token = awaiting>
  auto state_change(const peer& whom, peer_state last_seen, wait_options options, Token&& token = {}) {
    return detail::initiate<detail::start_state_change, peer_state>(*driver_, std::forward<Token>(token), whom,
                                                                    last_seen, options.timeout);
  }
  template <detail::token_for<peer_state> Token = awaiting>
  auto state_change(const peer& whom, peer_state last_seen, Token&& token = {}) {
    return state_change(whom, last_seen, wait_options{}, std::forward<Token>(token));
  }

  /// Gives the oldest unread notice that a peer has come, gone or restarted. Meanwhile every quiet peer is pinged.
  template <detail::token_for<peer_notice> Token = awaiting>
  auto peer_event(wait_options options, Token&& token = {}) {
    return detail::initiate<detail::start_peer_event, peer_notice>(*driver_, std::forward<Token>(token),
                                                                   options.timeout);
  }
  template <detail::token_for<peer_notice> Token = awaiting>
  auto peer_event(Token&& token = {}) {
    return peer_event(wait_options{}, std::forward<Token>(token));
  }

  /// Refuses new work, lets handlers and sends finish, takes leave of each peer and frees the port. `recv` then yields
  /// what is held, and after that errc::closed. A timeout or cancellation ends whatever is left at once.
  template <detail::token_for<> Token = awaiting>
  auto close(wait_options options, Token&& token = {}) {
    return detail::initiate<detail::start_close>(*driver_, std::forward<Token>(token), options.timeout);
  }
  template <detail::token_for<> Token = awaiting>
  auto close(Token&& token = {}) {
    return close(wait_options{}, std::forward<Token>(token));
  }

 private:
  endpoint(detail::asio_build same, const executor_type& executor, std::string_view local,
           const endpoint_options& options);

  std::shared_ptr<runtime::driver> driver_;
};

/// The release of the library, such as "0.1.0".
std::string_view version() noexcept;

}  // namespace uet
