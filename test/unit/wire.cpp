#include <random>
#include <set>

#include "unit/codec.hpp"
#include "wire/padding.hpp"

namespace uet::test {
namespace {

bytes random_bytes(std::mt19937& random, std::size_t size) {
  bytes data(size);
  for (std::byte& each : data) each = static_cast<std::byte>(random());
  return data;
}

/// Calls `check` with those of many random datagrams that decode.
template <class Check>
void for_random_packets(unsigned seed, int attempts, Check check) {
  std::mt19937 random{seed};
  int checked = 0;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    const bytes datagram = random_bytes(random, random() % 140);
    if (wire::packet decoded; wire::decode(datagram, decoded)) {
      INFO(hex(datagram));
      check(datagram, decoded);
      ++checked;
    }
  }
  CHECK(checked > attempts / 20);
}

TEST_CASE("codec: whatever decodes keeps every field through a round trip, and loses only reserved bits") {
  std::set<std::string> types;
  for_random_packets(1, 20'000, [&types](const bytes& datagram, const wire::packet& decoded) {
    const bytes again = encoded(decoded);
    wire::packet second;
    REQUIRE(wire::decode(again, second));
    CHECK(fields_of(second) == fields_of(decoded));
    CHECK(wire::consistent(second) == wire::consistent(decoded));
    CHECK(
        std::ranges::equal(again, datagram, [](std::byte ours, std::byte theirs) { return (ours & theirs) == ours; }));
    types.insert(fields_of(decoded)["pds.type"]);
  });
  CHECK(types.size() == 13);  // All but the encryption header.
}

TEST_CASE("codec: a packet cut anywhere in its headers is refused") {
  for_random_packets(2, 5000, [](const bytes& datagram, const wire::packet& whole) {
    const std::size_t headers = datagram.size() - whole.data.size();
    for (std::size_t size = 0; size <= headers; ++size) {
      const bytes cut(datagram.data(), datagram.data() + size);  // A copy, so that reading past it is caught.
      wire::packet decoded;
      CHECK(wire::decode(cut, decoded) == (size == headers));
    }
  });
}

TEST_CASE("codec: nothing of one packet is left over in the next") {
  wire::packet reused;
  for_random_packets(3, 5000, [&reused](const bytes& datagram, const wire::packet& fresh) {
    REQUIRE(wire::decode(datagram, reused));
    CHECK(encoded(reused) == encoded(fresh));
  });
}

TEST_CASE("codec: reserved packet types and next headers are refused") {
  const auto decodes = [](unsigned type, unsigned next) {
    bytes datagram(128);
    datagram[0] = static_cast<std::byte>(type << 3 | next >> 1);
    datagram[1] = static_cast<std::byte>(next << 7);
    wire::packet decoded;
    return wire::decode(datagram, decoded);
  };
  for (unsigned type = 0; type < 32; ++type) CHECK(decodes(type, 0) == (type >= 2 && type <= 14));
  for (unsigned next = 0; next < 16; ++next) CHECK(decodes(2, next) == (next <= 6));
  for (unsigned control = 0; control < 16; ++control) CHECK(decodes(11, control) == (control <= 9));
}

TEST_CASE("codec: lengths and offsets must agree with the data") {
  const auto accepted = [](wire::ses_request header, std::size_t size) {
    const bytes data(size);
    header.opcode = wire::opcode::send;
    return wire::consistent({.pds = wire::request{}, .ses = header, .data = data});
  };
  CHECK(accepted({.request_length = 0}, 0));
  CHECK(accepted({.request_length = 10}, 10));
  CHECK(accepted({.eom = false, .request_length = 11}, 10));
  CHECK(accepted({.som = false, .payload_length = 4, .message_offset = 6, .request_length = 10}, 4));

  CHECK_FALSE(accepted({.request_length = 9}, 10));
  CHECK_FALSE(accepted({.request_length = 11}, 10));
  CHECK_FALSE(accepted({.ver = 1, .request_length = 10}, 10));
  CHECK_FALSE(accepted({.eom = false, .request_length = 10}, 10));
  CHECK_FALSE(accepted({.eom = false, .request_length = 10}, 0));
  CHECK_FALSE(accepted({.request_length = wire::max_payload + 1}, wire::max_payload + 1));
  CHECK_FALSE(accepted({.som = false, .payload_length = 5, .message_offset = 6, .request_length = 10}, 4));
  CHECK_FALSE(accepted({.som = false, .payload_length = 4, .message_offset = 0xffff'fffe, .request_length = 2}, 4));

  CHECK_FALSE(wire::consistent({.pds = wire::request{}}));
  CHECK_FALSE(wire::consistent({.pds = wire::ack{}, .ses = wire::ses_request{}}));
  CHECK_FALSE(wire::consistent({.pds = wire::uud{}, .ses = wire::ses_response{}}));
  CHECK_FALSE(wire::consistent({.pds = wire::ack{}, .ses = wire::ses_response{.payload_length = 1}}));
}

TEST_CASE("codec: only well-formed padding is taken off, and only where the headers state a length") {
  const auto stripped = [](wire::packet headers, std::size_t padding, std::optional<std::size_t> spoilt = {}) {
    bytes data(10 + padding);
    data[10] = wire::longest_padding.front();
    if (spoilt) data[10 + *spoilt] ^= std::byte{1};
    headers.data = data;
    const std::size_t count = wire::strip_padding(headers);
    CHECK(headers.data.size() == data.size() - count);
    return count;
  };
  const wire::request rud;
  const wire::ses_request whole{.opcode = wire::opcode::send, .request_length = 10};
  for (const std::size_t padding : {1U, 2U, 1024U}) {
    CHECK(stripped({rud, whole}, padding) == padding);
    CHECK(stripped({rud, wire::ses_response{.payload_length = 10}}, padding) == padding);
    CHECK(stripped({rud, whole}, padding, 0) == 0);
    CHECK(stripped({rud, whole}, padding, padding - 1) == 0);
  }
  CHECK(stripped({rud, whole}, 1025) == 0);
  CHECK(stripped({wire::rudi{}, whole}, 5) == 0);
  CHECK(stripped({rud, wire::ses_request{.opcode = wire::opcode::send, .eom = false, .request_length = 10}}, 5) == 0);
  CHECK(stripped({rud, wire::ses_request{.opcode = wire::opcode::read, .request_length = 10}}, 5) == 0);
}

TEST_CASE("codec: sequence numbers keep their distance across the wrap") {
  CHECK(wire::psn{0xffff'fffe} + 3 == wire::psn{1});
  CHECK(wire::psn{1} + -3 == wire::psn{0xffff'fffe});
  CHECK(wire::psn{1} - wire::psn{0xffff'fffe} == 3);
  CHECK(wire::psn{0xffff'fffe} - wire::psn{1} == -3);
}

}  // namespace
}  // namespace uet::test
