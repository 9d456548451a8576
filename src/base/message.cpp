#include <algorithm>
#include <limits>
#include <new>

#include "base/message_access.hpp"

namespace uet {

message message_access::allocate(const message_info& info) {
  if (info.length > std::numeric_limits<std::ptrdiff_t>::max()) throw std::bad_alloc{};
  message made;
  made.block_ = new (detail::allocate_block(sizeof(message::block) + info.length)) message::block{1, info};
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
    detail::free_block(reinterpret_cast<std::byte*>(block_), sizeof(block) + block_->info.length);
  }
}

}  // namespace uet
