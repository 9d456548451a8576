#include "runtime/open_link.hpp"

#include "base/failure.hpp"
#include "link/open.hpp"
#if UET_WITH_VERBS
#include "verbs/verbs_link.hpp"
#endif

namespace uet::runtime {
namespace {

std::unique_ptr<link::link> add_verbs([[maybe_unused]] std::unique_ptr<link::socket_link>& udp,
                                      [[maybe_unused]] const endpoint_options& options,
                                      [[maybe_unused]] const link::tuning& sizes) {
#if UET_WITH_VERBS
  return std::make_unique<verbs::verbs_link>(udp, options,
                                             sizes.verbs_calls != nullptr ? *sizes.verbs_calls : verbs::calls{});
#else
  throw std::system_error{failure(errc::backend_unavailable, "verbs: this build of uet has no rdma-core")};
#endif
}

bool is_loopback(const ip_address& ip) { return ip.is_v4() ? ip.bytes[12] == 127 : ip == ip_address::v6_loopback(); }

}  // namespace

std::unique_ptr<link::link> open_link(const address& local, const endpoint_options& options,
                                      const link::tuning& sizes) {
  std::unique_ptr<link::socket_link> udp = link::open_udp(local, options, sizes);
  if (options.backend == backend::verbs) return add_verbs(udp, options, sizes);
  if (options.backend != backend::automatic) {
    udp->explain_lack_of_verbs("another back end was asked for");
  } else if (is_loopback(local.ip) && options.verbs_device.empty()) {
    udp->explain_lack_of_verbs("the local address is a loopback one");
  } else {
    try {
      return add_verbs(udp, options, sizes);
    } catch (const std::system_error& error) {
      udp->explain_lack_of_verbs(error.what());
    }
  }
  return udp;
}

}  // namespace uet::runtime
