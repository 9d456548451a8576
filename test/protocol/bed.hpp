// What the protocol tests share. It wraps the endpoint's templates once, so that each test file compiles quickly.
#pragma once

#include <asio/cancellation_signal.hpp>
#include <functional>
#include <optional>
#include <uet/sim.hpp>
#include <uet/uet.hpp>

#include "base/time.hpp"
#include "support/outcome.hpp"
#include "support/pattern.hpp"
#include "support/skip.hpp"

namespace uet::test {

/// An outcome that can be cancelled, and can have something follow it.
template <class Result = std::monostate>
class operation : public outcome<Result> {
 public:
  using sequel = std::function<void(std::error_code, Result&)>;
  using cancellation_slot_type = asio::cancellation_slot;

  void operator()(std::error_code error, Result result = {}) const {
    outcome<Result>::operator()(error, std::move(result));
    if (const sequel next = std::exchange(links_->next, nullptr)) next(error, **this);
  }
  cancellation_slot_type get_cancellation_slot() const { return links_->signal.slot(); }

  void cancel(asio::cancellation_type type = asio::cancellation_type::terminal) const { links_->signal.emit(type); }
  const operation& then(sequel next) const {
    links_->next = std::move(next);
    return *this;
  }

 private:
  struct links {
    asio::cancellation_signal signal;
    sequel next;
  };
  std::shared_ptr<links> links_ = std::make_shared<links>();
};

/// The operation whose handler `start` is given.
template <class Result = std::monostate, class Start>
operation<Result> begun(Start start) {
  operation<Result> result;
  start(result);
  return result;
}

/// Memory in separate blocks, so that a sanitizer sees an overrun of any one, and any use once it has gone.
class scattered {
 public:
  explicit scattered(std::size_t size, std::size_t blocks = 1);
  explicit scattered(const bytes& content, std::size_t blocks = 1);

  const std::vector<std::span<std::byte>>& spans() const { return spans_; }
  bool starts_with(std::span<const std::byte> expected) const;

 private:
  std::vector<bytes> blocks_;
  std::vector<std::span<std::byte>> spans_;
};

/// An address on the simulated network, and the endpoint that lives there now.
class node {
 public:
  node(sim::network& net, const std::string& where, const endpoint_options& chosen = {});

  operator const address&() const { return where_; }  // NOLINT(*-explicit-*): a node stands for its address
  std::string name() const { return where_.to_string(); }
  endpoint* operator->() { return &*endpoint_; }
  peer handle(const address& other) const { return endpoint_->peer_at(other); }
  endpoint_stats stats() const { return endpoint_->stats(); }
  peer_stats stats(const address& other) const { return endpoint_->stats(handle(other)); }
  peer_state state(const address& other) const { return endpoint_->state(handle(other)); }

  bool running() const { return endpoint_.has_value(); }
  void start();
  void crash();
  void destroy() { endpoint_.reset(); }
  void restart();

  operation<> send(const address& to, message content, const send_options& how = {});
  operation<> send(const address& to, const scattered& content, const send_options& how = {});
  operation<message> recv(const recv_options& which = {});
  operation<message_info> recv(const scattered& into, const recv_options& which = {});
  operation<> send_datagram(const address& to, message content, const send_options& how = {});
  operation<message> recv_datagram(const recv_options& which = {});
  operation<peer> connect(std::string_view name, const connect_options& how = {});
  operation<peer_state> state_change(const address& other, peer_state last_seen, const wait_options& how = {});
  operation<peer_notice> peer_event(const wait_options& how = {});
  operation<> close(const wait_options& how = {});

  /// Gives every message to `take`, until a receive fails.
  void keep_receiving(std::function<void(message&)> take, const recv_options& which = {});
  /// The loop of the echo server.
  void echo();

  endpoint_options options;  ///< For the next `start`.

 private:
  sim::network& net_;
  address where_;
  std::optional<endpoint> endpoint_;
};

/// Two endpoints on a network of their own.
struct bed {
  explicit bed(const endpoint_options& options = {}, const sim::conditions& faults = {}, std::uint64_t seed = 1);
  bed(const bed&) = delete;
  bed& operator=(const bed&) = delete;
  ~bed();

  /// Runs until the operation completes, which it must, and gives its error.
  template <class Result>
  std::error_code wait(const operation<Result>& pending, duration limit = 60s) {
    run_until([&pending] { return pending.done(); }, limit);
    return pending.error();
  }
  /// Runs until the operation succeeds, which it must, and gives its result.
  template <class Result>
  Result get(const operation<Result>& pending, duration limit = 60s) {
    require_success(wait(pending, limit));
    return std::move(*pending);
  }
  void get_all(const std::vector<operation<>>& pending);
  void run_until(const std::function<bool()>& done, duration limit = 60s);
  /// The virtual time that `action` takes.
  duration time(const std::function<void()>& action);

  /// Connects `a` to `b`, and lets the last packets of that land.
  void connect();
  /// Sends one message, and checks that it is the next to arrive.
  void transfer(node& from, node& to, std::size_t size = 64);
  /// Checks that the network goes quiet with all memory returned.
  void settle();

  sim::network net;
  node a;
  node b;

 private:
  static void require_success(std::error_code error);
};

message patterned_message(std::size_t size, std::uint64_t seed = 0);
bool is_patterned(const message& content, std::size_t size, std::uint64_t seed = 0);
std::size_t count_done(const std::vector<operation<>>& operations);
void check_holds_nothing(const node& each);

}  // namespace uet::test

template <>
struct doctest::StringMaker<uet::duration> {
  static String convert(uet::duration time) { return (std::to_string(time.count() / 1000) + " us").c_str(); }
};
