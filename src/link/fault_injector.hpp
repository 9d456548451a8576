#pragma once

#include <optional>
#include <random>
#include <uet/options.hpp>
#include <vector>

#include "base/network.hpp"

namespace uet::link {

/// Stands in front of any link, and disturbs packets one by one as a user's test asks.
class fault_injector {
 public:
  /// Throws errc::invalid_option.
  void configure(const faults& chosen);
  bool active() const { return active_ || held_; }
  std::uint64_t count() const { return count_; }

  void send(std::span<outgoing_batch> batches, packet_sink& out);

 private:
  struct packet {
    uet::path path;
    std::vector<std::byte> bytes;
  };

  bool strikes(double probability);
  std::error_code disturb(packet next, packet_sink& out);
  static std::error_code emit(const packet& one, packet_sink& out);

  faults faults_;
  bool active_ = false;
  std::minstd_rand random_;
  std::optional<packet> held_;
  std::uint64_t count_ = 0;
};

}  // namespace uet::link
