#include <algorithm>
#include <limits>
#include <new>

#include "base/message_access.hpp"

namespace uet {

message message_access::allocate(const message_info& info) {
  if (info.length > std::numeric_limits<std::ptrdiff_t>::max()) throw std::bad_alloc{};
  message made;
  made.block_ = new (detail::allocate_block(sizeof(message::block) + info.length)) message::block{1, 0, 0, false, info};
  return made;
}

namespace {

message uninitialised(std::size_t size) {
  message_info info;
  info.length = size;
  return message_access::allocate(info);
}

}  // namespace

message::message(std::size_t size) : message(uninitialised(size)) { std::ranges::fill(bytes(), std::byte{}); }

message::message(const detail::const_ranges& bytes) : message(uninitialised(bytes.size())) {
  copy_out(bytes, 0, this->bytes());
}

void message_access::turn_into_call(message& whole, std::size_t trailer_size, const arguments& numbers,
                                    std::optional<std::span<std::byte>> placed) {
  message::block& block = *whole.block_;
  block.info = {.source = block.info.source, .length = block.info.length - trailer_size};
  block.hidden_bytes = static_cast<std::uint8_t>(trailer_size);
  block.argument_count = static_cast<std::uint8_t>(numbers.size());
  block.has_placed = placed.has_value();
  const std::span<const std::uint64_t> values{numbers.begin(), numbers.end()};
  std::byte* const rest = std::ranges::copy(std::as_bytes(values), block.bytes() + block.info.length).out;
  if (placed) std::memcpy(rest, &*placed, sizeof(std::span<std::byte>));
}

arguments message::arguments() const noexcept {
  uet::arguments numbers;
  for (std::size_t i = 0; block_ != nullptr && i < block_->argument_count; ++i) {
    std::uint64_t value = 0;
    std::memcpy(&value, data() + size() + i * sizeof value, sizeof value);
    numbers.push_back(value);
  }
  return numbers;
}

std::span<std::byte> message::placed() const noexcept {
  std::span<std::byte> where;
  if (block_ != nullptr && block_->has_placed) {
    std::memcpy(&where, data() + size() + block_->argument_count * sizeof(std::uint64_t), sizeof(std::span<std::byte>));
  }
  return where;
}

message message::share() const noexcept {
  message other;
  other.block_ = block_;
  if (block_ != nullptr) block_->owners.fetch_add(1, std::memory_order_relaxed);
  return other;
}

void message::release() noexcept {
  // A sole owner cannot race with anyone, and skips the locked instruction.
  if (block_->owners.load(std::memory_order_acquire) == 1 ||
      block_->owners.fetch_sub(1, std::memory_order_acq_rel) == 1) {
    detail::free_block(reinterpret_cast<std::byte*>(block_),
                       sizeof(block) + block_->info.length + block_->hidden_bytes);
  }
}

}  // namespace uet
