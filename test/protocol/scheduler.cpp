#include <asio/post.hpp>

#include "protocol/bed.hpp"

namespace uet::test {

TEST_CASE_FIXTURE(bed, "scheduler: a long run of ready receives keeps a flat stack and lets other handlers in") {
  constexpr std::size_t count = 20'000;
  for (std::size_t i = 1; i < count; ++i) a.send(b, message{});
  get(a.send(b, message{}));
  std::size_t taken = 0;
  std::size_t taken_before_other = 0;
  const void* first_frame = nullptr;
  b.keep_receiving([&](message&) {
    if (taken++ == 0) {
      first_frame = __builtin_frame_address(0);
      asio::post(net.io(), [&] { taken_before_other = taken; });
    }
    if (taken == count) CHECK(__builtin_frame_address(0) == first_frame);
  });
  run_until([&] { return taken == count; });
  CHECK(taken_before_other > 0);
  CHECK(taken_before_other < count / 4);
}

}  // namespace uet::test
