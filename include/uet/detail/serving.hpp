#pragma once

#include <asio/awaitable.hpp>
#include <asio/co_spawn.hpp>
#include <asio/detached.hpp>
#include <exception>
#include <functional>
#include <uet/detail/handler.hpp>
#include <uet/reply.hpp>

// Turns a user's handler, plain or coroutine, into the one form that the library calls.
namespace uet::detail {

/// The duty to answer one call. Dropping it fails the call.
class call_ticket {
 public:
  call_ticket(std::shared_ptr<runtime::driver> driver, std::uint64_t number) noexcept
      : driver_(std::move(driver)), number_(number) {}
  call_ticket(call_ticket&&) noexcept = default;
  call_ticket& operator=(call_ticket&&) = delete;
  ~call_ticket();

  void answer(reply&& result);
  template <class Payload>
    requires(!std::convertible_to<Payload, arguments>)  // A number is an argument, not the size of a message.
  void answer(Payload&& payload) {
    answer(reply{.payload = message{std::forward<Payload>(payload)}});
  }
  void answer(arguments numbers) { answer(reply{.arguments = numbers}); }
  void fail(const std::exception_ptr& thrown);

  const asio::any_io_executor& executor() const { return executor_of(*driver_); }

 private:
  std::shared_ptr<runtime::driver> driver_;
  std::uint64_t number_;
};

using call_handler = std::function<void(message, call_ticket)>;

/// An empty handler stops serving `id`.
void set_handler(runtime::driver& driver, handler_id id, call_handler handler);

template <class Handler>
decltype(auto) run_handler(Handler& handler, message& request) {
  if constexpr (std::is_invocable_v<Handler&, message&&>) {
    return handler(std::move(request));
  } else {
    return handler(request);
  }
}

template <class Result>
inline constexpr bool is_awaitable = false;
template <class T, class Executor>
inline constexpr bool is_awaitable<asio::awaitable<T, Executor>> = true;

// This frame keeps the handler's captures and the request alive, even if the handler is replaced meanwhile.
template <class Handler>
asio::awaitable<void> await_handler(std::shared_ptr<Handler> handler, message request, call_ticket ticket) {
  try {
    if constexpr (std::is_void_v<typename decltype(run_handler(*handler, request))::value_type>) {
      co_await run_handler(*handler, request);
      ticket.answer(reply{});
    } else {
      auto result = co_await run_handler(*handler, request);
      ticket.answer(std::move(result));
    }
  } catch (...) {
    ticket.fail(std::current_exception());
  }
}

template <class Handler>
call_handler erase_handler(Handler handler) {
  return [shared = std::make_shared<Handler>(std::move(handler))](message request, call_ticket ticket) {
    using result = decltype(run_handler(*shared, request));
    if constexpr (is_awaitable<result>) {
      const asio::any_io_executor executor = ticket.executor();
      asio::co_spawn(executor, await_handler(shared, std::move(request), std::move(ticket)), asio::detached);
    } else {
      try {
        if constexpr (std::is_void_v<result>) {
          run_handler(*shared, request);
          ticket.answer(reply{});
        } else {
          ticket.answer(run_handler(*shared, request));
        }
      } catch (...) {
        ticket.fail(std::current_exception());
      }
    }
  };
}

}  // namespace uet::detail
