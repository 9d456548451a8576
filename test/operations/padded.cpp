// Remote memory among packets of other sizes, where some of its packets are padded and others must not be.
#include "operations/rig.hpp"

namespace uet::test {

TEST_CASE_FIXTURE(bed, "padding: writes and read data take it, and atomics between them do not") {
  net.faults.bytes_per_second = 1e15;  // So that requests sent together are answered together.
  connect();
  transfer(b, a);
  const region memory = b->register_memory(message{bytes(kib)}, access::all);
  const remote_region target = memory.descriptor();
  const bytes content = patterned(30);
  const std::span<const std::byte> shorter = std::span{content}.first(21);
  std::vector<sim::datagram> sent;
  net.filter = record(any_packet, sent);
  const auto count_padded = [&sent] { return std::ranges::count(std::exchange(sent, {}), 9, padding_of); };

  const std::vector writes{write(a, b, target, 100, content), write(a, b, target, 200, shorter)};
  const operation<std::uint64_t> added = fetch_add(a, b, target, 0, 5);
  get_all(writes);
  CHECK(get(added) == 0);
  CHECK(count_padded() == 1);
  CHECK(memory.bytes()[221] == std::byte{});

  bytes first(30);
  bytes second(21);
  get_all({read(a, b, target, 100, first), read(a, b, target, 200, second)});
  CHECK(count_padded() == 1);
  CHECK(same(first, content));
  CHECK(same(second, shorter));
}

}  // namespace uet::test
