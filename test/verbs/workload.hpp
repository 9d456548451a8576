#pragma once

#include <doctest/doctest.h>

#include <array>
#include <functional>
#include <uet/uet.hpp>

#include "base/time.hpp"
#include "support/outcome.hpp"
#include "support/waiting.hpp"

namespace uet::test {

/// Answers everything that a `client` does, for as long as the endpoint lives.
void start_serving(endpoint& server);

/// Work of every kind against a server, which checks that each byte arrives once, and in order where that is promised.
class client {
 public:
  struct server_view {
    endpoint_stats stats;
    bool on_verbs = false;
  };
  /// Called in the middle of a piece of work, while some of it is on its way.
  using interruption = std::function<void()>;
  using work = void (client::*)(const interruption&);

  client(asio::io_context& io, endpoint own) : io_(io), own_(std::move(own)) {}

  void aim_at(const address& server) { server_ = own_.peer_at(server); }
  std::error_code try_connect(const address& server);
  void connect(const address& server) { REQUIRE(try_connect(server) == std::error_code{}); }

  void messages(const interruption& midway);
  void calls(const interruption& midway);
  void channels(const interruption& midway);
  void remote_memory(const interruption& midway);
  static constexpr std::array<work, 4> every_kind{&client::messages, &client::calls, &client::channels,
                                                  &client::remote_memory};

  /// Does every kind of work, and checks from both sides' counters that UDP carried nothing but hellos and replies.
  void work_over_verbs_alone();
  /// Cuts the path in the middle of `kind`, and checks that the work ends over UDP and that verbs then returns.
  void fail_over(work kind, const interruption& cut, const interruption& heal);

  server_view ask_server();
  /// Keeps up a little traffic until both sides send over verbs.
  void await_verbs();

  endpoint& own() { return own_; }
  const peer& server() const { return server_; }
  peer_stats path() const { return own_.stats(server_); }

  template <class Result>
  std::error_code wait(const outcome<Result>& operation) {
    run_until(io_, [&operation] { return operation.done(); });
    return operation.error();
  }

 private:
  template <class Result>
  Result& require(const outcome<Result>& operation) {
    REQUIRE(wait(operation) == std::error_code{});
    return *operation;
  }
  void interrupt(const interruption& midway);
  message call(handler_id id);

  asio::io_context& io_;
  endpoint own_;
  peer server_;
};

/// What opening an endpoint with verbs demanded says, having checked that automatic mode reports the same and goes on.
std::string refusal_of_verbs(const std::function<endpoint(backend)>& open);

}  // namespace uet::test
