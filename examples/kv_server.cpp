// A key-value store. Writes are calls; a read is a call to locate the value, and then a remote read.
#include <asio/signal_set.hpp>
#include <csignal>
#include <map>

#include "common.hpp"
#include "kv_protocol.hpp"

using namespace std::chrono_literals;

int main(int argc, char** argv) try {
  if (argc != 2 || argv[1][0] == '-') {
    std::cerr << "usage: kv_server ADDR:PORT\n";
    return 2;
  }
  asio::io_context io;
  uet::endpoint ep(io, argv[1]);
  std::map<std::string, uet::region, std::less<>> values;

  ep.serve(kv::put, [&](const uet::message& request) {
    const std::string_view key = request.text().substr(0, request.arguments()[0]);
    const std::string_view value = request.text().substr(key.size());
    // This revokes the old value's region, so a reader that is halfway gets an error, never a mixture.
    values[std::string{key}] = ep.register_memory(uet::message{value}, uet::access::read);
  });
  ep.serve(kv::locate, [&](const uet::message& key) {
    const auto found = values.find(key.text());
    return found != values.end() ? found->second.descriptor().encode() : uet::message{};
  });

  // Closing refuses new calls, and answers every one that was accepted.
  asio::signal_set stop(io, SIGINT, SIGTERM);
  stop.async_wait([&ep](std::error_code, int) { ep.close({.timeout = 10s}, asio::detached); });
  announce(ep);
  io.run();
  std::cout << values.size() << " keys stored\n";
} catch (const std::exception& error) {
  std::cerr << "kv_server: " << error.what() << '\n';
  return 1;
}
