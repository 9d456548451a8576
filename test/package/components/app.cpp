// Uses each optional part of the package.
#include <uet/format.hpp>
#include <uet/pmix.hpp>
#include <uet/sim.hpp>

namespace {

asio::awaitable<void> greet(uet::endpoint& from, uet::endpoint& to) {
  co_await from.send(from.peer_at(to.local_address()), std::string_view{"hi"});
  const uet::message arrived = co_await to.recv();
  fmt::print("{} from {}\n", arrived.text(), arrived.source());
}

}  // namespace

int main() {
  uet::sim::network net;
  uet::endpoint a = net.open("10.0.0.1");
  uet::endpoint b = net.open("10.0.0.2");
  net.run(greet(a, b));
  try {
    const uet::pmix::job job{net.io()};
  } catch (const std::system_error& error) {
    fmt::print("{}\n", error.what());
  }
}
