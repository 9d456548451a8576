#include "wire/outbox.hpp"

#include "base/copy_bytes.hpp"
#include "wire/crc.hpp"
#include "wire/tss_header.hpp"

namespace uet::wire {
namespace {

constexpr std::size_t arena_size = std::size_t{256} << 10;
constexpr std::size_t max_slices = 1024;
constexpr std::size_t max_batches = 64;
// At worst, long parts alternate with copied ones between a header and a trailer.
constexpr std::size_t slices_per_packet = std::size_t{2} * max_payload / outbox::copy_limit + 3;
static_assert(longest_padding.size() <= outbox::copy_limit, "padding must join the trailer's slice");

[[gnu::always_inline]] inline bool continues(const outgoing_batch& batch, const path& to, std::size_t size) {
  const bool ended_by_short_packet = batch.bytes != batch.packets * batch.segment_size;
  return size <= batch.segment_size && !ended_by_short_packet && batch.packets < outgoing_batch::max_packets &&
         batch.bytes + size <= outgoing_batch::max_bytes && batch.path == to;
}

void gather(const data_view& data, std::byte* out) {
  data.for_each([&out](std::span<const std::byte> part) { out = copy_bytes(part, out); });
}

}  // namespace

outbox::outbox(packet_sink& sink, std::uint16_t local_port, bool crc, endpoint_stats& stats, error_handler on_error)
    : sink_(sink),
      local_port_(local_port),
      crc_(crc),
      framing_size_(crc ? crc_trailer::size : 0),
      stats_(stats),
      on_error_(std::move(on_error)),
      arena_(std::make_unique_for_overwrite<std::byte[]>(arena_size)) {  // NOLINT(*-avoid-c-arrays)
  slices_.reserve(max_slices);
  batches_.reserve(max_batches);
}

void outbox::seal_with(sealer& chosen) {
  gate_ = sealer_ = &chosen;
  framing_size_ = tss::size() + tss::tag_size;
}

bool outbox::last_batch_has_room() const {
  return !batches_.empty() && continues(batches_.back(), batches_.back().path, batches_.back().segment_size);
}

[[gnu::always_inline]] inline std::byte* outbox::reserve(const path& to, std::size_t size) {
  if (arena_used_ + size > arena_size || slices_.size() + slices_per_packet > max_slices) flush();
  if (batches_.empty() || !continues(batches_.back(), to, size)) {
    if (batches_.size() == max_batches) flush();
    outgoing_batch& fresh = batches_.emplace_back();
    fresh.path = to;
    fresh.slices = {slices_.data() + slices_.size(), 0};
    fresh.segment_size = size;
  }
  ++batches_.back().packets;
  batches_.back().bytes += size;
  return &arena_[arena_used_];
}

[[gnu::noinline]] std::byte* outbox::begin_packet(const path& to, std::size_t size) {
  if (gate_ != nullptr) [[unlikely]]
    return begin_gated(to, size);
  return reserve(to, size + framing_size_);
}

[[gnu::noinline]] std::byte* outbox::begin_gated(const path& to, std::size_t size) {
  if (gate_->admits(to, size)) return reserve(to, size + framing_size_) + (sealer_ != nullptr ? tss::size() : 0);
  held_for_ = to;
  held_.resize(size);
  return held_.data();
}

[[gnu::noinline]] void outbox::end_packet(std::span<const std::byte> headers, const data_view& data) {
  if (gate_ != nullptr) [[unlikely]] {
    if (held_for_) return end_held(headers.size(), data);
    if (sealer_ != nullptr) return end_sealed(headers.size(), data);
  }
  arena_used_ += headers.size();
  append(headers);
  data.for_each([&](std::span<const std::byte> part) {
    data.fleeting || part.size() <= copy_limit ? append_copy(part) : append(part);
  });
  if (crc_) append_crc(headers, data);
}

[[gnu::noinline]] void outbox::append_crc(std::span<const std::byte> headers, const data_view& data) {
  const path& to = batches_.back().path;
  crc_trailer crc{{.ip = to.local, .port = to.own_port(local_port_)}, to.remote, headers.size() + data.padded_size()};
  crc.add(headers);
  data.for_each([&crc](auto part) { crc.add(part); });
  append_copy(crc.bytes());
}

[[gnu::noinline]] void outbox::end_held(std::size_t header_size, const data_view& data) {
  gather(data, held_.data() + header_size);
  const path to = *std::exchange(held_for_, std::nullopt);
  gate_->hold(to, held_);
}

// Long data is encrypted straight from where it lies. Short data joins its headers first, to save the cipher a call.
[[gnu::noinline]] void outbox::end_sealed(std::size_t header_size, const data_view& data) {
  const std::span<std::byte> datagram{&arena_[arena_used_], framing_size_ + header_size + data.padded_size()};
  if (data.size <= copy_limit) {
    gather(data, datagram.data() + tss::size() + header_size);
    sealer_->seal(datagram, header_size + data.padded_size(), {});
  } else {
    sealer_->seal(datagram, header_size, data);
  }
  arena_used_ += datagram.size();
  append(datagram);
}

void outbox::add_copy(const path& to, std::span<const std::byte> packet) {
  std::byte* const start = begin_packet(to, packet.size());
  copy_bytes(packet, start);
  end_packet({start, packet.size()}, {});
}

void outbox::add_bare(const path& to, std::span<const std::byte> datagram) {
  reserve(to, datagram.size());
  append_copy(datagram);
}

[[gnu::always_inline]] inline void outbox::append(std::span<const std::byte> bytes) {
  std::span<const slice>& own = batches_.back().slices;
  if (!own.empty() && own.back().data + own.back().size == bytes.data()) {
    slices_.back().size += bytes.size();
  } else {
    slices_.push_back({bytes.data(), bytes.size()});
    own = {own.data(), own.size() + 1};
  }
}

inline void outbox::append_copy(std::span<const std::byte> bytes) {
  std::byte* const copy = &arena_[arena_used_];
  std::memcpy(copy, bytes.data(), bytes.size());
  arena_used_ += bytes.size();
  append({copy, bytes.size()});
}

[[gnu::noinline]] void outbox::flush() {
  if (batches_.empty()) return;
  sink_.send(batches_);
  for (const outgoing_batch& batch : batches_) {
    if (batch.error) {
      ++stats_.send_errors;
      on_error_(batch);
    } else {
      ++stats_.batches_sent;
      stats_.packets_sent += batch.packets;
    }
  }
  batches_.clear();
  slices_.clear();
  arena_used_ = 0;
}

}  // namespace uet::wire
