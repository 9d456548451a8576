#include "verbs/calls.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include "base/failure.hpp"

namespace uet::verbs {
namespace {

constexpr std::string_view failure_prefix = "verbs: ";

}  // namespace

std::string explanation_in(const std::system_error& error) {
  const std::string text = error.what();
  const std::size_t start = text.find(failure_prefix);
  return start != std::string::npos ? text.substr(start + failure_prefix.size()) : text;
}

void fail(const std::string& explanation) {
  throw std::system_error{failure(errc::backend_unavailable, std::string{failure_prefix} + explanation)};
}

void fail(std::string_view step, int error, std::string remedy) {
  // Buffers and queues alike are pinned, and a limit of zero gives EPERM.
  rlimit limit{};
  if (remedy.empty() && (error == ENOMEM || error == EPERM) && getrlimit(RLIMIT_MEMLOCK, &limit) == 0) {
    remedy = limit.rlim_cur == RLIM_INFINITY
                 ? "the locked-memory limit is off, so the host or the device is short of memory"
                 : fmt::format("the locked-memory limit is {} KiB; raise `ulimit -l`", limit.rlim_cur >> 10);
  }
  fail(fmt::format("{}: {}{}{}", step, std::system_category().message(error), remedy.empty() ? "" : "; ", remedy));
}

}  // namespace uet::verbs
