// The verbs link alone, on fake hardware.
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <thread>

#include "link/open.hpp"
#include "support/errors.hpp"
#include "support/pattern.hpp"
#include "support/waiting.hpp"
#include "verbs/fake_hardware.hpp"
#include "verbs/verbs_link.hpp"

namespace uet::test {
namespace {

struct link_pair {
  struct arrival {
    bytes data;
    bool fabric;
    bool marked;
  };

  std::unique_ptr<link::link> open(std::string_view device) const {
    const endpoint_options options{.backend = backend::socket, .verbs_device = device};
    auto udp = link::open_udp(address::parse("127.0.0.1:0"), options, {});
    return std::make_unique<verbs::verbs_link>(udp, options, hardware.calls());
  }

  void connect() {
    sender = open("fake0");
    receiver = open("fake1");
    to = {.remote = receiver->local_address(), .fabric = true};
    sender->fast_path()->meet(to, receiver->fast_path()->advertise({sender->local_address()}));
    for (auto waited = 0ms; !sender->fast_path()->ready_for(to.remote); waited += 1ms) {
      REQUIRE(waited < patience);
      std::this_thread::sleep_for(1ms);
    }
  }

  std::error_code send(const bytes& data, std::size_t segment_size = 0, bool fabric = true) const {
    const std::size_t half = data.size() / 2;
    const std::array<slice, 2> parts{{{data.data(), half}, {data.data() + half, data.size() - half}}};
    if (segment_size == 0) segment_size = data.size();
    outgoing_batch batch{to, parts, segment_size, (data.size() + segment_size - 1) / segment_size, data.size()};
    batch.path.fabric = fabric;
    sender->send({&batch, 1});
    return batch.error;
  }

  std::vector<arrival> receive() const {
    std::vector<arrival> all;
    for (const incoming_batch& each : receiver->receive()) {
      all.push_back({{each.bytes.begin(), each.bytes.end()}, each.path.fabric, each.congestion_mark});
    }
    return all;
  }

  bool would_wake(std::chrono::milliseconds within = {}) const {
    pollfd watched{receiver->wait_descriptor(), POLLIN, 0};
    return poll(&watched, 1, static_cast<int>(within.count())) == 1;
  }

