#pragma once

#include <iostream>
#include <uet/uet.hpp>

/// Starts a coroutine whose exception, if it throws one, comes out of `io_context::run`.
inline void spawn(const asio::any_io_executor& executor, asio::awaitable<void> work) {
  asio::co_spawn(executor, std::move(work), [](const std::exception_ptr& error) {
    if (error) std::rethrow_exception(error);
  });
}

inline void announce(const uet::endpoint& ep) {
  std::cout << "listening on " << ep.local_address().to_string() << '\n' << std::flush;
}
