// What any build does on any host, with rdma-core or without, and with a device or without.
#include "verbs/workload.hpp"

namespace uet::test {
namespace {

TEST_CASE("this host: an endpoint that lacks verbs says why and works, and a demand for it is an error") {
  asio::io_context io;
  const auto open = [&io](backend kind) {
    return endpoint{io, "127.0.0.1:0", {.backend = kind, .verbs_device = "no_such_device"}};
  };
  const std::string refusal = refusal_of_verbs(open);
  CHECK_MESSAGE(mentions(refusal, UET_WITH_VERBS ? "device" : "this build of uet has no rdma-core"), refusal);

  endpoint server = open(backend::automatic);
  start_serving(server);
  client user{io, open(backend::automatic)};
  user.connect(server.local_address());
  user.calls([] {});
  CHECK(!user.path().on_verbs);
}

}  // namespace
}  // namespace uet::test
