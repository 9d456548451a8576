// Looking at errors, and printing them when a check fails.
#pragma once

#include <doctest/doctest.h>

#include <functional>
#include <string>
#include <system_error>
#include <uet/error.hpp>

template <>
struct doctest::StringMaker<std::error_code> {
  static String convert(const std::error_code& error) { return error.message().c_str(); }
};

template <>
struct doctest::StringMaker<uet::errc> {
  static String convert(uet::errc cause) { return make_error_condition(cause).message().c_str(); }
};

/// Checks that an error has this cause, and knows that nothing arrived.
#define CHECK_REFUSED(error, cause)              \
  do {                                           \
    const std::error_code refusal = (error);     \
    CHECK_MESSAGE(refusal == (cause), refusal);  \
    CHECK_FALSE(uet::may_have_arrived(refusal)); \
  } while (false)

namespace uet::test {

inline bool mentions(const std::string& text, std::string_view part) { return text.find(part) != std::string::npos; }

/// The error that `action` throws.
inline std::system_error thrown_by(const std::function<void()>& action) {
  try {
    action();
  } catch (const std::system_error& error) {
    return error;
  }
  return {std::error_code{}, "nothing was thrown"};
}

/// Checks that `action` throws for this cause, and gives its words.
inline std::string complaint_of(errc cause, const std::function<void()>& action) {
  const std::system_error error = thrown_by(action);
  CHECK_MESSAGE(error.code() == cause, std::string{error.what()});
  return error.what();
}

inline void check_names(std::error_code error, errc cause, std::initializer_list<std::string_view> particulars) {
  INFO(error);
  CHECK(error == cause);
  for (const std::string_view each : particulars) CHECK(mentions(error.message(), each));
}

}  // namespace uet::test
