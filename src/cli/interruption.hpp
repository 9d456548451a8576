#pragma once

#include <asio/signal_set.hpp>
#include <asio/steady_timer.hpp>
#include <csignal>

#include "running.hpp"

namespace uet::cli {

/// Runs a client's coroutine until it ends, or until `grace` after Ctrl-C. A second Ctrl-C kills the process.
class interruption {
 public:
  explicit interruption(asio::io_context& io) : io_(io), signals_(io, SIGINT, SIGTERM), last_moment_(io) {}

  void run(asio::awaitable<void> work) {
    signals_.async_wait([this](std::error_code /*error*/, int number) {
      signal_ = number;
      signals_.clear();
      last_moment_.expires_after(grace);
      last_moment_.async_wait([this](std::error_code /*error*/) { io_.stop(); });
    });
    asio::co_spawn(io_, std::move(work), [this](const std::exception_ptr& error) {
      io_.stop();
      rethrow(error);
    });
    io_.run();
  }

  bool happened() const { return signal_ != 0; }
  /// As a shell reports a signal.
  int exit_status() const { return happened() ? 128 + signal_ : 0; }

  clock::duration grace{};

 private:
  asio::io_context& io_;
  asio::signal_set signals_;
  asio::steady_timer last_moment_;
  int signal_ = 0;
};

}  // namespace uet::cli
