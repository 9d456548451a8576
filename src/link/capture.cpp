#include "link/capture.hpp"

#include <fcntl.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>
#include <unistd.h>

#include <cstring>

#include "base/failure.hpp"

namespace uet::link {
namespace {

struct pcap_heading {
  std::uint32_t magic = 0xa1b2'3c4d;  // Times are in nanoseconds.
  std::uint16_t major = 2;
  std::uint16_t minor = 4;
  std::array<std::uint32_t, 2> reserved{};
  std::uint32_t snapshot_length = 1 << 18;
  std::uint32_t link_type = 101;  // Raw IP.
};

struct pcap_record {
  std::uint32_t seconds;
  std::uint32_t nanoseconds;
  std::uint32_t captured_length;
  std::uint32_t length;
};

template <class Header>
std::span<const std::byte> bytes_of_header(const Header& header) {
  return std::as_bytes(std::span{&header, 1});
}

/// The Internet checksum, in network order. Only the last part may have an odd size.
std::uint16_t internet_checksum(std::initializer_list<std::span<const std::byte>> parts) {
  std::uint64_t sum = 0;
  for (const std::span<const std::byte> part : parts) {
    for (std::size_t i = 0; i < part.size(); ++i)
      sum += std::to_integer<std::uint64_t>(part[i]) << (i % 2 == 0 ? 8 : 0);
  }
  return htons(static_cast<std::uint16_t>(0xffff - sum % 0xffff));
}

std::span<const std::byte> octets_of(const ip_address& ip, bool v4) {
  return std::as_bytes(std::span{ip.bytes}).last(v4 ? 4 : 16);
}

}  // namespace

capture::capture(std::string_view file, std::size_t limit, const address& local, time_point now, task::journal& log)
    : name_(file),
      room_(limit - std::min(limit, sizeof(pcap_heading))),
      local_(local),
      clock_to_calendar_(std::chrono::system_clock::now().time_since_epoch() - now.time_since_epoch()),
      log_(log) {
  // Packets hold the user's data and the keys of regions, so a new file is for its owner alone.
  const int descriptor = ::open(name_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  if (descriptor >= 0) file_.reset(fdopen(descriptor, "w"));
  const pcap_heading heading;
  if (!file_ || std::fwrite(&heading, sizeof heading, 1, file_.get()) != 1 || std::fflush(file_.get()) != 0) {
    const int error = errno;
    if (!file_ && descriptor >= 0) ::close(descriptor);
    throw std::system_error{error, std::system_category(), "cannot write the capture file " + quoted(name_)};
  }
}

void capture::record_sent(std::span<const outgoing_batch> batches, packet_sink& routes, time_point now) {
  for (const outgoing_batch& batch : batches) {
    if (batch.error || !file_) continue;
    const path& way = batch.path;
    const address from{.ip = way.local.is_wildcard() ? routes.find_route(way.remote).source : way.local,
                       .port = port_of(way)};
    batch.for_each_packet(scratch_, [&](std::span<const std::byte> packet) { record(from, way.remote, packet, now); });
  }
}

void capture::record_received(const incoming_batch& batch, time_point now) {
  const address to{.ip = batch.path.local.is_wildcard() ? local_.ip : batch.path.local, .port = port_of(batch.path)};
  for (std::span<const std::byte> rest = batch.bytes; !rest.empty();) {
    const std::size_t size = std::min(rest.size(), batch.segment_size);
    record(batch.path.remote, to, rest.first(size), now);
    rest = rest.subspan(size);
  }
}

void capture::record(const address& from, const address& to, std::span<const std::byte> packet, time_point now) {
  if (!file_) return;
  const bool v4 = from.ip.is_v4() || to.ip.is_v4();
  const auto udp_size = static_cast<std::uint16_t>(sizeof(udphdr) + packet.size());
  const auto size = static_cast<std::uint32_t>((v4 ? sizeof(iphdr) : sizeof(ip6_hdr)) + udp_size);
  if (room_ < sizeof(pcap_record) + size) return stop("it has reached capture_limit");
  room_ -= sizeof(pcap_record) + size;

  const duration time = now.time_since_epoch() + clock_to_calendar_;
  write(bytes_of_header(
      pcap_record{static_cast<std::uint32_t>(time / 1s), static_cast<std::uint32_t>(time % 1s / 1ns), size, size}));
  const std::span<const std::byte> source = octets_of(from.ip, v4);
  const std::span<const std::byte> destination = octets_of(to.ip, v4);
  if (v4) {
    iphdr ip{};
    ip.version = 4;
    ip.ihl = sizeof ip / 4;
    ip.tot_len = htons(static_cast<std::uint16_t>(size));
    ip.frag_off = htons(IP_DF);
    ip.ttl = IPDEFTTL;
    ip.protocol = IPPROTO_UDP;
    ip.check = internet_checksum({bytes_of_header(ip), source, destination});
    write(bytes_of_header(ip).first(offsetof(iphdr, saddr)));
  } else {
    ip6_hdr ip{};
    ip.ip6_vfc = 6 << 4;
    ip.ip6_plen = htons(udp_size);
    ip.ip6_nxt = IPPROTO_UDP;
    ip.ip6_hlim = IPDEFTTL;
    write(bytes_of_header(ip).first(offsetof(ip6_hdr, ip6_src)));
  }
  udphdr udp{};
  udp.source = htons(from.port);
  udp.dest = htons(to.port);
  udp.len = htons(udp_size);
  const std::array<std::uint16_t, 2> pseudo_header{htons(IPPROTO_UDP), udp.len};
  udp.check = internet_checksum({source, destination, bytes_of_header(pseudo_header), bytes_of_header(udp), packet});
  for (const std::span<const std::byte> part : {source, destination, bytes_of_header(udp), packet}) write(part);
}

void capture::write(std::span<const std::byte> bytes) {
  if (file_ && std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size()) {
    stop(std::system_category().message(errno));
  }
}

void capture::flush() {
  if (file_ && std::fflush(file_.get()) != 0) stop(std::system_category().message(errno));
}

void capture::stop(std::string_view why) {
  file_.reset();
  log_.note(log_level::warning, ("the capture to " + quoted(name_) + " has ended: ").append(why));
}

}  // namespace uet::link
