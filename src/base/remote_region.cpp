#include <endian.h>
#include <fmt/format.h>

#include <cstring>
#include <uet/remote_memory.hpp>

#include "base/failure.hpp"

namespace uet {
namespace {

// A descriptor is 'U', 'R', the format's version, the access bits, and the key and size as big-endian 64-bit numbers.
// Programs store them, so every release must read this version.
struct [[gnu::packed]] encoded_region {
  std::array<char, 2> magic{'U', 'R'};
  std::uint8_t version = 1;
  uet::access access{};
  std::uint64_t key = 0;
  std::uint64_t size = 0;
};
static_assert(sizeof(encoded_region) == remote_region::encoded_size);

}  // namespace

message remote_region::encode() const {
  const encoded_region encoded{.access = access, .key = htobe64(key), .size = htobe64(size)};
  return message{std::span{&encoded, 1}};
}

remote_region remote_region::decode(std::span<const std::byte> bytes) {
  const auto refuse = [](const std::string& why) { return std::system_error{failure(errc::bad_descriptor, why)}; };
  if (bytes.size() != encoded_size) throw refuse(fmt::format("{} bytes, where one has {}", bytes.size(), encoded_size));
  encoded_region encoded;
  std::memcpy(&encoded, bytes.data(), sizeof encoded);
  if (encoded.magic != encoded_region{}.magic) throw refuse("it does not begin with \"UR\"");
  if (encoded.version != encoded_region{}.version) throw refuse(fmt::format("version {} is unknown", +encoded.version));
  return {be64toh(encoded.key), be64toh(encoded.size), encoded.access};
}

}  // namespace uet
