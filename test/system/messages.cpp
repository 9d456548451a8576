#include <list>

#include "support/skip.hpp"
#include "system/loopback.hpp"

namespace uet::test {
namespace {

struct addressing {
  std::string client;
  std::string server;
  std::string dialled;
};

std::vector<addressing> addressings() {
  std::vector<addressing> all{{"127.0.0.1:0", "127.0.0.1:0", "127.0.0.1"},
                              {"0.0.0.0:0", "0.0.0.0:0", "127.0.0.2"},
                              {":0", ":0", "127.0.0.2"},
                              {"localhost:0", ":0", "localhost"}};
  if (has_ipv6()) all.insert(all.end(), {{"[::1]:0", "[::1]:0", "[::1]"}, {":0", ":0", "[::1]"}});
  return all;
}

TEST_CASE_FIXTURE(loopback, "messages: every size goes both ways over IPv4, IPv6 and dual stack, with CRC or not") {
  for (const addressing& each : addressings()) {
    for (const bool crc : {false, true}) {
      INFO(each.client, " to ", each.server, " as ", each.dialled, ", crc ", crc);
      endpoint client = open(each.client, {.crc = crc});
      endpoint server = open(each.server, {.crc = crc});
      const peer to_server = client.peer_at(fmt::format("{}:{}", each.dialled, server.local_address().port));
      for (const std::size_t size :
           std::initializer_list<std::size_t>{0, 1, 1024, 1025, 8191, 8192, 8193, 65'536, mib, mib + 1, 3 * mib + 7}) {
        const peer to_client = transfer(client, to_server, server, size);
        CHECK(transfer(server, to_client, client, size) == to_server);
      }
      for (const endpoint_stats& counters : {client.stats(), server.stats()}) {
        CHECK(counters.peers == 1);
        CHECK(counters.dropped_crc + counters.dropped_malformed + counters.dropped_truncated == 0);
        CHECK(counters.send_errors + counters.gso_fallbacks == 0);
      }
    }
  }
}

TEST_CASE_FIXTURE(loopback, "messages: connect finds the server by each kind of address") {
  for (const addressing& each : addressings()) {
    for (const bool crc : {false, true}) {
      INFO(each.client, " to ", each.server, " as ", each.dialled, ", crc ", crc);
      endpoint client = open(each.client, {.crc = crc});
      endpoint server = open(each.server, {.crc = crc});
      const outcome<peer> connected;
      client.connect(fmt::format("{}:{}", each.dialled, server.local_address().port), connected);
      REQUIRE(wait(connected) == std::error_code{});
      CHECK(transfer(server, transfer(client, *connected, server, 100), client, 100) == *connected);
    }
  }
}

TEST_CASE_FIXTURE(endpoint_pair, "messages: tens of mebibytes arrive intact, in batches") {
  transfer(client, server, 48 * mib + 3);
  CHECK(client.stats().rendezvous_sent == 1);
  if (client.link().gso) CHECK(client.stats().batches_sent * 2 < client.stats().packets_sent);
  if (client.link().gso && server.link().gro) {
    CHECK(server.stats().batches_received * 2 < server.stats().packets_received);
  }
}

TEST_CASE_FIXTURE(loopback, "messages: an endpoint can send to itself") {
  endpoint only = open("127.0.0.1:0", {.polling = polling::always});
  for (std::size_t size = 0; size < 400; ++size) transfer(only, only, size);
  transfer(only, only, 2 * mib);
}

TEST_CASE_FIXTURE(endpoint_pair, "messages: thousands of unaligned pieces are gathered and scattered") {
  const bytes data = patterned(3 * mib);
  bytes target(data.size());
  std::vector<asio::const_buffer> gathered;
  std::list<asio::mutable_buffer> scattered;
  for (std::size_t at = 0; at < data.size(); at += gathered.back().size()) {
    gathered.push_back(asio::buffer(asio::buffer(data) + at, gathered.size() * 37 % 2100));
  }
  for (std::size_t at = 0; at < data.size(); at += 777)
    scattered.push_back(asio::buffer(asio::buffer(target) + at, 777));

  const outcome<> sent;
  const outcome<message_info> received;
  client.send(to_server, gathered, sent);
  server.recv(scattered, received);
  gathered.clear();  // Only the bytes are borrowed.
  scattered.clear();
  CHECK_FALSE(wait(received));
  CHECK_FALSE(wait(sent));
  CHECK(same(target, data));
}

TEST_CASE_FIXTURE(endpoint_pair, "messages: a datagram of the full size arrives") {
  const bytes data = patterned(client.stats(to_server).payload_mtu);
  const outcome<message> received;
  server.recv_datagram(received);
  client.send_datagram(to_server, data, outcome<>{});
  CHECK_FALSE(wait(received));
  CHECK(same(received->bytes(), data));
}

TEST_CASE_FIXTURE(endpoint_pair, "messages: one of 4 GiB is refused unsent") {
  const bytes block(mib);
  const outcome<> sent;
  client.send(to_server, std::vector(4096, asio::buffer(block)), sent);
  CHECK_REFUSED(wait(sent), errc::message_too_large);
  CHECK(client.stats().packets_sent == 0);
}

// Both sides repeat one block, and have another for the last bytes, where offsets are nearest to overflowing.
TEST_CASE_FIXTURE(endpoint_pair, "largest: a message of 4 GiB less one byte arrives" * doctest::skip()) {
  if (UET_SANITIZED) skip("4 GiB takes too long under a sanitizer");
  const bytes body = patterned(mib, 1);
  const bytes tail = patterned(mib - 1, 2);
  bytes body_target(body.size());
  bytes tail_target(tail.size());
  std::vector<asio::const_buffer> source(4095, asio::buffer(body));
  std::vector<asio::mutable_buffer> target(4095, asio::buffer(body_target));
  source.emplace_back(asio::buffer(tail));
  target.emplace_back(asio::buffer(tail_target));

  const outcome<> sent;
  const outcome<message_info> received;
  server.recv(target, received);
  client.send(to_server, source, sent);
  CHECK(wait(received) == std::error_code{});
  CHECK(wait(sent) == std::error_code{});
  CHECK(received->length == max_message_size);
  CHECK(same(body_target, body));
  CHECK(same(tail_target, tail));
}

}  // namespace
}  // namespace uet::test
