#include <ctime>
#include <random>

#include "protocol/bed.hpp"
#include "protocol/packets.hpp"

namespace uet::test {
namespace {

/// Checks that ten times the work takes nothing like a hundred times the processor time.
void check_scales(const std::function<void(std::uint64_t)>& work) {
  const auto cost = [&work](std::uint64_t count) {
    const std::clock_t start = std::clock();
    work(count);
    return std::clock() - start;
  };
  const std::clock_t few = cost(scaled(10'000));
  CHECK(cost(scaled(100'000)) < 40 * few);
}

}  // namespace

TEST_CASE_FIXTURE(bed, "matching: a receive takes only its tag, which is 0 unless given") {
  get(a.send(b, message{"seven"}, {.tag = 7}));
  get(a.send(b, message{"plain"}));
  CHECK(get(b.recv()).text() == "plain");
  CHECK(wait(b.recv({.tag = 6, .timeout = 1ms})) == errc::timed_out);
  const message tagged = get(b.recv({.tag = 7}));
  CHECK(tagged.text() == "seven");
  CHECK(tagged.tag() == 7);
  CHECK(tagged.source() == b.handle(a));
}

TEST_CASE_FIXTURE(bed, "matching: ignored bits are left out on both sides") {
  const operation<message> posted = b.recv({.tag = 0xa5, .ignore = 0x0f});
  for (const std::uint64_t tag : {0xb1UL, 0xa1UL, 0xc2UL, ~0UL}) get(a.send(b, message{}, {.tag = tag}));
  CHECK(get(posted).tag() == 0xa1);
  CHECK(get(b.recv({.tag = 0x72, .ignore = 0xf0})).tag() == 0xc2);
  CHECK(get(b.recv({.ignore = any_tag})).tag() == 0xb1);
  CHECK(get(b.recv({.ignore = any_tag})).tag() == ~0UL);
}

TEST_CASE_FIXTURE(bed, "matching: a receive that names a source passes over the others") {
  node c{net, "192.0.2.3"};
  const operation<message> posted = b.recv({.from = b.handle(c)});
  get(a.send(b, message{"a"}));
  get(c.send(b, message{"c1"}));
  get(c.send(b, message{"c2"}));
  CHECK(get(posted).text() == "c1");
  CHECK(get(b.recv({.from = b.handle(c)})).text() == "c2");
  CHECK(get(b.recv()).text() == "a");
}

TEST_CASE_FIXTURE(bed, "matching: the oldest receive wins, whatever its mask") {
  const std::vector posted{b.recv({.tag = 1, .from = b.handle(a)}), b.recv({.ignore = any_tag}), b.recv({.tag = 1}),
                           b.recv({.ignore = 1}), b.recv({.ignore = any_tag})};
  for (std::uint64_t i = 0; i < posted.size(); ++i) get(a.send(b, message{}, {.tag = 1, .immediate = i}));
  for (std::uint64_t i = 0; i < posted.size(); ++i) CHECK(get(posted[i]).immediate() == i);
}

TEST_CASE_FIXTURE(bed, "matching: the oldest held message wins, under many masks in turn") {
  std::mt19937_64 random{1};
  std::vector<std::pair<std::uint64_t, std::uint64_t>> held;
  for (std::uint64_t step = 0; step < 3000; ++step) {
    const std::uint64_t tag = random() % 16;
    if (random() % 2 == 0) {
      get(a.send(b, message{}, {.tag = tag, .immediate = held.emplace_back(tag, step).second}));
      continue;
    }
    const std::uint64_t ignore = random() % 6;
    const auto oldest = std::ranges::find(held, tag | ignore, [&](const auto& each) { return each.first | ignore; });
    const operation<message> taken = b.recv({.tag = tag, .ignore = ignore, .timeout = 0s});
    if (oldest == held.end()) {
      REQUIRE(wait(taken) == errc::timed_out);
    } else {
      REQUIRE(get(taken).immediate() == oldest->second);
      held.erase(oldest);
    }
  }
}

TEST_CASE("matching: 100,000 posted receives are matched newest first in linear time") {
  check_scales([](std::uint64_t count) {
    bed t;
    for (std::uint64_t tag = 0; tag < count; ++tag) t.b.recv({.tag = tag << 32});
    for (std::uint64_t tag = count; tag-- > 1;) t.a.send(t.b, message{}, {.tag = tag << 32});
    t.get(t.a.send(t.b, message{}));
    t.settle();
  });
}

TEST_CASE("matching: 100,000 held messages are taken newest first in linear time") {
  check_scales([](std::uint64_t count) {
    bed t;
    for (std::uint64_t tag = 1; tag < count; ++tag) t.a.send(t.b, message{}, {.tag = tag << 32});
    t.get(t.a.send(t.b, message{}));
    for (std::uint64_t tag = count; tag-- > 0;) t.b.recv({.tag = tag << 32, .timeout = 0s});
    t.settle();
  });
}

TEST_CASE("matching: a message too long for its buffers is cut, reported with its length, and spoils no other") {
  enum class posted : std::uint8_t { before, during, after };
  for (const std::size_t size : {std::size_t{100}, 200 * kib, 2 * mib}) {
    for (const std::size_t room : {std::size_t{0}, size / 2, size - 1}) {
      for (const posted when : {posted::before, posted::during, posted::after}) {
        INFO(size, " bytes into ", room, ", at stage ", static_cast<int>(when));
        bed t;
        t.connect();
        const scattered into{room, 3};
        const operation<> sending = t.a.send(t.b, patterned_message(size));
        if (when == posted::during) t.run_until([&] { return t.b.stats().unexpected_bytes != 0; });
        if (when == posted::after) t.get(sending);
        const operation<message_info> arrival = t.b.recv(into);
        CHECK(t.wait(arrival) == errc::truncated);
        CHECK(arrival->length == size);
        CHECK(into.starts_with(patterned(room)));
        t.get(sending);
        t.transfer(t.a, t.b);
        t.settle();
      }
    }
  }
}

TEST_CASE("matching: immediate data, zero included, travels with a message of any size") {
  for (const std::size_t size : {std::size_t{0}, 30 * kib, 2 * mib}) {
    for (const auto immediate : {std::optional<std::uint64_t>{}, std::optional{0UL}, std::optional{~0UL}}) {
      bed t;
      t.net.filter = treat(is_message, dropped);  // The packet that carries it comes last.
      t.get(t.a.send(t.b, patterned_message(size), {.immediate = immediate}));
      CHECK(t.get(t.b.recv()).immediate() == immediate);
    }
  }
}

TEST_CASE_FIXTURE(bed, "matching: a message is gathered from and scattered into many small buffers") {
  for (const std::size_t size : {50 * kib, 2 * mib}) {
    const scattered from{patterned(size), 3001};
    const scattered into{size, 1777};
    const operation<message_info> arrival = b.recv(into);
    get(a.send(b, from));
    CHECK(get(arrival).length == size);
    CHECK(into.starts_with(patterned(size)));
  }
}

TEST_CASE_FIXTURE(bed, "matching: an endpoint can send to itself") {
  transfer(a, a);
  transfer(a, a, 2 * mib);
  settle();
}

}  // namespace uet::test
