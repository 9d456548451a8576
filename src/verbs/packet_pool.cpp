#include "verbs/packet_pool.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/resource.h>

namespace uet::verbs {
namespace {

constexpr std::size_t fewest_slots = 64;

std::string locked_memory_remedy(std::size_t wanted) {
  rlimit limit{};
  getrlimit(RLIMIT_MEMLOCK, &limit);
  return fmt::format("{} KiB could not be locked, and the locked-memory limit is {}; raise `ulimit -l`", wanted >> 10,
                     limit.rlim_cur == RLIM_INFINITY ? "unlimited" : fmt::format("{} KiB", limit.rlim_cur >> 10));
}

}  // namespace

void packet_pool::unmapper::operator()(std::byte* pages) const { munmap(pages, size); }

packet_pool::packet_pool(const device& owner, std::size_t slot_size, std::size_t most)
    : slot_size_((slot_size + 63) / 64 * 64), slots_(most) {
  const std::size_t size = slots_ * slot_size_;
  auto* const pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) fail("mmap", errno);
  memory_ = {static_cast<std::byte*>(pages), {size}};
  // On older kernels a fork would make the pages copy-on-write, and leave the device with the child's copies.
  if (owner.api().is_fork_initialized() == IBV_FORK_DISABLED) madvise(pages, size, MADV_DONTFORK);

  for (;; slots_ /= 2) {
    registration_ = {owner.api().reg_mr(owner.domain(), pages, slots_ * slot_size_, IBV_ACCESS_LOCAL_WRITE),
                     owner.api().dereg_mr};
    if (registration_) return;
    const int error = errno;
    if (error != ENOMEM && error != EPERM) fail("ibv_reg_mr", error);
    if (slots_ <= fewest_slots) fail("ibv_reg_mr", error, locked_memory_remedy(slots_ * slot_size_));
  }
}

}  // namespace uet::verbs
