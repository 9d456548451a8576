#pragma once

#include <charconv>
#include <iostream>
#include <uet/uet.hpp>

/// Starts a coroutine whose exception, if it throws one, comes out of `io_context::run`.
inline void spawn(const asio::any_io_executor& executor, asio::awaitable<void> work) {
  asio::co_spawn(executor, std::move(work), [](const std::exception_ptr& error) {
    if (error) std::rethrow_exception(error);
  });
}

/// A peer's text, with its control characters escaped.
inline std::string printable(std::string_view text) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string shown;
  for (const char each : text) {
    const auto code = static_cast<unsigned char>(each);
    shown +=
        code >= ' ' && code != 0x7f ? std::string{each} : std::string{'\\', 'x', digits[code / 16], digits[code % 16]};
  }
  return shown;
}

inline void announce(const uet::endpoint& ep) {
  std::cout << "listening on " << ep.local_address().to_string() << '\n' << std::flush;
}

/// 0 if the text is anything else.
inline std::size_t positive_number(std::string_view text) {
  std::size_t number = 0;
  return std::from_chars(text.begin(), text.end(), number).ptr == text.end() ? number : 0;
}
