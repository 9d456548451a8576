#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <uet/stats.hpp>
#include <vector>

#include "base/network.hpp"
#include "wire/bits.hpp"
#include "wire/gate.hpp"
#include "wire/ses_headers.hpp"

namespace uet::wire {

/// The one step through which every packet leaves. It frames packets and joins them into as few batches as GSO allows.
/// Long data is referred to, not copied, so it must stay put until the next `flush`.
class outbox {
 public:
  /// Runs for each batch that the link refused, perhaps in the middle of `add`, so it must not add packets.
  using error_handler = std::function<void(const outgoing_batch&)>;
  /// Data shorter than this is cheaper to copy than to describe to the kernel.
  static constexpr std::size_t copy_limit = 1280;
  /// No packet is longer, with all its headers and framing.
  static constexpr std::size_t max_packet = max_payload + 256;

  outbox(packet_sink& sink, std::uint16_t local_port, bool crc, endpoint_stats& stats, error_handler on_error);

  template <class... Headers>
  [[gnu::always_inline]] void add(const path& to, const data_view& data, const Headers&... headers) {
    const std::size_t header_size = (headers.size() + ...);
    std::byte* const start = begin_packet(to, header_size + data.padded_size());
    std::byte* out = start;
    ((out = encode(headers, out)), ...);
    end_packet({start, header_size}, data);
  }

  /// Adds a copy of a packet whose headers are already encoded.
  void add_copy(const path& to, std::span<const std::byte> packet);
  /// Adds a datagram just as it is: past the gate, and with neither CRC nor encryption.
  void add_bare(const path& to, std::span<const std::byte> datagram);

  /// From now on every packet is encrypted.
  void seal_with(sealer& chosen);
  /// Null lets every packet pass. It is not for an outbox that encrypts.
  void set_gate(gate* chosen) { gate_ = chosen; }

  bool empty() const { return batches_.empty(); }
  /// Whether another packet like the last would join its batch.
  bool last_batch_has_room() const;
  void flush();
  /// Bytes that the CRC or encryption adds to each packet.
  std::size_t framing_size() const { return framing_size_; }

 private:
  std::byte* begin_packet(const path& to, std::size_t size);
  void end_packet(std::span<const std::byte> headers, const data_view& data);
  std::byte* reserve(const path& to, std::size_t size);
  std::byte* begin_gated(const path& to, std::size_t size);
  void end_held(std::size_t header_size, const data_view& data);
  void end_sealed(std::size_t header_size, const data_view& data);
  void append_crc(std::span<const std::byte> headers, const data_view& data);
  void append(std::span<const std::byte> bytes);
  void append_copy(std::span<const std::byte> bytes);

  packet_sink& sink_;
  std::uint16_t local_port_;
  bool crc_;
  std::size_t framing_size_;
  gate* gate_ = nullptr;
  sealer* sealer_ = nullptr;
  std::optional<path> held_for_;  ///< Set while a packet that the gate turned back is put together in `held_`.
  std::vector<std::byte> held_;
  endpoint_stats& stats_;
  error_handler on_error_;
  std::unique_ptr<std::byte[]> arena_;  // NOLINT(*-avoid-c-arrays): left untouched until used
  std::size_t arena_used_ = 0;
  std::vector<slice> slices_;  // Never reallocated, since batches point into it.
  std::vector<outgoing_batch> batches_;
};

}  // namespace uet::wire
