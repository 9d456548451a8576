#pragma once

#include <asio/any_io_executor.hpp>
#include <asio/awaitable.hpp>
#include <asio/io_context.hpp>
#include <asio/use_awaitable.hpp>
#include <memory>
#include <string_view>
#include <uet/detail/start.hpp>
#include <uet/error.hpp>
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
  explicit endpoint(const executor_type& executor, std::string_view local = ":0", const endpoint_options& options = {});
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

  /// Refuses new work, lets sends finish, takes leave of each peer and frees the port. `recv` then yields what is held,
  /// and after that errc::closed. A timeout or cancellation ends whatever is left at once.
  template <detail::token_for<> Token = awaiting>
  auto close(wait_options options, Token&& token = {}) {
    return detail::initiate<detail::start_close>(*driver_, std::forward<Token>(token), options.timeout);
  }
  template <detail::token_for<> Token = awaiting>
  auto close(Token&& token = {}) {
    return close(wait_options{}, std::forward<Token>(token));
  }

 private:
  std::shared_ptr<runtime::driver> driver_;
};

/// The release of the library, such as "0.1.0".
std::string_view version() noexcept;

}  // namespace uet
