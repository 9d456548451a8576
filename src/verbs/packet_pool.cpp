#include "verbs/packet_pool.hpp"

#include <sys/mman.h>

namespace uet::verbs {

void packet_pool::unmapper::operator()(std::byte* pages) const { munmap(pages, size); }

packet_pool::packet_pool(const device& owner, std::size_t slot_size, std::size_t slots)
    : slot_size_((slot_size + 63) / 64 * 64), slots_(slots) {
  const std::size_t size = slots_ * slot_size_;
  auto* const pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (const int error = errno; pages == MAP_FAILED) fail("mmap", error);
  memory_ = {static_cast<std::byte*>(pages), {size}};
  // On older kernels a fork would make the pages copy-on-write, and leave the device with the child's copies.
  if (owner.api().is_fork_initialized() == IBV_FORK_DISABLED) madvise(pages, size, MADV_DONTFORK);
  registration_ =
      own(owner.api().reg_mr(owner.domain(), pages, size, IBV_ACCESS_LOCAL_WRITE), owner.api().dereg_mr, "ibv_reg_mr");
}

}  // namespace uet::verbs
