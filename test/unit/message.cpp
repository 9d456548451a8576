#include <list>
#include <random>

#include "base/message_access.hpp"
#include "support/pattern.hpp"

namespace uet::test {
namespace {

static_assert(detail::buffer_sequence<std::string> && detail::buffer_sequence<asio::const_buffer>);
static_assert(detail::buffer_sequence<std::list<asio::mutable_buffer>>);
static_assert(!detail::buffer_sequence<std::vector<const char*>>, "addresses mean nothing to a peer");
static_assert(!detail::contiguous_bytes<std::vector<std::string_view>>, "views are followed, not sent");

static_assert(detail::owns_bytes<std::string> && detail::owns_bytes<std::array<int, 2>>);
static_assert(detail::owns_bytes<std::vector<std::string>> && detail::owns_bytes<std::list<message>>);
static_assert(!detail::owns_bytes<std::span<char>> && !detail::owns_bytes<std::span<std::string>>);
static_assert(!detail::owns_bytes<std::string_view> && !detail::owns_bytes<std::array<asio::mutable_buffer, 2>>);

TEST_CASE("message: an empty one has no bytes and names nobody") {
  const message nothing;
  CHECK(nothing.empty());
  CHECK(nothing.text().empty());
  CHECK_FALSE(nothing.source());
  CHECK_FALSE(nothing.immediate());
  CHECK(nothing.share().empty());
  CHECK(message{""}.empty());
}

TEST_CASE("message: a sized one is zeroed and aligned, even in memory that was used before") {
  for (const std::size_t size : {1U, 100U, 5000U, 100U, 1U}) {
    message made{size};
    CHECK(same(made.bytes(), bytes(size)));
    CHECK(reinterpret_cast<std::uintptr_t>(made.data()) % 16 == 0);
    std::ranges::fill(made.bytes(), std::byte{0xff});
  }
}

TEST_CASE("message: it copies text, containers and buffers") {
  std::string text = "hello";
  const message copy{text};
  text[0] = 'j';
  CHECK(copy.text() == "hello");
  CHECK(message{"hello"}.size() == 5);
  CHECK(message{asio::buffer(text)}.text() == "jello");
  CHECK(message{std::vector<std::uint32_t>(3)}.size() == 12);
}

TEST_CASE("message: shared bytes live until their last owner goes") {
  message first{"shared"};
  message second = first.share();
  CHECK(second.data() == first.data());
  first = message{"other"};
  CHECK(second.text() == "shared");
  first = std::move(second);
  CHECK(first.text() == "shared");
}

TEST_CASE("message: an impossible size throws in place of wrapping round") {
  CHECK_THROWS_AS(message{~std::size_t{0}}, std::bad_alloc);
}

TEST_CASE("byte ranges: any part of a scattered sequence reads and writes as one run") {
  std::mt19937 random{5};
  for (int round = 0; round < 300; ++round) {
    std::vector<bytes> pieces(random() % 8);
    for (bytes& each : pieces) each.resize(random() % 3 * (random() % 20));
    const auto ranges = detail::ranges_of<std::byte>(pieces);
    const std::size_t offset = random() % (ranges.size() + 1);
    const bytes written = patterned(random() % (ranges.size() - offset + 1));
    copy_in(ranges, offset, written);

    bytes joined;
    for (const bytes& each : pieces) joined.insert(joined.end(), each.begin(), each.end());
    bytes expected(joined.size());
    std::ranges::copy(written, expected.data() + offset);
    CHECK(joined == expected);
    bytes read(written.size());
    copy_out(ranges, offset, read);
    CHECK(read == written);
  }
}

TEST_CASE("block cache: a block has room for what was asked, and wastes little") {
  for (std::size_t size = 1; size < std::size_t{80} << 20; size += 1 + size / 7) {
    const std::size_t granted = detail::block_size(size);
    CHECK(granted >= size);
    CHECK(granted <= size + std::max<std::size_t>(31, size / 8));
    std::byte* const block = detail::allocate_block(size);
    block[0] = block[size - 1] = std::byte{1};
    detail::free_block(block, size);
  }
}

}  // namespace
}  // namespace uet::test
