#include <fstream>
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

}  // namespace
}  // namespace uet::test
