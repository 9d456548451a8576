#include <set>

#include "operations/rig.hpp"

namespace uet::test {
namespace {

/// A region of `b`'s, full of zeros.
struct memory_bed : bed {
  explicit memory_bed(std::size_t size = 100 * kib, access rights = access::all)
      : memory(b->register_memory(message{size}, rights)) {}

  region memory;
  const remote_region target = memory.descriptor();
};

TEST_CASE("memory: what is written is in place on completion, and reads back") {
  memory_bed t{3 * mib + 8};
  for (const std::size_t size : {std::size_t{0}, std::size_t{1}, 8 * kib, 8 * kib + 1, 100 * kib, 3 * mib}) {
    CAPTURE(size);
    const bytes content = patterned(size, size);
    t.get(write(t.a, t.b, t.target, 7, content));
    CHECK(same(t.memory.bytes().subspan(7, size), content));
    CHECK(all_zero(t.memory.bytes().first(7)));
    CHECK(all_zero(t.memory.bytes().subspan(7 + size)));
    bytes found(size);
    t.get(read(t.a, t.b, t.target, 7, found));
    CHECK(same(found, content));
  }
  t.settle();
}

TEST_CASE("memory: whatever happens to any one packet, a write lands before its one notice and reads back") {
  disturb_each_packet([](const packet_filter& filter) {
    memory_bed t;
    t.net.filter = filter;
    const bytes content = patterned(20 * kib);
    int notices = 0;
    t.b.keep_receiving([&](message&) { notices += same(t.memory.bytes().first(20 * kib), content) ? 1 : 100; });
    t.get(write(t.a, t.b, t.target, 0, content, {.notify = 0}));
    bytes found(20 * kib);
    t.get(read(t.a, t.b, t.target, 0, found));
    CHECK(same(found, content));
    std::ranges::fill(t.memory.bytes(), std::byte{});
    t.net.run_for(5s);
    CHECK(all_zero(t.memory.bytes()));
    CHECK(notices == 1);
  });
}

TEST_CASE_FIXTURE(memory_bed, "memory: while a middle packet is held back, neither side is told of a write") {
  const bytes content = patterned(40 * kib);
  net.filter = drop_all([](const sim::datagram& packet) {
    return is_message(packet) && decoded(packet).as_request()->message_offset == 16 * kib;
  });
  const operation<message> notice = b.recv({.tag = 5});
  const operation<> written = write(a, b, target, 0, content, {.notify = 5, .immediate = 99});
  net.run_for(200us);
  CHECK(same(memory.bytes().subspan(32 * kib, 8 * kib), std::span{content}.last(8 * kib)));
  CHECK_FALSE(written.done());
  CHECK_FALSE(notice.done());
  net.filter = nullptr;
  const message told = get(notice);
  CHECK(same(memory.bytes().first(40 * kib), content));
  CHECK(told.empty());
  CHECK(told.immediate() == 99);
  get(written);
  CHECK_REFUSED(wait(write(a, b, target, 0, content, {.immediate = 1})), errc::invalid_option);
  settle();
}

TEST_CASE_FIXTURE(memory_bed, "memory: a region revoked in mid-write is never touched again") {
  std::vector<sim::datagram> delayed;
  net.filter = [&delayed](sim::datagram& packet) {
    if (!is_message(packet) || decoded(packet).as_request()->som) return sim::fate{};
    delayed.push_back(packet);
    return dropped;
  };
  const bytes content = patterned(40 * kib);
  const operation<> written = write(a, b, target, 0, content, {.notify = 0});
  run_until([this] { return !all_zero(memory.bytes().first(8)); });
  memory.revoke();
  std::ranges::fill(memory.bytes(), std::byte{});
  net.filter = nullptr;
  REQUIRE_FALSE(delayed.empty());
  for (const sim::datagram& each : delayed) net.inject(each);
  CHECK(wait(written) == errc::bad_key);
  CHECK(may_have_arrived(written.error()));
  settle();
  CHECK(all_zero(memory.bytes()));
  CHECK(b.stats().messages_received == 0);
}

TEST_CASE("memory: a region destroyed in mid-read fails the read, and its bytes are not sent again") {
  memory_bed t{4 * mib};
  t.net.faults.loss = 0.1;
  bytes found(4 * mib);
  const operation<> reading = read(t.a, t.b, t.target, 0, found);
  t.run_until([&t] { return t.a.stats().packets_received > 50; });
  t.memory.revoke();
  std::ranges::fill(t.memory.bytes(), std::byte{0xff});
  CHECK(t.wait(reading) == errc::bad_key);
  t.settle();
  CHECK(all_zero(found));
}

TEST_CASE_FIXTURE(memory_bed, "memory: keys are spread over 64 bits, and a revoked one does not come back") {
  std::set<std::uint64_t> keys;
  std::uint64_t changed_bits = 0;
  std::array<std::byte, 8> cell{};
  for (int i = 0; i < 10'000; ++i) {
    const std::uint64_t key = b->register_memory(cell, access::all).descriptor().key;
    keys.insert(key);
    changed_bits |= key ^ target.key;
  }
  CHECK(keys.size() == 10'000);
  CHECK(changed_bits == ~std::uint64_t{0});
}

TEST_CASE("memory: the target itself refuses a wrong key, range or right, and fails only that operation") {
  for (const access mode : {access{}, access::idempotent}) {
    for (const std::size_t size : {std::size_t{8}, 30 * kib}) {
      memory_bed t{size, access::all | mode};
      const region no_rights = t.b->register_memory(message{size}, mode);
      const auto forged = [mode](std::uint64_t key) {
        return remote_region{key, ~std::uint64_t{0}, access::all | mode};
      };
      const std::initializer_list<std::tuple<remote_region, std::uint64_t, errc>> faults{
          {forged(t.target.key ^ 1), 0, errc::bad_key},
          {forged(t.target.key), size, errc::bad_range},
          {forged(t.target.key), ~std::uint64_t{0} - size, errc::bad_range},
          {forged(no_rights.descriptor().key), 0, errc::access_denied}};
      const bytes content = patterned(size);
      bytes found = content;
      bytes beside(size);
      for (const auto& [descriptor, offset, cause] : faults) {
        INFO(size, " bytes at ", offset);
        const operation<> written = write(t.a, t.b, descriptor, offset, content);
        const operation<> reading = read(t.a, t.b, descriptor, offset, found);
        const operation<std::uint64_t> added = fetch_add(t.a, t.b, descriptor, offset, 1);
        t.get(read(t.a, t.b, t.target, 0, beside));
        CHECK_REFUSED(t.wait(written), cause);
        CHECK_REFUSED(t.wait(added), cause);
        CHECK(t.wait(reading) == cause);
      }
      CHECK_REFUSED(t.wait(write(t.a, t.b, forged(t.target.key), 1, content)), errc::bad_range);
      CHECK(t.wait(read(t.a, t.b, forged(t.target.key), 1, beside)) == errc::bad_range);
      CHECK(all_zero(t.memory.bytes()));
      CHECK(all_zero(no_rights.bytes()));
      CHECK(same(found, content));
      t.get(write(t.a, t.b, t.target, 0, content));
      t.settle();
    }
  }
}

TEST_CASE("memory: what the descriptor rules out fails with nothing sent") {
  memory_bed t{100, access::read};
  bytes buffer(10);
  CHECK_REFUSED(t.wait(write(t.a, t.b, t.target, 0, buffer)), errc::access_denied);
  CHECK_REFUSED(t.wait(fetch_add(t.a, t.b, t.target, 0, 1)), errc::access_denied);
  CHECK_REFUSED(t.wait(read(t.a, t.b, {}, 0, buffer)), errc::bad_key);
  const std::array short_list{extent{0, 9}};
  for (const remote_layout& where :
       {remote_layout{91}, {-1}, {short_list}, {strided{0, 1, std::uint64_t{1} << 63, 10}}, {strided{0, 5, 0, 3}}}) {
    CHECK_REFUSED(t.wait(read(t.a, t.b, t.target, where, buffer)), errc::bad_range);
  }
  const std::array list{extent{0, 4}, extent{0, 0}, extent{95, 6}};
  CHECK(mentions(t.wait(read(t.a, t.b, t.target, list, buffer)).message(), "piece 2,"));
  CHECK(mentions(t.wait(read(t.a, t.b, t.target, strided{0, 2, 33, 5}, buffer)).message(), "piece 3,"));
  CHECK(t.a.stats().packets_sent == 0);
}

TEST_CASE_FIXTURE(memory_bed, "memory: a list is one operation, and is copied when that is made") {
  net.faults = {.loss = 0.1, .reordering = 0.3};
  const bytes content = patterned(20 * kib + 3);
  std::vector<extent> list{{0, 0}, {50 * kib, 20 * kib}, {9, 0}, {1, 3}, {0, 0}};
  const remote_layout where = list;
  const operation<> written = write(a, b, target, list, content);
  list = {};
  get(written);
  bytes expected(memory.bytes().size());
  std::copy_n(content.begin(), 20 * kib, expected.begin() + 50 * kib);
  std::copy_n(content.end() - 3, 3, expected.begin() + 1);
  CHECK(same(memory.bytes(), expected));
  bytes found(content.size());
  get(read(a, b, target, where, found));
  CHECK(same(found, content));
}

TEST_CASE("memory: 100,000 strided pieces are one operation with one notice") {
  constexpr strided pieces{.offset = 3, .length = 8, .stride = 24, .count = scaled(100'000)};
  memory_bed t{pieces.stride * pieces.count};
  t.net.faults.loss = 0.01;
  const bytes content = patterned(pieces.length * pieces.count);
  const operation<> written = write(t.a, t.b, t.target, pieces, content, {.notify = 1});
  CHECK(t.a.stats().operations == 1);
  t.get(written);
  CHECK(t.b.stats().messages_received == 1);
  bytes expected(t.memory.bytes().size());
  for (std::size_t i = 0; i < pieces.count; ++i) std::memcpy(&expected[3 + 24 * i], &content[8 * i], 8);
  CHECK(same(t.memory.bytes(), expected));
  bytes found(content.size());
  t.get(read(t.a, t.b, t.target, pieces, found));
  CHECK(same(found, content));
}

TEST_CASE("memory: an interrupted operation lets go of its buffer, and blocks nothing") {
  memory_bed t{mib};
  t.net.faults.loss = 0.1;
  for (const bool writes : {true, false}) {
    bytes buffer = patterned(mib);
    const operation<> pending =
        writes ? write(t.a, t.b, t.target, 0, buffer, {.notify = 1}) : read(t.a, t.b, t.target, 0, buffer);
    t.net.run_for(30us);
    pending.cancel();
    CHECK(t.wait(pending) == errc::cancelled);
    std::ranges::fill(buffer, std::byte{0xff});
    t.net.run_for(1s);
    CHECK(same(buffer, bytes(mib, std::byte{0xff})));
    CHECK(std::ranges::search_n(t.memory.bytes(), 16, std::byte{0xff}).empty());
    t.get(write(t.a, t.b, t.target, 0, patterned(mib)));
  }
  CHECK(t.b.stats().messages_received == 0);
  t.settle();
}

TEST_CASE("memory: small operations on an idempotent region go by RUDI, and leave no state") {
  memory_bed t{100 * kib, access::all | access::idempotent};
  const bytes content = patterned(8 * kib);
  bytes found(8 * kib);
  t.net.filter = treat(any_packet, dropped, 1, 2);
  t.get(write(t.a, t.b, t.target, 5, content));
  t.get(read(t.a, t.b, t.target, 5, found));
  CHECK(same(found, content));
  CHECK(t.a.stats().rudi_sent == 2);
  CHECK(t.b.stats().contexts == 0);

  t.get(write(t.a, t.b, t.target, 0, patterned(100 * kib)));
  t.get(fetch_add(t.a, t.b, t.target, 0, 1));
  CHECK(t.a.stats().rudi_sent == 2);

  t.net.filter = drop_all(longer_than(1400));  // Only a PDC can find the smaller size.
  t.get(write(t.a, t.b, t.target, 5, content));
  CHECK(same(t.memory.bytes().subspan(5, content.size()), content));
  t.settle();
}

TEST_CASE_FIXTURE(memory_bed, "memory: a region that is not marked idempotent refuses RUDI") {
  const remote_region forged{target.key, target.size, access::all | access::idempotent};
  CHECK_REFUSED(wait(write(a, b, forged, 0, patterned(8))), errc::access_denied);
  CHECK(all_zero(memory.bytes()));
}

TEST_CASE_FIXTURE(memory_bed, "memory: a region follows a move, and may outlive its endpoint") {
  region moved = std::move(memory);
  memory = {};
  get(write(b, b, target, 0, patterned(8)));
  region replaced = b->register_memory(message{8}, access::all);
  const remote_region stale = replaced.descriptor();
  replaced = std::move(moved);
  CHECK(wait(write(a, b, stale, 0, patterned(8))) == errc::bad_key);
  b.restart();
  CHECK(same(replaced.bytes().first(8), patterned(8)));
  net.run_for(1min);
  CHECK(wait(write(a, b, target, 0, patterned(8))) == errc::bad_key);
  get(b.close());
  CHECK_THROWS_AS(b->register_memory(message{8}, access::all), std::system_error);
}

}  // namespace
}  // namespace uet::test