  fake_hardware hardware;
  fake_card& sending_card = hardware.add_card();
  fake_card& receiving_card = hardware.add_card();
  std::unique_ptr<link::link> sender;
  std::unique_ptr<link::link> receiver;
  path to;
};

TEST_CASE_FIXTURE(link_pair, "link: full-size packets pass through buffers of junk, and only real marks are seen") {
  SUBCASE("IPv4") {}
  SUBCASE("IPv6") {
    sending_card.gids[1] = address::parse("2001:db8::1").ip;
    receiving_card.gids[1] = address::parse("2001:db8::2").ip;
  }
  connect();
  for (const std::size_t size : {1U, 128U, 129U, 4095U, 4096U}) {
    for (const bool marked : {false, true}) {
      sending_card.marks = marked;
      REQUIRE(!send(patterned(size)));
      const std::vector<arrival> got = receive();
      REQUIRE(got.size() == 1);
      CHECK(got[0].fabric);
      CHECK(got[0].marked == marked);
      CHECK(same(got[0].data, patterned(size)));
    }
  }
  CHECK(sending_card.inline_sends == 4);
}

TEST_CASE_FIXTURE(link_pair, "link: a packet too large for either port takes UDP") {
  SUBCASE("ours") { sending_card.mtu = IBV_MTU_1024; }
  SUBCASE("theirs") { receiving_card.mtu = IBV_MTU_1024; }
  connect();
  REQUIRE(!send(patterned(1025)));
  REQUIRE(would_wake(patience));
  const std::vector<arrival> got = receive();
  REQUIRE(got.size() == 1);
  CHECK(!got[0].fabric);
}

TEST_CASE_FIXTURE(link_pair, "link: a batch is one post, and few sends ask for a completion") {
  connect();
  REQUIRE(!send(patterned(6400), 100));
  CHECK(sending_card.sends == 64);
  CHECK(sending_card.posts == 1);
  CHECK(sending_card.signalled_sends == 2);
}

TEST_CASE_FIXTURE(link_pair, "link: UDP does not overtake what has already come over verbs") {
  connect();
  for (int i = 0; i < 3; ++i) REQUIRE(!send(patterned(6400), 100));
  REQUIRE(!send(patterned(10), 10, false));
  REQUIRE(would_wake(patience));
  const std::vector<arrival> got = receive();
  REQUIRE(got.size() == 3 * 64 + 1);
  CHECK(!got.back().fabric);
}

TEST_CASE_FIXTURE(link_pair, "link: a packet from nobody we know is dropped and counted") {
  connect();
  receiver->fast_path()->forget(sender->local_address());
  REQUIRE(!send(patterned(100)));
  CHECK(receive().empty());
  link_stats counted;
  receiver->report(counted);
  CHECK(counted.verbs_strangers == 1);
}

TEST_CASE_FIXTURE(link_pair, "link: a completion just before arming is noticed, and 1,000 events are acknowledged") {
  connect();
  receiving_card.before_arming = [this] { send(patterned(10)); };
  CHECK(!receiver->prepare_to_sleep());
  CHECK(receive().size() == 1);
  while (receiving_card.events < 1000) {
    REQUIRE(receiver->prepare_to_sleep());
    REQUIRE(!would_wake());
    REQUIRE(!send(patterned(10)));
    REQUIRE(would_wake());
    REQUIRE(receive().size() == 1);
  }
}

TEST_CASE_FIXTURE(link_pair, "link: a depth of 4, no inline space and partial posts carry 10,000 packets in order") {
  sending_card.queue_depth = 4;
  sending_card.inline_space = 0;
  sending_card.refusals = 7;
  connect();
  for (std::uint64_t round = 0; round < 200; ++round) {
    const bytes data = patterned(std::size_t{50} * 16, round);
    REQUIRE(!send(data, 16));
    bytes joined;
    for (int polls = 0; polls < 100 && joined.size() < data.size(); ++polls) {
      sender->receive();
      for (const arrival& each : receive()) joined.insert(joined.end(), each.data.begin(), each.data.end());
    }
    REQUIRE(same(joined, data));
  }
  CHECK(sending_card.sends == 10'000);
}

TEST_CASE_FIXTURE(link_pair, "link: a full send queue refuses more, and what it holds still leaves at the end") {
  sending_card.slow = true;
  sending_card.lockable_bytes = 300'000;
  connect();
  CHECK(send(patterned(6400), 100) == std::errc::no_buffer_space);
  const auto taken = static_cast<std::size_t>(sending_card.sends);
  CHECK(taken >= 32);
  sender->fast_path()->forget(to.remote);
  sender.reset();
  CHECK(receive().size() == taken);
}

TEST_CASE_FIXTURE(link_pair, "link: sends that asked for no completion leave before the link goes") {
  sending_card.slow = true;
  connect();
  REQUIRE(!send(patterned(300), 100));
  sender.reset();
  CHECK(receive().size() == 3);
}

TEST_CASE_FIXTURE(link_pair, "link: a child process gets neither the descriptors nor the registered pages") {
  const verbs::device card{hardware.calls(), [](std::span<const verbs::gid_entry> table) { return table.back(); }};
  const verbs::queue_pair queues{card, 32};
  for (const int each : {card.context()->async_fd, queues.descriptor()}) CHECK(fcntl(each, F_GETFD) == FD_CLOEXEC);

  const verbs::packet_pool pool{card, 4096, 4};
  const pid_t child = fork();
  if (child == 0) _exit(msync(pool.slot(0).data(), 4096, MS_ASYNC) != 0 && errno == ENOMEM ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
}

}  // namespace
}  // namespace uet::test
