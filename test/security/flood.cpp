// A million junk and SYN datagrams, from a socket of this test's that speaks from many loopback addresses.
#include <netinet/in.h>
#include <netinet/udp.h>
#include <sys/resource.h>

#include <random>
#include <uet/uet.hpp>

#include "link/udp_socket.hpp"
#include "security/forgery.hpp"
#include "support/outcome.hpp"
#include "support/scratch_file.hpp"
#include "tss/signals.hpp"

namespace uet::test {
namespace {

constexpr std::size_t flood_size = 1'000'000;
constexpr std::uint16_t burst_size = 16;

class flooder {
 public:
  explicit flooder(std::uint16_t target_port) : target_{AF_INET, htons(target_port), {htonl(INADDR_LOOPBACK)}, {}} {
    for (bytes& burst : bursts_) {
      const std::uint64_t choice = random_();
      for (std::uint16_t i = 0; i < burst_size; ++i) {
        const bytes next = make(choice, i);
        burst.insert(burst.end(), next.begin(), next.end());
      }
    }
  }

  /// Datagrams of one kind and size, from one address. Answers come back to this socket, and go unread.
  void send_burst() {
    bytes& all = bursts_[random_() % bursts_.size()];
    in_pktinfo source{};
    source.ipi_spec_dst.s_addr = htonl(0x7f10'0000 | static_cast<std::uint32_t>(random_() % 0x4'0000));
    const cmsghdr header{CMSG_LEN(sizeof source), IPPROTO_IP, IP_PKTINFO};
    alignas(cmsghdr) std::array<std::byte, CMSG_SPACE(sizeof source)> control{};
    std::memcpy(control.data(), &header, sizeof header);
    std::memcpy(&control[CMSG_LEN(0)], &source, sizeof source);
    const int segment = static_cast<int>(all.size() / burst_size);
    iovec content{all.data(), all.size()};
    const msghdr datagram{&target_, sizeof target_, &content, 1, &control, sizeof control, 0};
    REQUIRE(setsockopt(socket_.get(), SOL_UDP, UDP_SEGMENT, &segment, sizeof segment) == 0);
    REQUIRE(sendmsg(socket_.get(), &datagram, 0) == std::ssize(all));
  }

 private:
  bytes make(std::uint64_t choice, std::uint16_t i) {
    const auto id = static_cast<std::uint16_t>(i + 1);
    constexpr std::uint64_t unwanted = 7;
    switch (choice % 10) {
      case 0: return patterned(1 + (choice >> 8) % 1000, random_());
      case 1: return first_of_message(syn_header(id), 1000, 1000, unwanted);
      case 2: return first_of_message(syn_header(1, i), 1000, 1000, unwanted);
      case 3: return first_of_message(syn_header(1, id), 8, 0xffff'ffff);
      case 4: return first_of_message(syn_header(id), 8, 1 << 20);
      case 5: return first_of_message(syn_header(1, id, wire::pds_type::rod_request), 1000, 1000);
      case 6: return rendezvous_head(syn_header(1, i), 0xffff'ffff);
      case 7: return greeting_packet({.command = probe::command::hello, .incarnation = random_() | 1});
      case 8:
        return packet_of(100, wire::tss{.sdi = tss::traffic_domain, .ssi = static_cast<std::uint32_t>(random_())});
      default: return packet_of(52, tss::signal_header(tss::signal::initiation, id));
    }
  }

  sockaddr_in target_;
  link::descriptor socket_{socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  std::mt19937_64 random_{1};
  std::array<bytes, 256> bursts_;
};

/// Sends one message after another, checking each.
struct checked_transfer {
  void keep_going(endpoint& receiver) {
    if (count != 0 && !(sent.done() && arrived.done())) return;
    if (count != 0) {
      REQUIRE(sent.error() == std::error_code{});
      REQUIRE(same(arrived->bytes(), content));
    }
    content = patterned(count % 2 == 0 ? 100'000 : 1'500'000, count);
    receiver.recv({}, arrived = {});
    sender.send(sender.peer_at(receiver.local_address()), content, sent = {});
    ++count;
  }

  endpoint sender;
  std::uint64_t count = 0;
  bytes content{};
  outcome<> sent{};
  outcome<message> arrived{};
};

void withstand_flood(endpoint_options options) {
  options.polling = polling::never;
  options.peer_timeout = 120s;
  asio::io_context io{1};
  endpoint server{io, "127.0.0.1:0", options};
  flooder flood{server.local_address().port};
  checked_transfer early{endpoint{io, "127.0.0.1:0", options}};
  checked_transfer late{endpoint{io, "127.0.0.1:0", options}};

  const auto arrivals = [&] {
    const std::uint64_t honest = early.sender.stats().packets_sent + late.sender.stats().packets_sent;
    return std::max(server.stats().packets_received, honest) - honest;
  };
  for (std::size_t round = 0; arrivals() < flood_size || late.count < 3; ++round) {
    REQUIRE(round < 20'000);
    for (int i = 0; i < 8; ++i) flood.send_burst();
    for (int turns = 0; turns < 16 && io.poll_one() != 0; ++turns) {}
    // The second client arrives when the flood has long filled all that it can.
    const bool first_is_done = arrivals() > flood_size / 2 && early.sent.done() && early.arrived.done();
    if (round % 256 == 0) (first_is_done ? late : early).keep_going(server);
  }
  rusage usage{};
  REQUIRE(getrusage(RUSAGE_SELF, &usage) == 0);
  MESSAGE(arrivals(), " datagrams, ", early.count + late.count - 2, " transfers, ", usage.ru_maxrss / 1024,
          " MiB at most");
  CHECK(early.count >= 3);
  CHECK(usage.ru_maxrss < 256 * 1024);
}

}  // namespace

TEST_CASE("flood: with a key, transfers finish and memory stays under 256 MiB" * doctest::skip(!UET_WITH_OPENSSL)) {
  withstand_flood({.key_file = fresh_key{}.name()});
}

TEST_CASE("flood: without a key, transfers finish and memory stays under 256 MiB") { withstand_flood({}); }

}  // namespace uet::test
