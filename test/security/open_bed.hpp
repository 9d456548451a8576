#pragma once

#include "protocol/bed.hpp"
#include "protocol/packets.hpp"
#include "security/forgery.hpp"

namespace uet::test {

/// Two endpoints without a key, and packets for `b` from addresses where no endpoint lives.
struct open_bed : bed {
  explicit open_bed(const endpoint_options& options = {}) : bed(options) {
    net.filter = [this](sim::datagram& packet) {
      if (packet.to.ip.bytes[12] == 10) answers.push_back(packet);
      return sim::fate{};
    };
  }

  static address nobody(std::size_t number = 0) {
    const auto byte = [number](int shift) { return static_cast<std::uint8_t>(number >> shift); };
    return {.ip = ip_address::v4({10, byte(16), byte(8), byte(0)}), .port = default_port};
  }

  void forge(const address& source, const bytes& packet) { net.inject({source, b, packet}); }
  void let_it_land() { net.run_for(100us); }

  /// What `b` says to anyone who asks from an address of their own.
  probe::greeting ask(const address& source, const address& whom, std::uint64_t proof = 0) {
    net.inject({source, whom, greeting_packet({.command = probe::command::hello, .incarnation = 1, .proof = proof})});
    let_it_land();
    const auto answer = std::find_if(answers.rbegin(), answers.rend(),
                                     [&](const auto& each) { return each.to == source && is_greeting(each); });
    REQUIRE(answer != answers.rend());
    const std::optional<probe::greeting> reply = probe::greeting::parse(decoded(*answer));
    REQUIRE(reply);
    return reply.value_or(probe::greeting{});
  }
  /// Shows `b` that its packets to `source` are seen.
  void prove(const address& source) { ask(source, b, ask(source, b).cookie); }

  std::size_t bytes_answered() const {
    std::size_t total = 0;
    for (const sim::datagram& each : answers) total += each.bytes.size();
    return total;
  }

  /// What was sent to those addresses.
  std::vector<sim::datagram> answers;
};

}  // namespace uet::test
