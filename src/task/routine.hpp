#pragma once

#include <coroutine>
#include <utility>

#include "base/containers.hpp"

namespace uet::task {

/// The core's coroutine. It runs once started or awaited, and ends early when its owner drops it.
class [[nodiscard]] routine {
 public:
  struct promise_type : cached {
    routine* owner = nullptr;
    std::coroutine_handle<> continuation = std::noop_coroutine();

    // The frame goes as soon as the work is done, so that an idle peer holds none.
    struct leave : std::suspend_always {
      static std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> self) noexcept {
        const std::coroutine_handle<> next = self.promise().continuation;
        self.promise().owner->stop();
        return next;
      }
    };

    routine get_return_object() { return routine{std::coroutine_handle<promise_type>::from_promise(*this)}; }
    static std::suspend_always initial_suspend() noexcept { return {}; }
    static leave final_suspend() noexcept { return {}; }
    static void return_void() {}
    static void unhandled_exception() { throw; }
  };

  routine() = default;
  routine(routine&& other) noexcept : frame_(std::exchange(other.frame_, {})) {}
  routine& operator=(routine&&) = delete;
  ~routine() { stop(); }

  bool running() const { return static_cast<bool>(frame_); }

  /// Takes over `work` and runs it up to its first wait.
  void start(routine work) {
    stop();
    frame_ = std::exchange(work.frame_, {});
    frame_.promise().owner = this;
    frame_.resume();
  }

  /// Must not be called from inside the routine itself.
  void stop() {
    if (frame_) std::exchange(frame_, {}).destroy();
  }

  static bool await_ready() { return false; }
  std::coroutine_handle<> await_suspend(std::coroutine_handle<> caller) {
    frame_.promise().owner = this;
    frame_.promise().continuation = caller;
    return frame_;
  }
  static void await_resume() {}

 private:
  explicit routine(std::coroutine_handle<promise_type> frame) : frame_(frame) {}

  std::coroutine_handle<promise_type> frame_;
};

}  // namespace uet::task
