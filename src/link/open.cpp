#include "link/open.hpp"

#include "base/failure.hpp"
#if UET_WITH_URING
#include "link/uring_link.hpp"
#endif

namespace uet::link {

std::unique_ptr<socket_link> open_udp(const address& local, const endpoint_options& options, const tuning& sizes) {
  udp_socket socket{local, options};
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
