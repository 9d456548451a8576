#include "link/uring.hpp"

#include <sys/mman.h>

#include <atomic>
#include <tuple>

namespace uet::link {
namespace {

constexpr std::size_t buffer_ring_bytes = 4096;  // One page describes 256 buffers.
constexpr unsigned ring_entries = 4;

// liburing maps and unmaps by raw system calls, which ThreadSanitizer does not see. This shows it that a ring which
// takes over another's addresses comes after that one.
std::atomic<unsigned> rings_ended;

// liburing returns the error, and leaves errno alone.
void check(int result, const char* step) {
  if (result < 0) throw std::system_error{-result, std::system_category(), step};
}

}  // namespace

void uring::unmapper::operator()(io_uring_buf_ring* page) const { munmap(page, buffer_ring_bytes); }

uring::uring(const tuning& sizes) : buffer_count_(sizes.receive_buffers) {
  auto* const page = mmap(nullptr, buffer_ring_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  check(page == MAP_FAILED ? -errno : 0, "mapping the buffer ring");
  provided_.reset(static_cast<io_uring_buf_ring*>(page));
  set_up(sizes);
  try {
    io_uring_buf_reg registration{
        .ring_addr = reinterpret_cast<std::uintptr_t>(page), .ring_entries = buffer_count_, .bgid = buffer_group};
    check(io_uring_register_buf_ring(&ring_, &registration, 0), "registering the buffer ring (needs Linux 5.19)");
    check_multishot();
  } catch (...) {
    tear_down();
    throw;
  }
}

// Rings may count against the locked-memory limit, which all of a user's processes share.
void uring::set_up(const tuning& sizes) {
  // Room for every buffer, and the end and the cancellation of the receive: it cannot overflow.
  io_uring_params parameters{.cq_entries = buffer_count_ + ring_entries,
                             .flags = IORING_SETUP_CQSIZE | IORING_SETUP_SUBMIT_ALL | IORING_SETUP_COOP_TASKRUN};
  const int fault = sizes.ring_fault ? sizes.ring_fault() : 0;
  const int result = fault != 0 ? -fault : io_uring_queue_init_params(ring_entries, &ring_, &parameters);
  check(result, result == -ENOMEM ? "io_uring_setup (raise `ulimit -l`)"
                                  : "io_uring_setup (seccomp or kernel.io_uring_disabled may forbid it)");
  std::ignore = rings_ended.load(std::memory_order_acquire);
}

void uring::tear_down() {
  rings_ended.fetch_add(1, std::memory_order_release);
  io_uring_queue_exit(&ring_);
}

// No probe tells of flags, so try it: a kernel that knows the flag gets as far as refusing the descriptor.
void uring::check_multishot() {
  msghdr layout{};
  io_uring_sqe& entry = next_entry();
  io_uring_prep_recvmsg_multishot(&entry, -1, &layout, 0);
  entry.flags |= IOSQE_BUFFER_SELECT;
  entry.buf_group = buffer_group;
  check(submit(1), "io_uring_enter");
  io_uring_cqe* done = nullptr;
  check(io_uring_peek_cqe(&ring_, &done), "io_uring_enter");
  const int result = done->res;
  io_uring_cqe_seen(&ring_, done);
  check(result == -EBADF ? 0 : result, "multishot recvmsg (needs Linux 6.0)");
}

io_uring_sqe& uring::next_entry() {
  if (io_uring_sq_space_left(&ring_) == 0) check(submit(), "io_uring_enter");
  return *io_uring_get_sqe(&ring_);
}

int uring::submit(unsigned completions_to_await) {
  for (;;) {
    const int result = io_uring_submit_and_wait(&ring_, completions_to_await);
    if (result != -EINTR && (result <= 0 || io_uring_sq_ready(&ring_) == 0)) return std::min(result, 0);
  }
}

// Not io_uring_buf_ring_add: in C++ the header's flexible array starts at the wrong offset in some versions.
void uring::provide(std::span<std::byte> buffer, std::uint16_t id) {
  io_uring_buf& slot = reinterpret_cast<io_uring_buf*>(provided_.get())[provided_tail_ & (buffer_count_ - 1)];
  slot.addr = reinterpret_cast<std::uintptr_t>(buffer.data());
  slot.len = static_cast<std::uint32_t>(buffer.size());
  slot.bid = id;
  std::atomic_ref{provided_->tail}.store(++provided_tail_, std::memory_order_release);
}

}  // namespace uet::link
