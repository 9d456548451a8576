// A client of kv_server.
#include <asio/redirect_error.hpp>
#include <span>

#include "common.hpp"
#include "kv_protocol.hpp"

using namespace std::chrono_literals;

namespace {

asio::awaitable<void> put(uet::endpoint& ep, uet::peer server, std::string_view key, std::string_view value) {
  const std::array parts{key, value};
  co_await ep.call(server, kv::put, parts, {.arguments = {key.size()}, .timeout = 5s});
}

asio::awaitable<std::string> get(uet::endpoint& ep, uet::peer server, std::string_view key) {
  for (;;) {
    const uet::message located = co_await ep.call(server, kv::locate, key, {.timeout = 5s});
    if (located.empty()) throw std::runtime_error{"no such key"};
    const auto region = uet::remote_region::decode(located.bytes());
    std::string value(region.size, '\0');
    std::error_code error;
    co_await ep.read(server, region, 0, value, {.timeout = 5s}, asio::redirect_error(asio::use_awaitable, error));
    if (!error) co_return value;
    if (error != uet::errc::bad_key) throw std::system_error{error};  // A bad key means that it was just replaced.
  }
}

struct load {
  std::uint64_t wanted = 0;
  std::uint64_t started = 0;
  std::uint64_t stored = 0;
  int writers = 64;
  std::string first_error;
};

asio::awaitable<void> put_many(uet::endpoint& ep, uet::peer server, load& shared) {
  try {
    for (; shared.started < shared.wanted; ++shared.stored) {
      const std::string key = "key" + std::to_string(shared.started++);
      co_await put(ep, server, key, key);
    }
  } catch (const std::system_error& error) {
    if (shared.first_error.empty()) shared.first_error = error.what();
  }
  if (--shared.writers != 0) co_return;
  std::cout << shared.stored << " keys stored\n";
  co_await ep.close();
  if (!shared.first_error.empty()) throw std::runtime_error{shared.first_error};
}

asio::awaitable<void> obey(uet::endpoint& ep, std::span<char*> words, load& shared) {
  const uet::peer server = co_await ep.connect(words[0], {.timeout = 5s});
  const std::string_view command = words[1];
  if (command == "fill") {
    for (int i = shared.writers; i != 0; --i) spawn(ep.get_executor(), put_many(ep, server, shared));
    co_return;
  }
  if (command == "put") {
    co_await put(ep, server, words[2], words[3]);
  } else {
    const std::string value = co_await get(ep, server, words[2]);
    std::cout << printable(value) << '\n';
  }
  co_await ep.close();
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string_view command = argc > 2 ? argv[2] : "";
  load shared{.wanted = command == "fill" && argc == 4 ? positive_number(argv[3]) : 0};
  if (shared.wanted == 0 && !(command == "put" && argc == 5) && !(command == "get" && argc == 4)) {
    std::cerr << "usage: kv_client ADDR:PORT put KEY VALUE | get KEY | fill COUNT\n";
    return 2;
  }
  asio::io_context io;
  uet::endpoint ep(io);
  spawn(io.get_executor(), obey(ep, {argv + 1, argv + argc}, shared));
  io.run();
} catch (const std::exception& error) {
  std::cerr << "kv_client: " << error.what() << '\n';
  return 1;
}
