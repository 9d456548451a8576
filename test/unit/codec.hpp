// Packets as text, to compare and to print.
#pragma once

#include <fmt/format.h>

#include <map>
#include <string>

#include "support/encoding.hpp"

namespace uet::test {

using field_map = std::map<std::string, std::string>;

inline std::string hex(std::span<const std::byte> data) {
  std::string text;
  for (const std::byte each : data) text += fmt::format("{:02x}", static_cast<unsigned>(each));
  return text;
}

/// Every field in force, by name: numbers in decimal, byte strings as "h:00ff".
inline field_map fields_of(const wire::packet& whole) {
  field_map fields;
  wire::for_each_header(whole, [&fields]<class Header>(std::string_view prefix, const Header& header) {
    const auto note = [&]<class Value>(auto where, const Value& value) {
      std::string& text = fields[fmt::format("{}.{}", prefix, where.name)];
      if constexpr (std::is_same_v<Value, wire::octets16>) {
        text = "h:" + hex(value);
      } else if constexpr (std::is_signed_v<Value>) {
        text = std::to_string(value);
      } else {
        text = std::to_string(static_cast<std::uint64_t>(value));
      }
    };
    Header::layout(header, note);
  });
  return fields;
}

}  // namespace uet::test
