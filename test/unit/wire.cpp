#include <fstream>
#include <random>
#include <set>
#include <sstream>

#include "support/skip.hpp"
#include "unit/codec.hpp"
#include "wire/crc.hpp"

namespace uet::test {
namespace {

/// Reads `key=value` pairs into the form that `fields_of` gives.
field_map read_fields(std::istream& columns) {
  field_map fields;
  for (std::string pair; columns >> pair;) {
    const std::string value = pair.substr(pair.find('=') + 1);
    fields[pair.substr(0, pair.find('='))] =
        value.starts_with("0x") ? std::to_string(std::stoull(value, nullptr, 0)) : value;
  }
  return fields;
}

std::string take(field_map& fields, const std::string& key) {
  const auto node = fields.extract(key);
  return node ? node.mapped() : "";
}

address take_address(field_map& fields, const std::string& ip_key, const std::string& port_key) {
  const bytes octets = from_hex(take(fields, ip_key).substr(2));
  address where{.ip = ip_address::v4({}), .port = static_cast<std::uint16_t>(std::stoul(take(fields, port_key)))};
  std::memcpy(&where.ip.bytes[16 - octets.size()], octets.data(), octets.size());
  return where;
}

void check_and_remove_trailer(bytes& datagram, field_map& expected) {
  const address source = take_address(expected, "ip.src", "udp.sport");
  const address destination = take_address(expected, "ip.dst", "udp.dport");
  CHECK(wire::crc_trailer::verify(source, destination, datagram));
  datagram.resize(datagram.size() - wire::crc_trailer::size);
  wire::crc_trailer crc{source, destination, datagram.size()};
  crc.add(datagram);
  CHECK(hex(crc.bytes()) == fmt::format("{:08x}", std::stoull(take(expected, "crc"))));
}

void check_vector(bytes datagram, field_map expected) {
  if (expected.contains("crc")) check_and_remove_trailer(datagram, expected);
  wire::packet decoded;
  REQUIRE(wire::decode(datagram, decoded));
  CHECK((encoded(decoded) == datagram) == take(expected, "reserved_set").empty());

  field_map actual = fields_of(decoded);
  actual["hdr_len"] = std::to_string(datagram.size() - decoded.data.size());
  actual["data"] = "h:" + hex(decoded.data);
  expected.erase("origin");
  for (const auto& field : expected) CHECK_MESSAGE(take(actual, field.first) == field.second, field.first);
  for (const auto& field : actual) FAIL_CHECK("the vector has no ", field.first);
}

TEST_CASE("vectors: every packet decodes to its listed fields and encodes to its bytes") {
  const char* const path = std::getenv("UET_VECTORS");
  if (path == nullptr || *path == '\0') skip("set UET_VECTORS to a file of test vectors");
  std::ifstream file{path};
  REQUIRE_MESSAGE(file.is_open(), "cannot read ", std::string{path});
  int packets = 0;
  for (std::string line; std::getline(file, line); ++packets) {
    std::istringstream columns{line};
    std::string name;
    std::string payload;
    columns >> name >> payload;
    CAPTURE(name);
    check_vector(from_hex(payload), read_fields(columns));
  }
  CHECK(packets > 0);
}

bytes random_bytes(std::mt19937& random, std::size_t size) {
  bytes data(size);
  for (std::byte& each : data) each = static_cast<std::byte>(random());
  return data;
}

/// Calls `check` with those of many random datagrams that decode.
template <class Check>
void for_random_packets(unsigned seed, int attempts, Check check) {
  std::mt19937 random{seed};
  for (int attempt = 0; attempt < attempts; ++attempt) {
    const bytes datagram = random_bytes(random, random() % 140);
    if (wire::packet decoded; wire::decode(datagram, decoded)) {
      INFO(hex(datagram));
      check(datagram, decoded);
    }
  }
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

TEST_CASE("codec: sequence numbers keep their distance across the wrap") {
  CHECK(wire::psn{0xffff'fffe} + 3 == wire::psn{1});
  CHECK(wire::psn{1} + -3 == wire::psn{0xffff'fffe});
  CHECK(wire::psn{1} - wire::psn{0xffff'fffe} == 3);
  CHECK(wire::psn{0xffff'fffe} - wire::psn{1} == -3);
}

std::uint32_t bitwise_crc32c(const bytes& data) {
  std::uint32_t state = 0xffff'ffff;
  for (const std::byte each : data) {
    state ^= static_cast<std::uint32_t>(each);
    for (int bit = 0; bit < 8; ++bit) state = state >> 1 ^ (state & 1) * 0x82f6'3b78;
  }
  return ~state;
}

TEST_CASE("crc: the trailer is the CRC-32C of both addresses, the UDP header and the packet") {
  REQUIRE(bitwise_crc32c(from_hex("313233343536373839")) == 0xe306'9283);
  const auto check = [](const char* source, const char* destination, const std::string& addresses) {
    for (const std::size_t size : {0U, 1U, 7U, 63U, 1000U, 8248U}) {
      const bytes packet = patterned(size);
      wire::crc_trailer crc{address::parse(source), address::parse(destination), size};
      crc.add(std::span{packet}.first(size / 3));
      crc.add(std::span{packet}.subspan(size / 3));
      const bytes covered = from_hex(fmt::format("{}010012b9{:04x}0000{}", addresses, 8 + size + 4, hex(packet)));
      CHECK(hex(crc.bytes()) == fmt::format("{:08x}", bitwise_crc32c(covered)));
    }
  };
  check("192.0.2.1:256", "192.0.2.2", "c0000201c0000202");
  check("[::1]:256", "::2", fmt::format("{:032x}{:032x}", 1, 2));
}

TEST_CASE("crc: any flipped bit, another port or a missing trailer fails the check") {
  const address source = address::parse("192.0.2.1:1");
  const address destination = address::parse("192.0.2.2:2");
  bytes datagram = patterned(40);
  wire::crc_trailer crc{source, destination, datagram.size()};
  crc.add(datagram);
  std::ranges::copy(crc.bytes(), std::back_inserter(datagram));
  REQUIRE(wire::crc_trailer::verify(source, destination, datagram));

  for (std::size_t bit = 0; bit < datagram.size() * 8; ++bit) {
    bytes damaged = datagram;
    damaged[bit / 8] ^= std::byte{1} << bit % 8;
    CHECK_FALSE(wire::crc_trailer::verify(source, destination, damaged));
  }
  CHECK_FALSE(wire::crc_trailer::verify(address::parse("192.0.2.1:3"), destination, datagram));
  CHECK_FALSE(wire::crc_trailer::verify(source, destination, std::span{datagram}.first(3)));
}

}  // namespace
}  // namespace uet::test
