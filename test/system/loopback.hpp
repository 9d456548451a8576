#pragma once

#include <functional>
#include <set>
#include <uet/uet.hpp>

#include "base/time.hpp"
#include "link/socket_link.hpp"
#include "support/outcome.hpp"
#include "support/pattern.hpp"
#include "support/waiting.hpp"

namespace uet::test {

/// The back end named by UET_BACKEND, or plain sockets. Skips the whole program if the host refuses it.
backend backend_under_test();
/// Containers often lack it.
bool has_ipv6();
std::set<std::string> entries_of(const char* directory);
/// How many sockets of this process are bound to a UDP port.
int sockets_on(std::uint16_t port);

/// Real endpoints on one context, which the test's own thread runs.
struct loopback {
  endpoint open(std::string_view local = "127.0.0.1:0", endpoint_options options = {}, const link::tuning& sizes = {});

  void run_until(const std::function<bool()>& done) { test::run_until(io, done); }
  void run_for(duration time);
  /// Requires that `run` would return.
  void run_out();
  template <class Result>
  std::error_code wait(const outcome<Result>& operation) {
    run_until([&operation] { return operation.done(); });
    return operation.error();
  }

  /// Sends `size` bytes, checks that they arrive intact, and gives their source.
  peer transfer(endpoint& from, const peer& to, endpoint& receiver, std::size_t size);
  peer transfer(endpoint& from, endpoint& to, std::size_t size) {
    return transfer(from, from.peer_at(to.local_address()), to, size);
  }
  message next_message(endpoint& receiver);

  asio::io_context io;
};

struct endpoint_pair : loopback {
  endpoint client = open();
  endpoint server = open();
  peer to_server = client.peer_at(server.local_address());
};

/// A UDP socket that is not the library's, to see and shape what is on the wire.
class plain_socket {
 public:
  struct datagram {
    address source;
    bytes data;
    int traffic_class = 0;
  };

  explicit plain_socket(std::string_view local = "127.0.0.1:0");

  const address& local() const { return local_; }
  void set(int level, int name, int value) const;
  void send(const address& to, std::span<const std::byte> data) const;
  std::optional<datagram> try_receive() const;
  datagram receive() const;

 private:
  address local_;
  int family_;
  link::descriptor socket_;
};

/// Requires that a descriptor becomes readable.
void await_readable(int descriptor);

}  // namespace uet::test
