#pragma once

#include <string>
#include <vector>

#include "base/network.hpp"
#include "base/time.hpp"
#include "link/file.hpp"
#include "task/journal.hpp"

namespace uet::link {

/// Writes an endpoint's packets to a pcap file, one record each, behind IP and UDP headers made up to match.
/// The format is two structs, which is not worth making every user link libpcap and the libraries that it needs.
class capture {
 public:
  /// Throws std::system_error, naming the file. When the file is full or fails, the capture ends and `log` says so.
  capture(std::string_view file, std::size_t limit, const address& local, time_point now, task::journal& log);

  void record_sent(std::span<const outgoing_batch> batches, packet_sink& routes, time_point now);
  void record_received(const incoming_batch& batch, time_point now);
  void flush();

 private:
  std::uint16_t port_of(const path& way) const { return way.own_port(local_.port); }
  void record(const address& from, const address& to, std::span<const std::byte> packet, time_point now);
  void write(std::span<const std::byte> bytes);
  void stop(std::string_view why);

  std::string name_;
  std::uint64_t room_;
  address local_;
  duration clock_to_calendar_;
  task::journal& log_;
  owned_file file_;
  std::vector<std::byte> scratch_;
};

}  // namespace uet::link
