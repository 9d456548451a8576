#include <fmt/chrono.h>

#include <algorithm>
#include <set>
#include <uet/format.hpp>

#include "base/big_endian.hpp"
#include "commands.hpp"
#include "dump_fields.hpp"
#include "wire/crc.hpp"

namespace uet::cli {
namespace {

using namespace std::chrono_literals;

/// Picks the UET traffic out of a capture. Unless told the ports, it takes the standard one, and every address that
/// sends or gets a greeting.
class traffic_filter {
 public:
  explicit traffic_filter(const std::vector<std::uint16_t>& ports) : ports_(ports), learns_(ports.empty()) {
    if (learns_) ports_.push_back(default_port);
  }

  bool accepts(const udp_datagram& datagram, const batch& contents) {
    if (learns_ && endpoints_.size() < most_endpoints && is_greeting(contents.packets.front())) {
      endpoints_.insert({datagram.source, datagram.destination});
    }
    return is_endpoint(datagram.source) || is_endpoint(datagram.destination);
  }

 private:
  static constexpr std::size_t most_endpoints = 1 << 20;

  bool is_endpoint(const address& where) const {
    return std::ranges::find(ports_, where.port) != ports_.end() || endpoints_.contains(where);
  }

  std::vector<std::uint16_t> ports_;
  bool learns_;
  std::set<address> endpoints_;
};

/// One packet, with where it was found.
struct sighting {
  const udp_datagram& datagram;
  const dissection& packet;
  std::size_t position;  ///< In its batch, from 1.
  std::size_t batch_size;
  std::optional<bool> crc_ok;  ///< Empty unless there is a whole trailer to check.
  std::string note;
};

std::string hex_of(std::span<const std::byte> bytes) {
  std::string text;
  for (const std::byte each : bytes) {
    for (const std::byte digit : {each >> 4, each & std::byte{0xf}})
      text += "0123456789abcdef"[std::to_integer<int>(digit)];
  }
  return text;
}

std::string hex_of(const ip_address& ip) {
  return hex_of(std::as_bytes(std::span{ip.bytes}).last(ip.is_v4() ? 4 : 16));
}

std::uint64_t crc_of(const dissection& packet) {
  return load_big_endian(packet.bytes.held.last(wire::crc_trailer::size));
}

// Nothing here needs escaping: all that comes from the capture is written as numbers or hex.
std::string json_of(const sighting& seen) {
  const udp_datagram& udp = seen.datagram;
  std::string text = fmt::format(
      R"({{"frame":{},"time":{}.{:09},"src":"{}","dst":"{}","ip.src":"h:{}","ip.dst":"h:{}","ip.dscp":{},"ip.ecn":{},)"
      R"("udp.sport":{},"udp.dport":{},"len":{},"batch.index":{},"batch.count":{})",
      udp.frame, udp.time / 1s, (udp.time % 1s).count(), udp.source, udp.destination, hex_of(udp.source.ip),
      hex_of(udp.destination.ip), udp.traffic_class >> 2, udp.traffic_class & 3, udp.source.port, udp.destination.port,
      seen.packet.bytes.size, seen.position, seen.batch_size);
  for (const header_listing& header : list_headers(seen.packet)) {
    for (const auto& [name, value] : header.fields) {
      text += fmt::format(R"(,"{}.{}":)", header.prefix, name);
      if (const auto* const bytes = std::get_if<std::vector<std::byte>>(&value)) {
        text += fmt::format(R"("h:{}")", hex_of(*bytes));
      } else {
        const auto* const offset = std::get_if<std::int64_t>(&value);
        text += offset != nullptr ? fmt::to_string(*offset) : fmt::to_string(std::get<std::uint64_t>(value));
      }
    }
  }
  if (const std::optional<captured_bytes>& data = seen.packet.data) {
    text += fmt::format(R"(,"hdr_len":{},"data_len":{},"data":"h:{}")", seen.packet.header_size, data->size,
                        hex_of(data->held));
  }
  if (seen.crc_ok) text += fmt::format(R"(,"crc":{},"crc_ok":{})", crc_of(seen.packet), *seen.crc_ok);
  if (!seen.note.empty()) text += fmt::format(R"(,"note":"{}")", seen.note);
  return text + '}';
}

/// Codes go by their names, and fields that are zero are left out.
std::string text_of(const header_listing& header) {
  std::string names;
  std::string rest;
  for (const auto& [field, value] : header.fields) {
    if (const auto* const number = std::get_if<std::uint64_t>(&value)) {
      if (const std::string_view name = code_name(header, field, *number); !name.empty()) {
        names += fmt::format(" {}", name);
      } else if (*number != 0) {
        rest += *number >> 32 != 0 ? fmt::format(" {}={:#x}", field, *number) : fmt::format(" {}={}", field, *number);
      }
    } else if (const auto* const bytes = std::get_if<std::vector<std::byte>>(&value)) {
      const bool zero = std::ranges::all_of(*bytes, [](std::byte each) { return each == std::byte{}; });
      if (!zero) rest += fmt::format(" {}={}", field, hex_of(*bytes));
    } else if (const std::int64_t offset = std::get<std::int64_t>(value); offset != 0) {
      rest += fmt::format(" {}={}", field, offset);
    }
  }
  return fmt::format(" | {}{}{}", header.prefix, names, rest);
}

std::string text_of(const sighting& seen) {
  const udp_datagram& udp = seen.datagram;
  std::string text = fmt::format("{} {:%T}.{:06} {} > {}", udp.frame, fmt::localtime(udp.time / 1s),
                                 udp.time % 1s / 1us, udp.source, udp.destination);
  if (seen.batch_size != 1) text += fmt::format(" ({} of {})", seen.position, seen.batch_size);
  if ((udp.traffic_class & 3) == 3) text += " CE";
  for (const header_listing& header : list_headers(seen.packet)) text += text_of(header);
  if (seen.packet.data && seen.packet.data->size != 0) text += fmt::format(" | {} bytes", seen.packet.data->size);
  if (seen.crc_ok) text += *seen.crc_ok ? " | CRC ok" : " | CRC WRONG";
  if (!seen.note.empty()) text += fmt::format(" [{}]", seen.note);
  return text;
}

void print_batch(const udp_datagram& datagram, const batch& contents, const dump_settings& settings) {
  std::size_t position = 0;
  for (const dissection& packet : contents.packets) {
    sighting seen{datagram, packet, ++position, contents.count, std::nullopt, std::string{packet.note}};
    if (settings.crc && packet.headers && packet.data && packet.bytes.whole()) {
      seen.crc_ok = wire::crc_trailer::verify(datagram.source, datagram.destination, packet.bytes.held);
    }
    if (position == contents.packets.size() && position != contents.count) {
      seen.note +=
          fmt::format("{}{} more of this batch not captured", seen.note.empty() ? "" : "; ", contents.count - position);
    }
    fmt::print("{}\n", settings.json ? json_of(seen) : text_of(seen));
  }
}

}  // namespace

int dump(const dump_settings& settings) {
  capture_reader capture{settings.file};
  traffic_filter filter{settings.ports};
  std::uint64_t shown = 0;
  std::uint64_t passed_over = 0;
  while (const std::optional<udp_datagram> datagram = capture.next()) {
    const batch contents{datagram->payload, settings.crc ? wire::crc_trailer::size : 0};
    if (!filter.accepts(*datagram, contents)) {
      ++passed_over;
      continue;
    }
    print_batch(*datagram, contents, settings);
    ++shown;
    flush_output();  // The capture may be live.
  }
  if (shown == 0) {
    fmt::print(stderr, "uet: no UET packets in {} frames{}\n", capture.frames(),
               passed_over == 0 ? "" : fmt::format("; {} are UDP on other ports, which --port selects", passed_over));
  }
  return 0;
}

}  // namespace uet::cli
