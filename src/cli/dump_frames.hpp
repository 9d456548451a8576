#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <uet/address.hpp>

struct pcap;

namespace uet::cli {

/// Bytes of which a capture may hold only the first.
struct captured_bytes {
  std::span<const std::byte> held;
  std::size_t size = 0;  ///< As sent.

  bool whole() const { return held.size() == size; }
  captured_bytes part(std::size_t offset, std::size_t most) const {
    const std::size_t length = std::min(most, size - offset);
    const std::span<const std::byte> rest = held.subspan(std::min(offset, held.size()));
    return {rest.first(std::min(length, rest.size())), length};
  }
};

struct udp_datagram {
  std::uint64_t frame = 0;  ///< Counted from 1, as Wireshark does.
  std::chrono::nanoseconds time{};
  address source;
  address destination;
  unsigned traffic_class = 0;
  captured_bytes payload;
};

/// Finds the UDP datagrams in a pcap or pcapng file. Failures throw std::runtime_error, naming the file.
class capture_reader {
 public:
  /// "-" is the standard input.
  explicit capture_reader(const std::string& name);

  /// Its bytes are good until the next call. Empty at the end.
  std::optional<udp_datagram> next();
  std::uint64_t frames() const { return frames_; }

 private:
  std::string quoted_name_;
  std::unique_ptr<pcap, void (*)(pcap*)> file_;
  std::uint64_t frames_ = 0;
};

}  // namespace uet::cli
