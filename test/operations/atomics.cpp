#include <deque>

#include "operations/rig.hpp"
#include "support/skip.hpp"

namespace uet::test {
namespace {

/// The middle one of three values at `b`, so that an operation of the wrong width shows.
template <class T>
struct cell_bed : bed {
  template <class Start>
  T after(T before, Start start) {
    cells = {1, before, 1};
    const operation<T> pending;
    start(pending);
    CHECK(get(pending) == before);
    CHECK((cells[0] == 1 && cells[2] == 1));
    return cells[1];
  }
  T apply(T before, atomic_op what, T operand) {
    return after(before,
                 [&](auto& done) { a->atomic(a.handle(b), memory.descriptor(), sizeof(T), what, operand, done); });
  }
  T swap(T before, swap_if when, T expected, T desired) {
    return after(before, [&](auto& done) {
      a->compare_swap(a.handle(b), memory.descriptor(), sizeof(T), expected, desired, {.when = when}, done);
    });
  }

  std::array<T, 3> cells{};
  const region memory = b->register_memory(cells, access::atomic);
};

TEST_CASE_TEMPLATE("atomics: each operation gives the old value and leaves the right one", T, std::int8_t,
                   std::uint16_t, std::int32_t, std::uint64_t, float, double) {
  using enum atomic_op;
  cell_bed<T> t;
  const std::initializer_list<std::tuple<atomic_op, int, int, int>> cases{
      {min, 12, 10, 10},       {min, 10, 12, 10},       {max, 12, 10, 12},       {max, 10, 12, 12},
      {add, 12, 10, 22},       {subtract, 12, 10, 2},   {multiply, 12, 10, 120}, {logical_or, 0, 10, 1},
      {logical_or, 0, 0, 0},   {logical_and, 12, 3, 1}, {logical_and, 12, 0, 0}, {logical_xor, 12, 10, 0},
      {logical_xor, 0, 10, 1}, {load, 12, 10, 12},      {exchange, 12, 10, 10}};
  for (const auto& [what, before, operand, expected] : cases) {
    CAPTURE(static_cast<int>(what));
    CHECK(t.apply(static_cast<T>(before), what, static_cast<T>(operand)) == static_cast<T>(expected));
  }
  // Whether it stores when `expected` is below, at and above the value.
  const std::initializer_list<std::pair<swap_if, std::string_view>> swaps{
      {swap_if::equal, "nyn"}, {swap_if::not_equal, "yny"},        {swap_if::less_or_equal, "yyn"},
      {swap_if::less, "ynn"},  {swap_if::greater_or_equal, "nyy"}, {swap_if::greater, "nny"}};
  for (const auto& [when, stores] : swaps) {
    for (std::size_t i = 0; i < 3; ++i) CHECK(t.swap(5, when, static_cast<T>(4 + i), 9) == (stores[i] == 'y' ? 9 : 5));
  }
  using limits = std::numeric_limits<T>;
  CHECK(t.apply(1, min, limits::lowest()) == limits::lowest());
  CHECK(t.apply(1, max, limits::max()) == limits::max());
  if constexpr (std::integral<T>) {
    CHECK(t.apply(12, bit_or, 10) == 14);
    CHECK(t.apply(12, bit_and, 10) == 8);
    CHECK(t.apply(12, bit_xor, 10) == 6);
    CHECK(t.swap(0x5a, swap_if::masked, 0x0f, 0x31) == 0x3b);
    CHECK(t.apply(limits::max(), add, 1) == limits::min());
  } else {
    CHECK(t.apply(0.5, add, -0.25) == T{0.25});
    const operation<T> on_bits;
    t.a->atomic(t.a.handle(t.b), t.memory.descriptor(), 0, bit_or, T{1}, on_bits);
    CHECK_REFUSED(t.wait(on_bits), errc::unsupported_atomic);
  }
}

TEST_CASE_FIXTURE(bed, "atomics: a value that is misaligned or straddles the end is left alone") {
  const region memory = b->register_memory(message{20}, access::atomic);
  CHECK_REFUSED(wait(fetch_add(a, b, memory.descriptor(), 4, 1)), errc::misaligned);
  CHECK_REFUSED(wait(fetch_add(a, b, {memory.descriptor().key, 24, access::atomic}, 16, 1)), errc::bad_range);
  CHECK(all_zero(memory.bytes()));
  CHECK(get(fetch_add(a, b, memory.descriptor(), 8, 1)) == 0);
  settle();
}

TEST_CASE("atomics: whatever happens to any one packet, each is applied once and gives its own old value") {
  disturb_each_packet([](const packet_filter& filter) {
    cell_bed<std::uint64_t> t;
    t.net.filter = filter;
    const std::array adds{fetch_add(t.a, t.b, t.memory.descriptor(), 0, 1),
                          fetch_add(t.a, t.b, t.memory.descriptor(), 0, 1)};
    CHECK(t.get(adds[0]) + t.get(adds[1]) == 1);
    t.settle();
    CHECK(t.cells[0] == 2);
  });
}

TEST_CASE("atomics: a million fetch-and-adds from 8 peers under 10% loss sum exactly") {
  constexpr std::uint64_t total = scaled(scaled(1'000'000));
  cell_bed<std::uint64_t> t;
  t.net.faults = {.loss = 0.1, .duplication = 0.01, .reordering = 0.05};
  std::deque<node> peers;
  std::vector<bool> seen(total);
  std::uint64_t started = 0;
  std::uint64_t finished = 0;
  std::uint64_t distinct = 0;
  const std::function<void(endpoint&, peer)> add = [&](endpoint& from, peer on) {
    if (started == total) return;
    ++started;
    from.fetch_add(on, t.memory.descriptor(), 0, std::uint64_t{1}, [&, on](std::error_code error, std::uint64_t old) {
      ++finished;
      if (!error && !seen.at(old)) ++distinct;
      seen[old] = true;
      add(from, on);
    });
  };
  for (int i = 0; i < 8; ++i) {
    node& each = peers.emplace_back(t.net, fmt::format("192.0.2.{}", 10 + i));
    for (int in_flight = 0; in_flight < 64; ++in_flight) add(*each.operator->(), each.handle(t.b));
  }
  t.run_until([&] { return finished == total; }, 1h);
  t.settle();
  CHECK(t.cells[0] == total);
  CHECK(distinct == total);
  CHECK(t.b.stats().duplicates > total / 20);
}

}  // namespace
}  // namespace uet::test
