#include "link/uring_link.hpp"

namespace uet::link {
namespace {

// A request's user data is its kind, and above that a generation.
enum request_kind : std::uint8_t { receiving, cancelling };

constexpr std::uint64_t user_data(request_kind kind, std::uint64_t generation) { return generation << 1 | kind; }

}  // namespace

uring_link::uring_link(udp_socket socket, const tuning& sizes, std::unique_ptr<uring> ring)
    : socket_link(std::move(socket), sizes), ring_(std::move(ring)) {
  layout_.msg_namelen = CMSG_ALIGN(sizeof(socket_address));
  layout_.msg_controllen = sizeof(envelope::control);
  filled_.reserve(sizes.receive_buffers);
  for (unsigned id = 0; id < sizes.receive_buffers; ++id) lent_.push_back(static_cast<std::uint16_t>(id));
}

// Closing the socket would not end the receive, which would keep the port and write into freed buffers.
uring_link::~uring_link() {
  for (reap(); armed_; reap()) {
    cancel_receive();
    if (ring_->submit(1) != 0) break;
  }
}

link_info uring_link::info() const {
  link_info facts = socket_link::info();
  facts.backend = "uring";
  return facts;
}

void uring_link::reap() {
  for (io_uring_cqe* done = nullptr; io_uring_peek_cqe(ring_->get(), &done) == 0;
       io_uring_cqe_seen(ring_->get(), done)) {
    if ((done->user_data & 1) == receiving) {
      if ((done->flags & IORING_CQE_F_BUFFER) != 0) {
        filled_.push_back({static_cast<std::uint16_t>(done->flags >> IORING_CQE_BUFFER_SHIFT), done->res});
      }
      // It can end with any completion: out of buffers, cancelled, or its thread gone. The data waits in the socket.
      if ((done->flags & IORING_CQE_F_MORE) == 0) armed_ = cancelling_ = false;
    } else if (done->res < 0 && done->user_data == user_data(cancelling, generation_)) {
      cancelling_ = false;  // It missed a receive that was running on another thread, so it must be asked again.
    }
  }
}

void uring_link::return_buffers() {
  for (const std::uint16_t id : lent_) ring_->provide(buffer(id), id);
  lent_.clear();
}

// The buffers serve both ways of receiving: the kernel uses those in its ring only while the receive is armed.
std::span<const incoming_batch> uring_link::receive() {
  if (armed_) {
    return_buffers();
    reap();
  }
  if (!armed_ && filled_.empty()) return socket_link::receive();
  received_.clear();
  for (const filled_buffer& each : filled_) {
    unpack(each);
    lent_.push_back(each.id);
  }
  filled_.clear();
  backlogged_ = !armed_;
  read_side_ports();
  return received_;
}

void uring_link::unpack(const filled_buffer& filled) {
  io_uring_recvmsg_out* const front = io_uring_recvmsg_validate(buffer(filled.id).data(), filled.size, &layout_);
  if (front == nullptr) return;
  auto* const name = static_cast<std::byte*>(io_uring_recvmsg_name(front));
  const msghdr header{.msg_name = name,
                      .msg_control = name + layout_.msg_namelen,
                      .msg_controllen = front->controllen,
                      .msg_flags = static_cast<int>(front->flags)};
  take(socket(), header,
       {static_cast<const std::byte*>(io_uring_recvmsg_payload(front, &layout_)),
        io_uring_recvmsg_payload_length(front, filled.size, &layout_)});
}

void uring_link::begin_polling() {
  socket_link::begin_polling();
  cancel_receive();
}

void uring_link::cancel_receive() {
  if (!armed_ || std::exchange(cancelling_, true)) return;
  io_uring_sqe& entry = ring_->next_entry();
  io_uring_prep_cancel64(&entry, user_data(receiving, generation_), 0);
  entry.user_data = user_data(cancelling, generation_);
  ring_->submit();
}

bool uring_link::prepare_to_sleep() {
  reap();
  if (!socket_link::prepare_to_sleep() || !filled_.empty()) return false;
  return_buffers();
  if (!std::exchange(armed_, true)) {
    io_uring_sqe& entry = ring_->next_entry();
    io_uring_prep_recvmsg_multishot(&entry, socket().get(), &layout_, 0);
    entry.flags |= IOSQE_BUFFER_SELECT;
    entry.buf_group = uring::buffer_group;
    entry.user_data = user_data(receiving, ++generation_);
  }
  return (io_uring_sq_ready(ring_->get()) == 0 || ring_->submit() == 0) && !ring_->has_completions();
}

}  // namespace uet::link
