#pragma once

#include <functional>
#include <memory>
#include <uet/detail/byte_ranges.hpp>
#include <uet/stats.hpp>
#include <vector>

#include "base/network.hpp"
#include "wire/bits.hpp"

namespace uet::wire {

/// Part of an operation's bytes, as the data of one packet.
struct data_view {
  const detail::const_ranges* ranges = nullptr;
  std::size_t offset = 0;
  std::size_t size = 0;
  bool fleeting = false;  ///< It may be gone before the flush, so it is copied whatever its size.
};

/// The one step through which every packet leaves. It frames packets and joins them into as few batches as GSO allows.
/// Long data is referred to, not copied, so it must stay put until the next `flush`.
class outbox {
 public:
  /// Runs for each batch that the link refused, perhaps in the middle of `add`, so it must not add packets.
  using error_handler = std::function<void(const outgoing_batch&)>;
  /// Data shorter than this is cheaper to copy than to describe to the kernel.
  static constexpr std::size_t copy_limit = 1024;

  outbox(packet_sink& sink, std::uint16_t local_port, bool crc, endpoint_stats& stats, error_handler on_error);

  template <class... Headers>
  [[gnu::always_inline]] void add(const path& to, const data_view& data, const Headers&... headers) {
    const std::size_t header_size = (headers.size() + ...);
    std::byte* const start = begin_packet(to, header_size + data.size);
    std::byte* out = start;
    ((out = encode(headers, out)), ...);
    end_packet({start, header_size}, data);
  }

  bool empty() const { return batches_.empty(); }
  /// Whether another packet like the last would join its batch.
  bool last_batch_has_room() const;
  void flush();
  /// Bytes that follow the data of each packet.
  std::size_t trailer_size() const;

 private:
  std::byte* begin_packet(const path& to, std::size_t size);
  void end_packet(std::span<const std::byte> headers, const data_view& data);
  void append(std::span<const std::byte> bytes);
  void append_copy(std::span<const std::byte> bytes);

  packet_sink& sink_;
  std::uint16_t local_port_;
  bool crc_;
  endpoint_stats& stats_;
  error_handler on_error_;
  std::unique_ptr<std::byte[]> arena_;  // NOLINT(*-avoid-c-arrays): left untouched until used
  std::size_t arena_used_ = 0;
  std::vector<slice> slices_;  // Never reallocated, since batches point into it.
  std::vector<outgoing_batch> batches_;
};

}  // namespace uet::wire
