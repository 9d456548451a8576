#pragma once

#include <optional>
#include <string>
#include <uet/uet.hpp>
#include <vector>

namespace uet::test {

/// Why this host or build refuses a back end, if it does.
inline std::optional<std::string> refusal_of(backend kind) {
  try {
    asio::io_context io;
    const endpoint trial{io, "127.0.0.1:0", {.backend = kind}};
    return std::nullopt;
  } catch (const std::system_error& error) {
    if (error.code() != errc::backend_unavailable) throw;
    return error.what();
  }
}

inline std::vector<backend> available_backends() {
  if (refusal_of(backend::uring)) return {backend::socket};
  return {backend::socket, backend::uring};
}

}  // namespace uet::test
