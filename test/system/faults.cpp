#include <thread>

#include "system/loopback.hpp"

namespace uet::test {
namespace {

TEST_CASE_FIXTURE(loopback, "faults: a device that stops segmenting costs no packet") {
  int batches = 0;
  endpoint client = open("127.0.0.1:0", {}, {.send_fault = [&batches](const outgoing_batch& batch) {
                           return batch.packets > 1 && ++batches >= 10 ? EIO : 0;
                         }});
  endpoint server = open();
  for (int i = 0; i < 4; ++i) transfer(client, server, 1 << 20);
  CHECK(client.stats().gso_fallbacks == 1);
  CHECK(client.stats().send_errors == 0);
}

TEST_CASE_FIXTURE(loopback, "faults: sends to one peer that keep failing are paced, and cost another peer nothing") {
  for (const int fault : {EPERM, ENETUNREACH, ENOBUFS}) {
    const plain_socket barred;
    int attempts = 0;
    endpoint client = open("127.0.0.1:0", {.peer_timeout = 500ms}, {.send_fault = [&](const outgoing_batch& batch) {
                             return batch.path.remote == barred.local() ? (++attempts, fault) : 0;
                           }});
    endpoint server = open();
    const outcome<> doomed;
    client.send(client.peer_at(barred.local()), message{"doomed"}, doomed);
    for (int i = 0; i < 50; ++i) transfer(client, server, 10'000);
    CHECK(wait(doomed) == errc::peer_unreachable);
    CHECK(mentions(doomed.error().message(), barred.local().to_string()));
    CHECK(mentions(doomed.error().message(), std::system_category().message(fault)));
    CHECK(attempts < 200);
    CHECK(client.stats().send_errors == attempts);
    transfer(client, server, 10'000);
  }
}

TEST_CASE_FIXTURE(loopback, "faults: a full send buffer only delays a message") {
  int batches = 0;
  endpoint client =
      open("127.0.0.1:0", {}, {.send_fault = [&](const outgoing_batch&) { return ++batches % 5 == 1 ? EAGAIN : 0; }});
  endpoint server = open();
  transfer(client, server, 2 << 20);
  CHECK(client.stats().send_errors > 0);
  CHECK(client.stats().mtu_reductions == 0);
}

TEST_CASE_FIXTURE(endpoint_pair, "faults: a path that silently drops datagrams over 1,280 bytes gets smaller ones") {
  const plain_socket relay;
  const bytes data = patterned(100'000);
  const outcome<> sent;
  client.send(client.peer_at(relay.local()), data, sent);
  run_until([&] {
    while (const auto each = relay.try_receive()) {
      const endpoint& to = each->source == client.local_address() ? server : client;
      if (each->data.size() <= 1280) relay.send(to.local_address(), each->data);
    }
    return sent.done();
  });
  REQUIRE(sent.error() == std::error_code{});
  CHECK(same(next_message(server).bytes(), data));
  CHECK(client.stats(client.peer_at(relay.local())).payload_mtu == 1024);
}

TEST_CASE_FIXTURE(loopback, "faults: sixteen senders share a 208 KiB receive buffer without a retransmission storm") {
  endpoint server = open("127.0.0.1:0", {.socket_buffer = 104 << 10});
  CHECK(server.link().receive_buffer == 208 << 10);
  const bytes data = patterned(2 << 20);
  std::vector<endpoint> clients;
  const std::vector<outcome<>> sends(16);
  for (const outcome<>& sent : sends) {
    endpoint& client = clients.emplace_back(open());
    client.send(client.peer_at(server.local_address()), data, sent);
  }
  for (std::size_t i = 0; i < sends.size(); ++i) CHECK(same(next_message(server).bytes(), data));
  for (const outcome<>& sent : sends) CHECK_FALSE(wait(sent));

  std::uint64_t retransmissions = 0;
  for (const endpoint& client : clients) retransmissions += client.stats().retransmissions;
  CHECK(retransmissions < sends.size() * data.size() / 8192 / 2);
}

TEST_CASE_FIXTURE(loopback, "faults: the smallest socket buffers that the kernel grants still carry a large message") {
  endpoint client = open("127.0.0.1:0", {.socket_buffer = 0});
  endpoint server = open("127.0.0.1:0", {.socket_buffer = 0});
  transfer(client, server, 300'000);
}

TEST_CASE_FIXTURE(loopback, "faults: 10,000 sends at once through the smallest rings each complete once") {
  const link::tuning tiny{.receive_buffers = 2};
  endpoint client = open("127.0.0.1:0", {}, tiny);
  endpoint server = open("127.0.0.1:0", {}, tiny);
  const peer to_server = client.peer_at(server.local_address());
  const std::vector<outcome<>> sends(10'000);
  for (std::size_t i = 0; i < sends.size(); ++i) {
    client.send(to_server, patterned(i % 3 * 1100, i), {.immediate = i}, sends[i]);  // Too unlike to share a batch.
  }
  std::vector<bool> seen(sends.size());
  for (const outcome<>& sent : sends) {
    const message received = next_message(server);
    const std::uint64_t number = received.immediate().value();
    CHECK(same(received.bytes(), patterned(number % 3 * 1100, number)));
    seen.at(number) = true;
    CHECK_FALSE(wait(sent));
  }
  CHECK(std::ranges::count(seen, false) == 0);
}

TEST_CASE_FIXTURE(endpoint_pair, "faults: empty, short and huge datagrams are counted, and the endpoint carries on") {
  const plain_socket stranger;
  run_for(5ms);
  for (const std::size_t size : {0U, 1U, 0U, 65'507U}) stranger.send(server.local_address(), bytes(size));
  run_until([&] { return server.stats().dropped_malformed == 4; });
  transfer(client, server, 100);
}

TEST_CASE_FIXTURE(loopback, "faults: neither a long rest nor a stalled handler is taken for a peer's silence") {
  const endpoint_options impatient{.peer_timeout = 200ms};
  endpoint client = open("127.0.0.1:0", impatient);
  endpoint server = open("127.0.0.1:0", impatient);
  run_for(300ms);
  transfer(client, server, 100);

  const outcome<> large;
  const peer to_server = client.peer_at(server.local_address());
  client.send(to_server, message{"small"}, [](std::error_code) { std::this_thread::sleep_for(400ms); });
  client.send(to_server, patterned(8 << 20), large);
  CHECK(wait(large) == std::error_code{});
}

}  // namespace
}  // namespace uet::test
