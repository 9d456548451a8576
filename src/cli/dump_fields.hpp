#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "dump_packets.hpp"

namespace uet::cli {

/// One header, with every field that is in force.
struct header_listing {
  using value = std::variant<std::uint64_t, std::int64_t, std::vector<std::byte>>;

  std::string_view prefix;  ///< Such as "pds".
  std::vector<std::pair<std::string_view, value>> fields;
};

std::vector<header_listing> list_headers(const dissection& packet);
/// The specification's name for a code, such as "RUD_REQ" for 2 in "pds.type". Empty if it has none.
std::string_view code_name(const header_listing& header, std::string_view field, std::uint64_t code);
/// Whether it is a hello or a handshake of uet's own, which no other traffic resembles.
bool is_greeting(const dissection& packet);

}  // namespace uet::cli
