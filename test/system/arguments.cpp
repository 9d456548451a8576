#include <list>

#include "system/loopback.hpp"

namespace uet::test {
namespace {

struct argument_rig : endpoint_pair {
  template <class Bytes>
  void send(Bytes&& data) {
    client.send(to_server, std::forward<Bytes>(data), outcome<>{});
  }
  std::string received() { return std::string{next_message(server).text()}; }

  template <class Buffers>
  void receive_into(Buffers&& buffers, const char* text) {
    const outcome<message_info> filled;
    server.recv(std::forward<Buffers>(buffers), filled);
    send(message{text});
    CHECK_FALSE(wait(filled));
  }
};

TEST_CASE_FIXTURE(argument_rig, "arguments: send takes a buffer, a container, a view or a sequence of those") {
  const auto check = [this](const auto& data) {
    send(data);
    CHECK(received() == "abcd");
  };
  std::string text = "abcd";
  const std::vector<char> vector{text.begin(), text.end()};
  check(text);
  check(vector);
  check(asio::buffer(text));
  check(asio::const_buffer{"abcd", 4});
  check(std::string_view{text});
  check(std::span{vector});
  check(std::as_bytes(std::span{vector}));
  check(std::array{'a', 'b', 'c', 'd'});
  check(std::array{std::array{'a', 'b'}, std::array{'c', 'd'}});
  check(std::array{asio::buffer("ab", 2), asio::buffer("", 0), asio::buffer("cd", 2)});
  check(std::vector<std::string>{"a", "bcd"});
  check(std::list<std::string_view>{"", "abc", "d"});

  send(std::vector<asio::const_buffer>{});
  CHECK(received().empty());
  send(message{});
  CHECK(received().empty());
}

TEST_CASE_FIXTURE(argument_rig, "arguments: a message is shared when it is named, and taken when it is moved") {
  {
    message named{"abcd"};
    send(named);
    send(std::as_const(named));
    CHECK(named.text() == "abcd");
    send(std::move(named));
  }
  for (int i = 0; i < 3; ++i) CHECK(received() == "abcd");
}

TEST_CASE_FIXTURE(argument_rig, "arguments: a temporary that holds its own bytes is copied") {
  const auto check = [this](auto container, const auto& overwrite) {
    send(std::move(container));
    overwrite(container);  // NOLINT(bugprone-use-after-move): as its destruction would
    CHECK(received() == "abcd");
  };
  const auto first_byte = [](auto& container) { container.at(0) = 'x'; };
  check(std::string{"abcd"}, first_byte);
  check(std::vector{'a', 'b', 'c', 'd'}, first_byte);
  check(std::array{'a', 'b', 'c', 'd'}, first_byte);
  check(std::array<std::string, 2>{"ab", "cd"}, [](auto& parts) { parts[1] = "xx"; });
}

TEST_CASE_FIXTURE(argument_rig, "arguments: recv fills a buffer, a container, a view or a sequence of those") {
  std::string text(4, '-');
  receive_into(text, "aaaa");
  CHECK(text == "aaaa");
  receive_into(asio::buffer(text), "bbb");
  CHECK(text == "bbba");
  receive_into(std::span{text}.subspan(1), "c");
  CHECK(text == "bcba");
  const std::array backwards{asio::buffer(&text[2], 2), asio::buffer(text, 2)};
  receive_into(backwards, "1234");
  CHECK(text == "3412");

  std::vector<std::uint32_t> numbers(1);
  receive_into(numbers, "\1\1\1\1");
  CHECK(numbers[0] == 0x0101'0101);
  message owned{std::size_t{4}};
  receive_into(owned, "abcd");
  CHECK(owned.text() == "abcd");
}

TEST_CASE_FIXTURE(argument_rig, "arguments: options are braced, named or const, and are copied at the call") {
  send_options changing{.tag = 1};
  const send_options fixed{.tag = 2};
  client.send(to_server, message{"1"}, changing, outcome<>{});
  client.send(to_server, message{"2"}, fixed, outcome<>{});
  client.send(to_server, message{"3"}, {.tag = 3}, outcome<>{});
  client.send(to_server, message{"0"}, {}, outcome<>{});
  changing.tag = 9;
  for (recv_options wanted; wanted.tag < 4; ++wanted.tag) {
    const outcome<message> matched;
    server.recv(wanted, matched);
    CHECK_FALSE(wait(matched));
    CHECK(matched->text() == std::to_string(wanted.tag));
  }

  // With no token, options must not be taken for one.
  recv_options named;
  std::string buffer;
  static_assert(std::is_same_v<decltype(client.send(to_server, buffer, changing)), asio::awaitable<void>>);
  static_assert(std::is_same_v<decltype(server.recv(named)), asio::awaitable<message>>);
  static_assert(std::is_same_v<decltype(server.recv(buffer)), asio::awaitable<message_info>>);
  static_assert(std::is_same_v<decltype(server.recv(buffer, named)), asio::awaitable<message_info>>);
  static_assert(std::is_same_v<decltype(server.close({.timeout = 1s})), asio::awaitable<void>>);
}

}  // namespace
}  // namespace uet::test
