#include "runtime/open_link.hpp"

#include "base/failure.hpp"
#include "link/open.hpp"
#if UET_WITH_VERBS
#include "verbs/verbs_link.hpp"
#endif

namespace uet::runtime {
namespace {

/// Null if verbs is lacking and was not demanded.
std::unique_ptr<link::link> add_verbs(std::unique_ptr<link::socket_link>& udp, const endpoint_options& options,
                                      [[maybe_unused]] const link::tuning& sizes) {
#if UET_WITH_VERBS
  try {
    return std::make_unique<verbs::verbs_link>(udp, options,
                                               sizes.verbs_calls != nullptr ? *sizes.verbs_calls : verbs::calls{});
  } catch (const std::system_error& error) {
    if (options.backend == backend::verbs) throw;
    udp->explain_lack_of_verbs(verbs::explanation_in(error));
  }
#else
  const std::string lack = "this build of uet has no rdma-core; build it with -DUET_WITH_VERBS=ON";
  if (options.backend == backend::verbs) throw std::system_error{failure(errc::backend_unavailable, "verbs: " + lack)};
  udp->explain_lack_of_verbs(lack);
#endif
  return nullptr;
}

}  // namespace

std::unique_ptr<link::link> open_link(const address& local, const endpoint_options& options,
                                      const link::tuning& sizes) {
  std::unique_ptr<link::socket_link> udp = link::open_udp(local, options, sizes);
  if (options.backend == backend::verbs) return add_verbs(udp, options, sizes);
  if (options.backend != backend::automatic) {
    udp->explain_lack_of_verbs("another back end was asked for");
  } else if (local.ip.is_loopback() && options.verbs_device.empty()) {
    udp->explain_lack_of_verbs("the local address is a loopback one");
  } else if (std::unique_ptr<link::link> both = add_verbs(udp, options, sizes)) {
    return both;
  }
  return udp;
}

}  // namespace uet::runtime
