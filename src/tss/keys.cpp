#include "tss/keys.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <stdexcept>

namespace uet::tss {
namespace {

std::string_view without_comment_or_blanks(std::string_view line) {
  constexpr std::string_view blanks = " \t\r";
  line = line.substr(0, line.find('#'));
  line.remove_prefix(std::min(line.size(), line.find_first_not_of(blanks)));
  return line.substr(0, line.find_last_not_of(blanks) + 1);
}

secret parse_key(std::string_view digits, std::size_t line) {
  secret key;
  if (digits.find_first_not_of("0123456789abcdefABCDEF") != std::string_view::npos) {
    throw std::invalid_argument{fmt::format("line {} is not hexadecimal", line)};
  }
  if (const std::size_t wanted = 2 * key.bytes.size(); digits.size() != wanted) {
    throw std::invalid_argument{fmt::format("the key on line {} is too {}: it has {} hex digits, not {}", line,
                                            digits.size() < wanted ? "short" : "long", digits.size(), wanted)};
  }
  for (std::size_t i = 0; i < key.bytes.size(); ++i) {
    std::uint8_t value = 0;
    std::from_chars(digits.data() + 2 * i, digits.data() + 2 * i + 2, value, 16);
    key.bytes[i] = std::byte{value};
  }
  return key;
}

}  // namespace

shared_keys parse_keys(std::string_view text) {
  if (constexpr std::string_view byte_order_mark = "\xef\xbb\xbf"; text.starts_with(byte_order_mark)) {
    text.remove_prefix(byte_order_mark.size());
  }
  shared_keys keys;
  for (std::size_t line = 1; !text.empty(); ++line) {
    const std::size_t end = std::min(text.find('\n'), text.size());
    const std::string_view digits = without_comment_or_blanks(text.substr(0, end));
    if (!digits.empty()) keys.push_back(parse_key(digits, line));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  if (keys.empty()) throw std::invalid_argument{"it holds no key"};
  if (keys.size() > max_shared_keys) {
    throw std::invalid_argument{fmt::format("it holds {} keys, but the most is {}", keys.size(), max_shared_keys)};
  }
  return keys;
}

std::string format_key(const secret& key) { return fmt::format("{:02x}\n", fmt::join(key.bytes, "")); }

}  // namespace uet::tss
