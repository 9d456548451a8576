#pragma once

#include <span>

#include "verbs/device.hpp"

namespace uet::verbs {

/// Whole pages of our own, registered once and cut into packet buffers. Users' memory is never registered, so there is
/// no cache of registrations to outlive it.
class packet_pool {
 public:
  /// Throws errc::backend_unavailable.
  packet_pool(const device& owner, std::size_t slot_size, std::size_t slots);

  std::size_t slots() const { return slots_; }
  std::span<std::byte> slot(std::size_t index) const { return {memory_.get() + index * slot_size_, slot_size_}; }
  ibv_sge entry(std::span<const std::byte> bytes) const {
    return {reinterpret_cast<std::uintptr_t>(bytes.data()), static_cast<std::uint32_t>(bytes.size()),
            registration_->lkey};
  }

 private:
  struct unmapper {
    std::size_t size;
    void operator()(std::byte* pages) const;
  };

  std::size_t slot_size_;
  std::size_t slots_;
  std::unique_ptr<std::byte, unmapper> memory_;
  owned<ibv_mr> registration_{nullptr, nullptr};
};

}  // namespace uet::verbs
