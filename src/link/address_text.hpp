#pragma once

#include <optional>
#include <string>
#include <system_error>
#include <uet/address.hpp>
#include <vector>

namespace uet::link {

/// An address as a person typed it, taken apart.
struct host_and_port {
  std::string host;  ///< Empty for "every address".
  std::uint16_t port = default_port;

  /// Throws errc::invalid_address.
  static host_and_port split(std::string_view text);
  /// The addresses of a numeric host or "localhost"; none for a name that must be looked up.
  std::vector<address> known_addresses() const;
};

/// The `known_addresses` of `text`. Throws errc::invalid_address if there is none.
std::vector<address> numeric_addresses(std::string_view text);

std::error_code invalid_address(std::string_view text, std::string_view mistake);

}  // namespace uet::link
