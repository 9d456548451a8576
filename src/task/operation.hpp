#pragma once

#include "base/containers.hpp"
#include "base/failure.hpp"
#include "base/list.hpp"
#include "task/environment.hpp"

namespace uet::task {

/// The part of an operation that faces its caller: one completion, a deadline and cancellation.
class operation : public cached, private detail::cancellable, private timer {
 public:
  operation(environment& env, detail::pending& caller, time_limit timeout)
      : timer(env.timers), env_(env), caller_(&caller), counted_(!caller.internal) {
    caller.operation = this;
    if (counted_) ++env.stats.operations;
    if (timeout) arm(deadline_after(env.now(), timeout));
  }

  /// False once the caller has its result, after which its buffers are out of bounds.
  bool awaited() const { return caller_ != nullptr; }

 protected:
  ~operation() { assert(!awaited()); }

  environment& env() const { return env_; }

  template <class Result>
  Result& result() {
    return std::get<0>(static_cast<detail::completion<Result>*>(caller_)->results);
  }

  void complete(std::error_code error) {
    disarm();
    if (counted_) --env_.stats.operations;
    env_.ready.push(*std::exchange(caller_, nullptr), error);
  }

  /// The deadline has passed, or the caller has cancelled. It must complete the operation.
  virtual void interrupt(std::error_code reason) = 0;
  /// Whether a peer may have seen some of it.
  virtual bool exposed() const { return false; }

 private:
  void expire() final { interrupt(failure(errc::timed_out)); }
  void cancel(bool only_if_unseen) final {
    if (!only_if_unseen || !exposed()) interrupt(env_.aborted);
  }

  environment& env_;
  detail::pending* caller_;
  bool counted_;  ///< Kept here, so that completing need not wait for the caller's memory.
};

/// An operation that only waits in a list for someone to finish it. It destroys itself when it completes.
template <class... Results>
class waiter final : public operation, public list_node<waiter<Results...>> {
 public:
  using queue = list<waiter>;

  /// `on_interrupt` runs after a timeout or cancellation has finished it.
  static void add(queue& line, environment& env, detail::completion<Results...>& caller, time_limit timeout,
                  std::function<void()> on_interrupt = {}) {
    line.push_back(*new waiter{line, env, caller, timeout, std::move(on_interrupt)});
  }
  static void finish_all(queue& line, std::error_code error, const Results&... values) {
    for (waiter& each : line) each.finish(error, values...);
  }

  void finish(std::error_code error, Results... values) {
    ((result<Results>() = std::move(values)), ...);
    complete(error);
    line_.erase(*this);
    delete this;
  }

 private:
  waiter(queue& line, environment& env, detail::pending& caller, time_limit timeout, std::function<void()> on_interrupt)
      : operation(env, caller, timeout), line_(line), on_interrupt_(std::move(on_interrupt)) {}

  void interrupt(std::error_code reason) override {
    const std::function<void()> after = std::move(on_interrupt_);
    finish(reason, Results{}...);
    if (after) after();
  }

  queue& line_;
  std::function<void()> on_interrupt_;
};

/// A completion for work that the library starts for itself.
template <class Function, class... Results>
class callback final : public cached, public detail::completion<Results...> {
 public:
  explicit callback(Function function) : function_(std::move(function)) { this->internal = true; }

  void invoke() override {
    const std::unique_ptr<callback> self{this};
    std::apply([this](Results&... each) { function_(this->error, std::move(each)...); }, this->results);
  }
  void discard() noexcept override { delete this; }

 private:
  Function function_;
};

template <class... Results, class Function>
detail::completion<Results...>& then(Function function) {
  return *new callback<Function, Results...>{std::move(function)};
}

}  // namespace uet::task
