#include "link/open.hpp"

#include <thread>

#include "base/failure.hpp"
#include "base/time.hpp"
#if UET_WITH_URING
#include "link/uring_link.hpp"
#endif

namespace uet::link {
namespace {

// The kernel takes a killed process's ring down in the background, and until then its receive holds the port.
udp_socket bind_patiently(const address& local, const endpoint_options& options) {
  for (auto pause = 1ms;; pause *= 2) {
    try {
      return udp_socket{local, options};
    } catch (const std::system_error& error) {
      if (error.code() != std::errc::address_in_use || pause > 256ms) throw;
    }
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace

std::unique_ptr<socket_link> open_udp(const address& local, const endpoint_options& options, const tuning& sizes) {
  udp_socket socket = bind_patiently(local, options);
  if (options.backend == backend::socket) return std::make_unique<socket_link>(std::move(socket), sizes);

  std::string obstacle = "this build of uet has no liburing";
#if UET_WITH_URING
  std::unique_ptr<uring> ring;
  try {
    ring = std::make_unique<uring>(sizes);
  } catch (const std::system_error& error) {
    obstacle = error.what();
  }
  if (ring) return std::make_unique<uring_link>(std::move(socket), sizes, std::move(ring));
#endif
  obstacle = "uring: " + obstacle;
  if (options.backend == backend::uring) {
    throw std::system_error{failure(errc::backend_unavailable, obstacle + "; the socket back end needs none of this")};
  }
  return std::make_unique<socket_link>(std::move(socket), sizes, obstacle);
}

}  // namespace uet::link
