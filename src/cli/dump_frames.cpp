#include "dump_frames.hpp"

#include <fmt/format.h>
#include <net/ethernet.h>
#include <netinet/in.h>
#include <pcap/pcap.h>
#include <pcap/sll.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <system_error>

namespace uet::cli {
namespace {

using frame_bytes = std::span<const std::byte>;

unsigned byte_at(frame_bytes bytes, std::size_t offset) { return std::to_integer<unsigned>(bytes[offset]); }

std::uint16_t word_at(frame_bytes bytes, std::size_t offset) {
  return static_cast<std::uint16_t>(byte_at(bytes, offset) << 8 | byte_at(bytes, offset + 1));
}

frame_bytes after(frame_bytes bytes, std::size_t count) { return bytes.subspan(std::min(count, bytes.size())); }

struct link_header {
  std::size_t size = 0;
  std::optional<std::size_t> ethertype_at;  ///< Empty if all that it carries is IP.
};

std::optional<link_header> link_header_of(int link_type) {
  switch (link_type) {
    case DLT_EN10MB: return link_header{sizeof(ether_header), offsetof(ether_header, ether_type)};
    case DLT_LINUX_SLL: return link_header{SLL_HDR_LEN, offsetof(sll_header, sll_protocol)};
    case DLT_LINUX_SLL2: return link_header{SLL2_HDR_LEN, offsetof(sll2_header, sll2_protocol)};
    case DLT_NULL:
    case DLT_LOOP: return link_header{4, std::nullopt};
    case DLT_RAW:
    case DLT_IPV4:
    case DLT_IPV6: return link_header{};
    default: return std::nullopt;
  }
}

/// Each of these gives what follows its header, or nothing if that cannot lead to UDP.
frame_bytes strip_link(frame_bytes frame, const link_header& header) {
  if (frame.size() < header.size) return {};
  if (!header.ethertype_at) return frame.subspan(header.size);
  std::uint16_t type = word_at(frame, *header.ethertype_at);
  frame = frame.subspan(header.size);
  while ((type == ETH_P_8021Q || type == ETH_P_8021AD || type == ETH_P_QINQ1) && frame.size() >= 4) {
    type = word_at(frame, 2);
    frame = frame.subspan(4);
  }
  return type == ETH_P_IP || type == ETH_P_IPV6 ? frame : frame_bytes{};
}

frame_bytes strip_ipv4(frame_bytes packet, udp_datagram& found) {
  if (packet.size() < 20) return {};
  const std::size_t header_size = std::size_t{byte_at(packet, 0) & 0xf} * 4;
  const bool later_fragment = (word_at(packet, 6) & 0x1fff) != 0;
  if (header_size < 20 || later_fragment || byte_at(packet, 9) != IPPROTO_UDP) return {};
  found.traffic_class = byte_at(packet, 1);
  found.source.ip = found.destination.ip = ip_address::v4({});
  std::memcpy(&found.source.ip.bytes[12], &packet[12], 4);
  std::memcpy(&found.destination.ip.bytes[12], &packet[16], 4);
  return after(packet.first(std::min<std::size_t>(word_at(packet, 2), packet.size())), header_size);
}

frame_bytes strip_ipv6(frame_bytes packet, udp_datagram& found) {
  if (packet.size() < 40) return {};
  found.traffic_class = word_at(packet, 0) >> 4 & 0xff;
  std::memcpy(found.source.ip.bytes.data(), &packet[8], 16);
  std::memcpy(found.destination.ip.bytes.data(), &packet[24], 16);
  unsigned next = byte_at(packet, 6);
  frame_bytes rest = packet.subspan(40, std::min<std::size_t>(word_at(packet, 4), packet.size() - 40));
  while (next != IPPROTO_UDP) {
    if (rest.size() < 8) return {};
    const bool has_length = next == IPPROTO_HOPOPTS || next == IPPROTO_ROUTING || next == IPPROTO_DSTOPTS;
    const bool first_fragment = next == IPPROTO_FRAGMENT && word_at(rest, 2) >> 3 == 0;
    if (!has_length && !first_fragment) return {};
    next = byte_at(rest, 0);
    rest = after(rest, has_length ? 8 + std::size_t{byte_at(rest, 1)} * 8 : 8);
  }
  return rest;
}

// The UDP length is believed over the IP length, which is shorter in a fragment or in a packet that a switch trimmed.
bool find_udp(frame_bytes ip, udp_datagram& found) {
  const unsigned version = ip.empty() ? 0 : byte_at(ip, 0) >> 4;
  if (version != 4 && version != 6) return false;
  const frame_bytes udp = version == 4 ? strip_ipv4(ip, found) : strip_ipv6(ip, found);
  if (udp.size() < 8 || word_at(udp, 4) < 8) return false;
  found.source.port = word_at(udp, 0);
  found.destination.port = word_at(udp, 2);
  const std::size_t size = word_at(udp, 4) - 8U;
  found.payload = {udp.subspan(8, std::min(size, udp.size() - 8)), size};
  return true;
}

}  // namespace

capture_reader::capture_reader(const std::string& name)
    : quoted_name_(name == "-" ? "the standard input" : fmt::format("{:?}", name)), file_(nullptr, pcap_close) {
  std::FILE* const stream = name == "-" ? stdin : std::fopen(name.c_str(), "rbe");
  if (stream == nullptr) throw std::system_error{errno, std::system_category(), "cannot open " + quoted_name_};
  std::array<char, PCAP_ERRBUF_SIZE> error{};
  file_.reset(pcap_fopen_offline_with_tstamp_precision(stream, PCAP_TSTAMP_PRECISION_NANO, error.data()));
  if (!file_) {
    static_cast<void>(std::fclose(stream));
    throw std::runtime_error{fmt::format("{} is not a pcap or pcapng file: {}", quoted_name_, error.data())};
  }
}

std::optional<udp_datagram> capture_reader::next() {
  const int link_type = pcap_datalink(file_.get());
  const std::optional<link_header> link = link_header_of(link_type);
  if (!link) {
    throw std::runtime_error{fmt::format("{} has link type {}; only Ethernet, Linux cooked and raw IP can be read",
                                         quoted_name_, pcap_datalink_val_to_description_or_dlt(link_type))};
  }
  for (;;) {
    pcap_pkthdr* record = nullptr;
    const unsigned char* bytes = nullptr;
    const int result = pcap_next_ex(file_.get(), &record, &bytes);
    if (result == PCAP_ERROR_BREAK) return std::nullopt;
    if (result != 1) {
      throw std::runtime_error{fmt::format("{}, frame {}: {}", quoted_name_, frames_ + 1, pcap_geterr(file_.get()))};
    }
    // A damaged file may state any time, and the sum must not overflow.
    udp_datagram found{.frame = ++frames_,
                       .time = std::chrono::seconds{static_cast<std::uint32_t>(record->ts.tv_sec)} +
                               std::chrono::nanoseconds{static_cast<std::uint32_t>(record->ts.tv_usec)}};
    if (find_udp(strip_link(std::as_bytes(std::span{bytes, record->caplen}), *link), found)) return found;
  }
}

}  // namespace uet::cli
