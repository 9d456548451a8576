// Feeds every parser of outside bytes, and checks that what they accept survives being written out and read again.
#include <stdexcept>
#include <uet/error.hpp>

#include "fuzz/require.hpp"
#include "security/forgery.hpp"
#include "support/encoding.hpp"
#include "tss/keys.hpp"
#include "wire/crc.hpp"
#include "wire/tss_header.hpp"

namespace uet::test {
namespace {

using input = std::span<const std::byte>;

void try_packet(input datagram) {
  wire::packet whole;
  if (!wire::decode(datagram, whole)) return;
  const bytes written = encoded(whole);
  require(written.size() == datagram.size(), "headers and data make up the whole packet");
  for (std::size_t i = 0; i < written.size(); ++i) {
    require((written[i] & ~datagram[i]) == std::byte{}, "only reserved bits change, and to zero");
  }
  wire::packet again;
  require(wire::decode(written, again) && same(encoded(again), written), "a packet reads back as it was written");
  require(wire::consistent(again) == wire::consistent(whole), "reserved bits mean nothing");

  if (const std::optional<probe::greeting> hello = probe::greeting::parse(whole)) {
    require(hello->stream.size() <= max_stream_name, "a stream name is bounded");
    require(same(std::as_bytes(std::span{hello->stream}), whole.data.subspan(hello->size(), hello->stream.size())),
            "a stream name lies within its packet");
  }
}

/// Chance would seldom find the headers and the magic number in front of a greeting.
void try_greeting(input rest) {
  bytes datagram = greeting_packet({});
  const auto length = static_cast<std::uint32_t>(rest.size());
  wire::encode(wire::ses_request{.resource_index = ses::probe_index, .request_length = length},
               &datagram[wire::uud::size()]);
  datagram.resize(datagram.size() - probe::greeting::size() + sizeof probe::greeting::magic_value);
  datagram.insert(datagram.end(), rest.begin(), rest.end());
  try_packet(datagram);
}

void try_security_header(input datagram) {
  const std::optional<wire::tss> header = wire::tss::parse(datagram);
  if (!header) return;
  bytes written;
  append_encoded(written, *header);
  require(same(input{written}.subspan(1), datagram.subspan(1, written.size() - 1)), "a TSS header reads back");
}

void try_crc(input datagram) {
  const address where{.ip = ip_address::v6_loopback(), .port = 1};
  wire::crc_trailer crc{where, where, datagram.size()};
  crc.add(datagram);
  bytes framed{datagram.begin(), datagram.end()};
  for (const std::byte each : crc.bytes()) framed.push_back(each);
  require(wire::crc_trailer::verify(where, where, framed), "a trailer is accepted");
  framed[datagram.size() / 2] ^= std::byte{1};
  require(!wire::crc_trailer::verify(where, where, framed), "a changed bit is noticed");
}

void try_key_file(input text) {
  tss::shared_keys keys;
  try {
    keys = tss::parse_keys({reinterpret_cast<const char*>(text.data()), text.size()});
  } catch (const std::invalid_argument&) {
    return;
  }
  require(!keys.empty() && keys.size() <= tss::max_shared_keys, "a key file has keys, and not too many");
  require(tss::parse_keys(tss::format_key(keys[0]))[0].bytes == keys[0].bytes, "a key reads back");
}

void try_descriptor(input descriptor) {
  remote_region region;
  try {
    region = remote_region::decode(descriptor);
  } catch (const std::system_error& error) {
    return require(error.code() == errc::bad_descriptor, "a bad descriptor is called one");
  }
  require(remote_region::decode(region.encode().bytes()) == region, "a descriptor reads back");
}

}  // namespace
}  // namespace uet::test

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace uet::test;
  if (size == 0) return 0;
  constexpr std::array parsers{try_packet, try_greeting, try_security_header, try_crc, try_key_file, try_descriptor};
  parsers[data[0] % parsers.size()](std::as_bytes(std::span{data + 1, size - 1}));
  return 0;
}
