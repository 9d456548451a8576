#pragma once

#include <asio/any_io_executor.hpp>
#include <asio/associated_allocator.hpp>
#include <asio/associated_cancellation_slot.hpp>
#include <asio/associated_executor.hpp>
#include <asio/async_result.hpp>
#include <asio/dispatch.hpp>
#include <asio/executor_work_guard.hpp>
#include <memory>
#include <optional>
#include <uet/detail/block_cache.hpp>
#include <uet/detail/completion.hpp>
#include <uet/options.hpp>

namespace uet::runtime {
class driver;
}

namespace uet::detail {

const asio::any_io_executor& executor_of(const runtime::driver& driver) noexcept;
void cancel(runtime::driver& driver, pending& handler, bool only_if_unseen);

/// Older Asio takes any type for a token, so options must be ruled out by name.
template <class Token, class... Results>
concept token_for =
    !operation_options::contains<Token> && asio::completion_token_for<Token, void(std::error_code, Results...)>;

/// Holds an Asio handler with its executor, allocator and cancellation slot until its operation ends.
template <class Handler, class... Results>
class stored_handler final : public completion<Results...> {
  using executor = asio::associated_executor_t<Handler, asio::any_io_executor>;
  using allocator = typename std::allocator_traits<
      asio::associated_allocator_t<Handler, cached_allocator<std::byte>>>::template rebind_alloc<stored_handler>;

 public:
  static stored_handler& make(Handler handler, runtime::driver& driver) {
    stored_handler* memory = allocator_of(handler).allocate(1);
    return *std::construct_at(memory, std::move(handler), driver);
  }

  stored_handler(Handler&& handler, runtime::driver& driver) : handler_(std::move(handler)) {
    const asio::any_io_executor& home = executor_of(driver);
    if (const executor own = asio::get_associated_executor(handler_, home); !is_home(own, home)) {
      elsewhere_.emplace(own);
    }
    if (auto slot = asio::get_associated_cancellation_slot(handler_); slot.is_connected()) {
      slot.assign([&driver, this](asio::cancellation_type type) {
        if (type != asio::cancellation_type::none) cancel(driver, *this, type == asio::cancellation_type::total);
      });
    }
  }

  void invoke() override {
    asio::get_associated_cancellation_slot(handler_).clear();
    allocator memory = allocator_of(handler_);
    auto elsewhere = std::move(elsewhere_);
    bound_call call{std::move(handler_), this->error, std::move(this->results)};
    destroy(memory);  // First, so that the handler's next operation can reuse the memory.
    if (elsewhere) {
      asio::dispatch(elsewhere->get_executor(), std::move(call));
    } else {
      call();
    }
  }

  void discard() noexcept override {
    allocator memory = allocator_of(handler_);
    [[maybe_unused]] const Handler may_own_the_memory = std::move(handler_);
    destroy(memory);
  }

 private:
  /// Keeps the handler's allocator, for the trip to another executor.
  struct bound_call {
    using allocator_type = allocator;
    allocator_type get_allocator() const { return allocator_of(handler); }

    void operator()() {
      std::apply([this](Results&... each) { std::move(handler)(error, std::move(each)...); }, results);
    }

    Handler handler;
    std::error_code error;
    std::tuple<Results...> results;
  };

  static allocator allocator_of(const Handler& handler) {
    return allocator(asio::get_associated_allocator(handler, cached_allocator<std::byte>{}));
  }

  static bool is_home(const executor& own, const asio::any_io_executor& home) {
    if constexpr (std::is_same_v<executor, asio::any_io_executor>) {
      return own == home;
    } else {
      return false;  // Dispatching runs it inline if it is the same after all.
    }
  }

  void destroy(allocator& memory) noexcept {
    std::destroy_at(this);
    memory.deallocate(this, 1);
  }

  Handler handler_;
  std::optional<asio::executor_work_guard<executor>> elsewhere_;
};

/// Starts `Start(driver, args..., completion)` when the token says so.
template <auto Start, class... Results, class Token, class... Args>
auto initiate(runtime::driver& driver, Token&& token, Args&&... args) {
  auto start = [&driver]<class Handler>(Handler&& handler, auto&&... arguments) {
    Start(driver, std::forward<decltype(arguments)>(arguments)...,
          stored_handler<std::decay_t<Handler>, Results...>::make(std::forward<Handler>(handler), driver));
  };
  return asio::async_initiate<Token, void(std::error_code, Results...)>(start, token, std::forward<Args>(args)...);
}

}  // namespace uet::detail
