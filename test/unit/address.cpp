#include <net/if.h>

#include <random>
#include <unordered_set>

#include "link/address_text.hpp"
#include "runtime/destinations.hpp"
#include "support/errors.hpp"

namespace uet::test {
namespace {

/// The address as it prints, or the complaint about it.
template <class Parse>
std::string verdict(Parse parse) {
  try {
    return parse().to_string();
  } catch (const std::system_error& error) {
    CHECK(error.code() == errc::invalid_address);
    return error.what();
  }
}

std::string parsed(std::string_view text) {
  return verdict([text] { return address::parse(text); });
}

std::string destination(std::string_view local, std::string_view text) {
  return verdict([=] {
    return runtime::destinations(address::parse(local), link::host_and_port::split(text).known_addresses(), text)[0];
  });
}

TEST_CASE("address: the forms that people type are understood") {
  CHECK(parsed("192.0.2.1:80") == "192.0.2.1:80");
  CHECK(parsed("192.0.2.1") == "192.0.2.1:4793");
  CHECK(parsed(" 192.0.2.1:65535\r\n") == "192.0.2.1:65535");
  CHECK(parsed("[::1]:80") == "[::1]:80");
  CHECK(parsed("[::1]") == "[::1]:4793");
  CHECK(parsed("::1") == "[::1]:4793");
  CHECK(parsed("2001:DB8:0:0:0:0:0:1") == "[2001:db8::1]:4793");
  CHECK(parsed("[::ffff:192.0.2.1]:80") == "192.0.2.1:80");
  CHECK(parsed("[fe80::1%7]:80") == "[fe80::1%7]:80");
  CHECK(parsed("fe80::1%lo") == fmt::format("[fe80::1%{}]:4793", if_nametoindex("lo")));
  CHECK(parsed("LocalHost:80") == "127.0.0.1:80");
  CHECK(parsed(":80") == "[::]:80");
  CHECK(parsed("*:0") == "[::]:0");
  CHECK(parsed("0.0.0.0") == "0.0.0.0:4793");
}

TEST_CASE("address: a mistake is quoted and named") {
  const std::vector<std::pair<std::string, std::string>> mistakes{{"", "empty"},
                                                                  {"  ", "empty"},
                                                                  {"4793", "for a port alone, write :4793"},
                                                                  {"192.0.2", "four numbers"},
                                                                  {"192.0.2.256:80", "four numbers"},
                                                                  {"192.0.2.1.80", "four numbers"},
                                                                  {"192.0.2.010", "four numbers"},
                                                                  {"192.0.2.1:", "port must be"},
                                                                  {"192.0.2.1:65536", "port must be"},
                                                                  {"192.0.2.1:-1", "port must be"},
                                                                  {"192.0.2.1:http", "port must be"},
                                                                  {"192.0.2.1:80/", "port must be"},
                                                                  {"192.0.2.1:99999999999999999999", "port must be"},
                                                                  {"192.0.2.1 80", "only letters"},
                                                                  {"192.0.2.1;80", "only letters"},
                                                                  {"192.0.2.1::80", "[::1]:4793"},
                                                                  {"udp://192.0.2.1:80", "no scheme"},
                                                                  {"[::1:80", "']' is missing"},
                                                                  {"[::1]80", "may follow"},
                                                                  {"[::g]:80", "not an IPv6 address"},
                                                                  {"[fe80::1%no-such-device]:80", "known interface"},
                                                                  {"server.example:80", "`connect` looks up names"}};
  for (const auto& mistake : mistakes) {
    const std::string complaint = parsed(mistake.first);
    CAPTURE(complaint);
    CHECK(mentions(complaint, '"' + mistake.first + '"'));
    CHECK(mentions(complaint, mistake.second));
  }
}

TEST_CASE("address: control characters are refused, and are escaped in the complaint") {
  using namespace std::string_view_literals;
  CHECK(mentions(parsed("192.0.2.1\0x:80"sv), "\\x00"));
  CHECK(mentions(parsed("\x1b[2J:80"), "\\x1b"));
}

TEST_CASE("address: random text is refused, or prints as something that means the same") {
  const std::vector<std::string> pieces{"[", "]",  ":", "::",      "%",  ".",    "0",    "1",        "fe80",
                                        " ", "lo", "*", "1.2.3.4", "80", "ffff", "\xff", "\xf0\x9f", "::ffff:"};
  std::mt19937 random{4};
  int accepted = 0;
  for (int attempt = 0; attempt < 5000; ++attempt) {
    std::string text;
    for (auto count = random() % 6; count != 0; --count) text += pieces[random() % pieces.size()];
    CAPTURE(text);
    if (const std::string printed = parsed(text); !mentions(printed, "invalid address")) {
      CHECK(address::parse(printed) == address::parse(text));
      ++accepted;
    }
  }
  CHECK(accepted > 100);
  CHECK(mentions(parsed("::ffff:192.0.2.1%1"), "invalid address"));
}

TEST_CASE("address: neighbouring hosts and ports spread over a hash table") {
  std::unordered_set<std::size_t> buckets;
  for (std::uint8_t host = 0; host < 32; ++host) {
    for (std::uint16_t port = 0; port < 32; ++port) {
      buckets.insert(address{.ip = ip_address::v4({10, 0, 0, host}), .port = port}.hash() % 4096);
    }
  }
  CHECK(buckets.size() > 850);
}

TEST_CASE("destination: it takes the form that its answers will come from") {
  CHECK(destination("127.0.0.1", "localhost:1") == "127.0.0.1:1");
  CHECK(destination("::1", "localhost:1") == "[::1]:1");
  CHECK(destination(":0", "0.0.0.0:1") == "127.0.0.1:1");
  CHECK(destination("0.0.0.0", ":1") == "127.0.0.1:1");
  CHECK(destination("::1", "[::]:1") == "[::1]:1");
  CHECK(destination(":0", "[2001:db8::1%3]:1") == "[2001:db8::1]:1");
  CHECK(destination("fe80::2%3", "[fe80::1]:1") == "[fe80::1%3]:1");
}

TEST_CASE("destination: one that could never answer is refused") {
  CHECK(mentions(destination(":0", "192.0.2.1:0"), "port cannot be 0"));
  CHECK(mentions(destination(":0", "224.0.0.1"), "multicast"));
  CHECK(mentions(destination(":0", "ff02::1"), "multicast"));
  CHECK(mentions(destination(":0", "255.255.255.255"), "broadcast"));
  CHECK(mentions(destination(":0", "fe80::1"), "needs its interface"));
  CHECK(mentions(destination("127.0.0.1", "::1"), "IP version"));
  CHECK(mentions(destination("::1", "127.0.0.1"), "IP version"));
}

}  // namespace
}  // namespace uet::test
