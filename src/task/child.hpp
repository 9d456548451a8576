#pragma once

#include <functional>
#include <memory>

#include "base/containers.hpp"
#include "task/environment.hpp"

namespace uet::task {

/// An operation that another runs as one of its steps. The owner may go at any time, which cancels the step.
template <class Owner, class... Results>
class child {
 public:
  using handler = void (Owner::*)(std::error_code, Results...);

  child() = default;
  child(const child&) = delete;
  child& operator=(const child&) = delete;
  ~child() { cancel(); }

  /// The completion to start the step with.
  detail::completion<Results...>& start(Owner& owner, handler on_done) {
    assert(!running());
    return *(link_ = new link{*this, owner, on_done});
  }

  /// Until the owner has been told the result.
  bool running() const { return link_ != nullptr; }
  /// The result, if it is decided and only waits for its turn to be reported.
  detail::completion<Results...>* decided() const { return running() && link_->operation == nullptr ? link_ : nullptr; }

  /// Ends the step without telling the owner, and returns how it ended.
  std::error_code cancel() {
    if (!running()) return {};
    link& ended = *std::exchange(link_, nullptr);
    ended.parent = nullptr;
    if (ended.operation != nullptr) ended.operation->cancel(false);
    return ended.error;
  }

 private:
  struct link final : cached, detail::completion<Results...> {
    link(child& of, Owner& whom, handler function) : parent(&of), owner(whom), on_done(function) {
      this->internal = true;
    }

    void invoke() override {
      const std::unique_ptr<link> self{this};
      if (parent == nullptr) return;
      parent->link_ = nullptr;
      // Not `.*`, which g++ 12 compiles wrongly here under UndefinedBehaviorSanitizer.
      std::apply([this](Results&... each) { std::invoke(on_done, owner, this->error, std::move(each)...); },
                 this->results);
    }
    void discard() noexcept override {
      if (parent != nullptr) parent->link_ = nullptr;
      delete this;
    }

    child* parent;
    Owner& owner;
    handler on_done;
  };

  link* link_ = nullptr;
};

}  // namespace uet::task
