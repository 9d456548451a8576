#include "link/address_text.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <net/if.h>
#include <strings.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "base/failure.hpp"

namespace uet::link {
namespace {

template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional{value} : std::nullopt;
}

std::optional<address> parse_numeric(const std::string& host, std::uint16_t port) {
  if (std::array<std::uint8_t, 4> octets{}; inet_pton(AF_INET, host.c_str(), octets.data()) == 1) {
    return address{.ip = ip_address::v4(octets), .port = port};
  }
  address parsed{.port = port};
  const std::size_t percent = host.find('%');
  if (inet_pton(AF_INET6, host.substr(0, percent).c_str(), parsed.ip.bytes.data()) != 1) return std::nullopt;
  if (percent == std::string::npos) return parsed;
  const std::string zone = host.substr(percent + 1);
  parsed.scope = parse_number<std::uint32_t>(zone).value_or(if_nametoindex(zone.c_str()));
  return parsed.scope != 0 && !parsed.ip.is_v4() ? std::optional{parsed} : std::nullopt;
}

/// Null if the host is a numeric address or could be a name.
const char* mistake_in(const std::string& host) {
  if (host.find('\0') == std::string::npos && (host.empty() || parse_numeric(host, 0))) return nullptr;
  if (host.find(':') != std::string::npos) return "not an IPv6 address with a known interface; write one as [::1]:4793";
  if (host.find_first_not_of("0123456789.") == std::string::npos) {
    return "an IPv4 address is four numbers from 0 to 255; for a port alone, write :4793";
  }
  const auto in_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '.' || c == '_'; };
  return std::ranges::all_of(host, in_name) ? nullptr : "a host name has only letters, digits, '-', '_' and '.'";
}

}  // namespace

std::error_code invalid_address(std::string_view text, std::string_view mistake) {
  return failure(errc::invalid_address, fmt::format("{}: {}", quoted(text), mistake));
}

host_and_port host_and_port::split(std::string_view text) {
  const auto refuse = [text](std::string_view mistake) { return std::system_error{invalid_address(text, mistake)}; };
  constexpr std::string_view blanks = " \t\r\n";
  std::string_view host = text.substr(std::min(text.find_first_not_of(blanks), text.size()));
  host = host.substr(0, host.find_last_not_of(blanks) + 1);
  if (host.empty()) throw refuse("it is empty; write HOST:PORT");
  if (host.find("://") != std::string_view::npos) throw refuse("write HOST:PORT, with no scheme");

  std::optional<std::string_view> port;
  if (host.starts_with('[')) {
    const std::size_t close = host.find(']');
    if (close == std::string_view::npos) throw refuse("the ']' is missing");
    if (close + 1 != host.size() && host[close + 1] != ':') throw refuse("only \":PORT\" may follow the ']'");
    if (close + 1 != host.size()) port = host.substr(close + 2);
    host = host.substr(1, close - 1);
  } else if (std::ranges::count(host, ':') == 1) {
    port = host.substr(host.find(':') + 1);
    host = host.substr(0, host.find(':'));
  }

  host_and_port parts{.host = host == "*" ? "" : std::string{host}};
  if (const char* const mistake = mistake_in(parts.host)) throw refuse(mistake);
  const std::optional<std::uint16_t> number = port ? parse_number<std::uint16_t>(*port) : default_port;
  if (!number) throw refuse("the port must be a number from 0 to 65535");
  parts.port = *number;
  return parts;
}

std::vector<address> host_and_port::known_addresses() const {
  if (host.empty()) return {{.ip = {}, .port = port}, {.ip = ip_address::v4({}), .port = port}};
  if (strcasecmp(host.c_str(), "localhost") == 0) {
    return {{.ip = ip_address::v4({127, 0, 0, 1}), .port = port}, {.ip = ip_address::v6_loopback(), .port = port}};
  }
  if (const std::optional<address> numeric = parse_numeric(host, port)) return {*numeric};
  return {};
}

std::vector<address> numeric_addresses(std::string_view text) {
  std::vector<address> known = host_and_port::split(text).known_addresses();
  if (known.empty()) throw std::system_error{invalid_address(text, "not numeric; `connect` looks up names")};
  return known;
}

}  // namespace uet::link

uet::address uet::address::parse(std::string_view text) { return link::numeric_addresses(text).front(); }
