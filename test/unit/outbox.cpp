#include "wire/outbox.hpp"

#include <climits>
#include <random>

#include "support/pattern.hpp"
#include "wire/crc.hpp"
#include "wire/pds_headers.hpp"

namespace uet::test {
namespace {

using counts = std::vector<std::size_t>;

constexpr std::uint16_t local_port = 7;
constexpr std::size_t header_size = wire::uud::max_size;
constexpr path first{{.ip = ip_address::v4({192, 0, 2, 1}), .port = 1}, ip_address::v4({192, 0, 2, 9})};
constexpr path second_path{{.ip = first.remote.ip, .port = 2}, first.local};

/// An outbox over a sink that holds each batch to the kernel's rules, and cuts it up as the kernel would.
struct outbox_rig : packet_sink {
  explicit outbox_rig(bool crc = false)
      : out(*this, local_port, crc, stats, [this](const outgoing_batch& batch) { refused.push_back(batch.path); }) {}

  void send(std::span<outgoing_batch> batches) override {
    for (outgoing_batch& batch : batches) {
      if (batch.path == failing) batch.error = std::make_error_code(std::errc::network_unreachable);
      bytes joined;
      for (const slice part : batch.slices) joined.insert(joined.end(), part.data, part.data + part.size);
      CHECK(batch.bytes == joined.size());
      CHECK(batch.bytes <= 65487);
      CHECK(batch.packets <= 64);
      CHECK(batch.packets == (batch.bytes + batch.segment_size - 1) / batch.segment_size);
      CHECK(batch.slices.size() <= IOV_MAX);
      for (std::size_t at = 0; at < joined.size(); at += batch.segment_size) {
        packets.emplace_back(&joined[at], joined.data() + std::min(at + batch.segment_size, joined.size()));
      }
      batch_sizes.push_back(batch.packets);
      last_slices.assign(batch.slices.begin(), batch.slices.end());
    }
  }
  route find_route(const address& /*to*/) override { return {}; }

  void add(std::size_t count, std::size_t size, const path& to = first) {
    while (count-- != 0) out.add(to, {&ranges, 0, size}, wire::uud{});
  }
  const counts& flushed() {
    out.flush();
    return batch_sizes;
  }

  const bytes data = patterned(8192);
  const detail::const_ranges ranges{data};
  std::optional<path> failing;
  std::vector<path> refused;
  std::vector<bytes> packets;
  std::vector<slice> last_slices;
  counts batch_sizes;
  endpoint_stats stats;
  wire::outbox out;
};

TEST_CASE_FIXTURE(outbox_rig, "outbox: equal packets share a batch, up to 64") {
  add(130, 100);
  CHECK(packets.empty());
  CHECK(flushed() == counts{64, 64, 2});
  CHECK(stats.packets_sent == 130);
  CHECK(stats.batches_sent == 3);
  CHECK(out.empty());
}

TEST_CASE_FIXTURE(outbox_rig, "outbox: a batch ends before it outgrows one UDP datagram") {
  add(15, 8192);
  CHECK(flushed() == counts{7, 7, 1});
}

TEST_CASE_FIXTURE(outbox_rig, "outbox: a short packet joins a batch and ends it") {
  add(3, 100);
  CHECK(out.last_batch_has_room());
  add(1, 10);
  CHECK_FALSE(out.last_batch_has_room());
  add(1, 10);
  CHECK(flushed() == counts{4, 1});
}

TEST_CASE_FIXTURE(outbox_rig, "outbox: a longer packet, another port or another source starts a new batch") {
  add(2, 100);
  add(2, 101);
  add(2, 101, second_path);
  add(2, 101, {second_path.remote, ip_address::v4({192, 0, 2, 10})});
  CHECK(flushed() == counts{2, 2, 2, 2});
}

TEST_CASE_FIXTURE(outbox_rig, "outbox: short data is packed into one slice, and long data is not copied") {
  add(20, 64);
  out.flush();
  CHECK(last_slices.size() == 1);
  add(1, 4096);
  out.flush();
  REQUIRE(last_slices.size() == 2);
  CHECK(last_slices[1].data == data.data());
}

TEST_CASE_FIXTURE(outbox_rig, "outbox: a refused batch is reported, and is not counted as sent") {
  failing = second_path;
  add(2, 100);
  add(3, 100, second_path);
  add(2, 100);
  out.flush();
  CHECK(refused == std::vector{second_path});
  CHECK(stats.send_errors == 1);
  CHECK(stats.packets_sent == 4);
}

TEST_CASE("outbox: any mix of sizes, paths and scattered data keeps its bytes, order and boundaries") {
  for (unsigned seed = 0; seed < 12; ++seed) {
    CAPTURE(seed);
    std::mt19937 random{seed};
    const bool crc = seed % 2 != 0;
    outbox_rig rig{crc};

    // Pieces on either side of the copy limit take the most slices.
    detail::const_ranges scattered;
    bytes joined;
    for (std::size_t piece = 0; joined.size() < 40'000; ++piece) {
      const std::size_t worst = piece % 2 == 0 ? 1 : wire::outbox::copy_limit + 1;
      const auto part = std::span{rig.data}.subspan(random() % 100, seed % 4 < 2 ? worst : random() % 3000);
      scattered.append(part);
      joined.insert(joined.end(), part.begin(), part.end());
    }

    std::vector<std::pair<path, std::span<const std::byte>>> expected;
    while (expected.size() < 1500) {
      const std::size_t size = std::array<std::size_t, 4>{0, 1024, 8192, random() % 8193}[random() % 4];
      const path& to = random() % 4 == 0 ? second_path : first;
      for (auto run = random() % 2 == 0 ? 1 : random() % 100; run != 0; --run) {
        const std::size_t offset = random() % 30'000;
        rig.out.add(to, {&scattered, offset, size}, wire::uud{});
        expected.emplace_back(to, std::span{joined}.subspan(offset, size));
      }
    }
    rig.out.flush();

    REQUIRE(rig.packets.size() == expected.size());
    for (std::size_t i = 0; i < expected.size(); ++i) {
      const auto& [to, data] = expected[i];
      const std::span<const std::byte> packet = rig.packets[i];
      REQUIRE(packet.size() == header_size + data.size() + rig.out.framing_size());
      CHECK(same(packet.subspan(header_size, data.size()), data));
      if (crc) CHECK(wire::crc_trailer::verify({.ip = to.local, .port = local_port}, to.remote, packet));
    }
  }
}

}  // namespace
}  // namespace uet::test
