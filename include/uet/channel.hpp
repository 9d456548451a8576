#pragma once

#include <asio/use_awaitable.hpp>
#include <memory>
#include <optional>
#include <uet/detail/handler.hpp>
#include <uet/detail/payload.hpp>
#include <vector>

namespace uet {
namespace channels {
class end;
}

namespace detail {

using channel_end = std::shared_ptr<channels::end>;

void start_channel_send(runtime::driver& driver, const channel_end& end, payload&& data, time_limit timeout,
                        completion<std::uint64_t>& done);
/// Waits for all that has been sent, if `count` is empty.
void start_channel_acked(runtime::driver& driver, const channel_end& end, std::optional<std::uint64_t> count,
                         time_limit timeout, completion<std::uint64_t>& done);
void start_channel_close(runtime::driver& driver, const channel_end& end, time_limit timeout,
                         completion<std::uint64_t>& done);
void start_channel_recv(runtime::driver& driver, const channel_end& end, time_limit timeout, completion<message>& done);
void start_channel_recv_many(runtime::driver& driver, const channel_end& end, std::span<message> into,
                             time_limit timeout, completion<std::size_t>& done);

}  // namespace detail

/// One end of an ordered, one-way stream of messages: `open_channel` gives the end that sends, and `accept_channel` the
/// end that receives. Messages are numbered from 1, so a message's number is also the count up to it.
///
/// It is used on its endpoint's executor. It may outlive the endpoint, after which its operations fail.
class channel {
  using awaiting = asio::use_awaitable_t<>;

 public:
  /// Not open: only assignment, destruction and `operator bool` may follow.
  channel() = default;
  channel(channel&& other) noexcept = default;
  channel& operator=(channel&& other) noexcept;
  /// Unless `close` has completed, the other end gets errc::channel_broken, after the messages that it holds.
  ~channel();

  explicit operator bool() const noexcept { return end_ != nullptr; }
  uet::peer peer() const;

  /// Gives the message's number once it is in the window, having copied or taken its bytes.
  template <detail::buffer_sequence Bytes, detail::token_for<std::uint64_t> Token = awaiting>
  auto send(Bytes&& bytes, wait_options options, Token&& token = {}) {
    return detail::initiate<detail::start_channel_send, std::uint64_t>(
        *driver_, std::forward<Token>(token), end_, detail::payload_of(std::forward<Bytes>(bytes)), options.timeout);
  }
  template <detail::buffer_sequence Bytes, detail::token_for<std::uint64_t> Token = awaiting>
  auto send(Bytes&& bytes, Token&& token = {}) {
    return send(std::forward<Bytes>(bytes), wait_options{}, std::forward<Token>(token));
  }

  /// The same without waiting. Empty if `send` would have waited or failed; `bytes` is then as it was.
  template <detail::buffer_sequence Bytes>
  std::optional<std::uint64_t> try_send(const Bytes& bytes) {
    const std::uint64_t number = offer(detail::payload_of(bytes));
    return number != 0 ? std::optional{number} : std::nullopt;
  }

  /// Waits until the peer holds every message up to `number`. Gives the count acknowledged, also with an error.
  template <detail::token_for<std::uint64_t> Token = awaiting>
  auto acked(std::uint64_t number, wait_options options, Token&& token = {}) {
    return detail::initiate<detail::start_channel_acked, std::uint64_t>(*driver_, std::forward<Token>(token), end_,
                                                                        std::optional{number}, options.timeout);
  }
  template <detail::token_for<std::uint64_t> Token = awaiting>
  auto acked(std::uint64_t number, Token&& token = {}) {
    return acked(number, wait_options{}, std::forward<Token>(token));
  }

  /// `acked`, for every message given to `send` so far.
  template <detail::token_for<std::uint64_t> Token = awaiting>
  auto flush(wait_options options, Token&& token = {}) {
    return detail::initiate<detail::start_channel_acked, std::uint64_t>(
        *driver_, std::forward<Token>(token), end_, std::optional<std::uint64_t>{}, options.timeout);
  }
  template <detail::token_for<std::uint64_t> Token = awaiting>
  auto flush(Token&& token = {}) {
    return flush(wait_options{}, std::forward<Token>(token));
  }

  /// At the sending end: flushes, and tells the receiver that this is the end. At the receiving end: discards what is
  /// held and takes no more. Gives the count acknowledged, also with an error.
  template <detail::token_for<std::uint64_t> Token = awaiting>
  auto close(wait_options options, Token&& token = {}) {
    return detail::initiate<detail::start_channel_close, std::uint64_t>(*driver_, std::forward<Token>(token), end_,
                                                                        options.timeout);
  }
  template <detail::token_for<std::uint64_t> Token = awaiting>
  auto close(Token&& token = {}) {
    return close(wait_options{}, std::forward<Token>(token));
  }

  /// Gives the next message in order. After the last, errc::end_of_channel if the sender closed, or else the cause.
  template <detail::token_for<message> Token = awaiting>
  auto recv(wait_options options, Token&& token = {}) {
    return detail::initiate<detail::start_channel_recv, message>(*driver_, std::forward<Token>(token), end_,
                                                                 options.timeout);
  }
  template <detail::token_for<message> Token = awaiting>
  auto recv(Token&& token = {}) {
    return recv(wait_options{}, std::forward<Token>(token));
  }

  /// Waits for one message, fills `into` with as many as are here, and gives their count.
  template <detail::token_for<std::size_t> Token = awaiting>
  auto recv_many(std::span<message> into, wait_options options, Token&& token = {}) {
    return detail::initiate<detail::start_channel_recv_many, std::size_t>(*driver_, std::forward<Token>(token), end_,
                                                                          into, options.timeout);
  }
  template <detail::token_for<std::size_t> Token = awaiting>
  auto recv_many(std::span<message> into, Token&& token = {}) {
    return recv_many(into, wait_options{}, std::forward<Token>(token));
  }

 private:
  friend struct channel_access;

  std::uint64_t offer(const detail::payload& data);

  std::shared_ptr<runtime::driver> driver_;
  detail::channel_end end_;  // After the driver, whose state it refers to.
};

}  // namespace uet
