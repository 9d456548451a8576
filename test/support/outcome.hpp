#pragma once

#include <doctest/doctest.h>

#include <memory>
#include <system_error>
#include <variant>

#include "support/errors.hpp"

namespace uet::test {

/// A completion handler that records its result. Copies share it, so pass it to an operation and keep it to look at.
template <class Result = std::monostate>
class outcome {
 public:
  void operator()(std::error_code error, Result result = {}) const {
    ++state_->completions;
    CHECK_MESSAGE(state_->completions == 1, "an operation completed twice");
    state_->error = error;
    state_->result = std::move(result);
  }

  bool done() const { return state_->completions != 0; }
  bool succeeded() const { return done() && !state_->error; }
  std::error_code error() const { return state_->error; }
  Result& operator*() const { return state_->result; }
  Result* operator->() const { return &state_->result; }

 private:
  struct state {
    int completions = 0;
    std::error_code error;
    Result result{};
  };
  std::shared_ptr<state> state_ = std::make_shared<state>();
};

}  // namespace uet::test
