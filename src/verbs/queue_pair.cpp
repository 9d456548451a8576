#include "verbs/queue_pair.hpp"

#include <endian.h>
#include <netinet/ip.h>

#include <algorithm>
#include <array>
#include <thread>

#include "base/time.hpp"

namespace uet::verbs {
namespace {

constexpr duration time_to_finish = 100ms;
constexpr std::uint32_t queue_key = 0x0055'4554;  // "UET"
constexpr std::uint64_t is_receive = std::uint64_t{1} << 63;

}  // namespace

queue_pair::queue_pair(const device& owner, std::size_t slots)
    : device_(owner),
      api_(owner.api()),
      mtu_(owner.gid().mtu),
      receive_pool_(owner, routing_header + mtu_, slots),
      send_pool_(owner, mtu_, slots),
      channel_(own(api_.create_comp_channel(owner.context()), api_.destroy_comp_channel, "ibv_create_comp_channel")) {
  make_nonblocking_and_private(channel_->fd);
  create(owner.limits());
  activate();
  for (std::size_t slot = 0; slot < receive_depth_; ++slot) free_slots_.push_back(slot);
  post_receives();
  if (failed()) fail(fault_);
}

// A completion queue cannot be destroyed while any of its events is unacknowledged.
queue_pair::~queue_pair() {
  pair_.reset();
  if (unacknowledged_events_ != 0) api_.ack_cq_events(completions_.get(), unacknowledged_events_);
}

void queue_pair::create(const ibv_device_attr& limits) {
  // The completion queue has room for all the work that can be posted, since one that overflows is dead.
  const auto most = static_cast<std::size_t>(std::min(limits.max_qp_wr, limits.max_cqe / 2));
  const auto sends = static_cast<std::uint32_t>(std::min(send_pool_.slots(), most));
  const auto receives = static_cast<std::uint32_t>(std::min(receive_pool_.slots(), most));
  completions_ = own(api_.create_cq(device_.context(), static_cast<int>(sends + receives), nullptr, channel_.get(), 0),
                     api_.destroy_cq, "ibv_create_cq");

  // No call tells how much inline space a device has.
  for (std::uint32_t inline_space = 256;; inline_space = inline_space > 32 ? inline_space / 2 : 0) {
    ibv_qp_init_attr wanted{.send_cq = completions_.get(),
                            .recv_cq = completions_.get(),
                            .cap = {sends, receives, 1, 1, inline_space},
                            .qp_type = IBV_QPT_UD};
    ibv_qp* const made = api_.create_qp(device_.domain(), &wanted);
    if (made == nullptr && inline_space != 0) continue;
    pair_ = own(made, api_.destroy_qp, "ibv_create_qp");
    send_depth_ = std::min(sends, wanted.cap.max_send_wr);
    signal_period_ = std::clamp<std::int64_t>(send_depth_ / 4, 1, 32);
    receive_depth_ = std::min(receives, wanted.cap.max_recv_wr);
    inline_limit_ = wanted.cap.max_inline_data;
    return;
  }
}

void queue_pair::activate() {
  const auto enter = [this](ibv_qp_state state, int also) {
    ibv_qp_attr attributes{.qp_state = state, .qkey = queue_key, .port_num = device_.gid().port};
    if (const int error = api_.modify_qp(pair_.get(), &attributes, IBV_QP_STATE | also)) fail("ibv_modify_qp", error);
  };
  enter(IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY);
  enter(IBV_QPS_RTR, 0);
  enter(IBV_QPS_RTS, IBV_QP_SQ_PSN);
}

void queue_pair::post_receives() {
  std::array<ibv_recv_wr, batch> requests;
  std::array<ibv_sge, batch> entries;
  while (!free_slots_.empty() && !failed()) {
    const std::size_t count = std::min(free_slots_.size(), batch);
    for (std::size_t i = 0; i < count; ++i, free_slots_.pop_back()) {
      entries[i] = receive_pool_.entry(receive_pool_.slot(free_slots_.back()).first(routing_header + mtu_));
      requests[i] = {is_receive | free_slots_.back(), i + 1 < count ? &requests[i + 1] : nullptr, &entries[i], 1};
    }
    ibv_recv_wr* refused = nullptr;
    check("ibv_post_recv", ibv_post_recv(pair_.get(), requests.data(), &refused));
  }
}

// The device starts on a long burst while the rest is still being copied.
bool queue_pair::make_room() {
  if (full() || sends_.end() - posted_ == batch) post_sends();
  for (bool more = true; more && full(); more = backlogged_) poll();
  return !full();
}

std::span<std::byte> queue_pair::add_send(const destination& to, std::size_t size) {
  sends_.push_back({to, size});
  return send_slot(sends_.end() - 1).first(size);
}

// One send in several asks for a completion, which stands for all before it. So the queue never fills without one due.
void queue_pair::post_sends() {
  std::array<ibv_send_wr, batch> requests;
  std::array<ibv_sge, batch> entries;
  while (!failed()) {
    const std::int64_t room = std::min(sends_.end(), sends_.first() + send_depth_) - posted_;
    const std::size_t count = std::min(static_cast<std::size_t>(room), batch);
    if (count == 0) return;
    std::int64_t signalled = signalled_;
    for (std::size_t i = 0; i < count; ++i) {
      const std::int64_t index = posted_ + static_cast<std::int64_t>(i);
      const queued_send& send = sends_[index];
      const bool signals = index + 1 - signalled >= signal_period_;
      if (signals) signalled = index + 1;
      entries[i] = send_pool_.entry(send_slot(index).first(send.size));
      requests[i] = {.wr_id = static_cast<std::uint64_t>(index),
                     .next = i + 1 < count ? &requests[i + 1] : nullptr,
                     .sg_list = &entries[i],
                     .num_sge = send.size != 0 ? 1 : 0,
                     .opcode = IBV_WR_SEND_WITH_IMM,
                     .send_flags = (signals ? unsigned{IBV_SEND_SIGNALED} : 0U) |
                                   (send.size <= inline_limit_ ? unsigned{IBV_SEND_INLINE} : 0U)};
      requests[i].imm_data = htobe32(send.to.token);
      requests[i].wr.ud = {send.to.handle.get(), send.to.queue_pair, queue_key};
    }
    ibv_send_wr* refused = nullptr;
    const int error = ibv_post_send(pair_.get(), requests.data(), &refused);
    for (const ibv_send_wr* each = requests.data(); each != (error != 0 ? refused : nullptr); each = each->next) {
      ++posted_;
      if ((each->send_flags & IBV_SEND_SIGNALED) != 0) signalled_ = posted_;
    }
    if (error != ENOMEM) check("ibv_post_send", error);
    if (error != 0) return;  // The rest go with the next completion or send.
  }
}

// An empty packet, which the receiver ignores, brings the completion that the last sends did not ask for.
void queue_pair::finish_sends() {
  signal_period_ = 1;
  for (const time_point deadline = std::chrono::steady_clock::now() + time_to_finish;
       !sends_.empty() && !failed() && std::chrono::steady_clock::now() < deadline; std::this_thread::yield()) {
    if (posted_ == sends_.end() && signalled_ != posted_ && !full()) add_send(sends_[posted_ - 1].to, 0);
    poll();
  }
}

void queue_pair::check(const char* step, int error) {
  if (error != 0 && !failed()) fault_ = std::string{step} + ": " + std::system_category().message(error);
}

void queue_pair::poll() {
  std::array<ibv_wc, batch> done;
  const int count = ibv_poll_cq(completions_.get(), batch, done.data());
  check("ibv_poll_cq", count < 0 ? EIO : 0);
  backlogged_ = count == batch;
  for (const ibv_wc& each : std::span{done}.first(static_cast<std::size_t>(std::max(count, 0)))) take(each);
  if (posted_ != sends_.end()) post_sends();
}

// Any error stops the queue that it happened on.
void queue_pair::take(const ibv_wc& done) {
  if (done.status != IBV_WC_SUCCESS) {
    if (!failed()) fault_ = ibv_wc_status_str(done.status);
  } else if ((done.wr_id & is_receive) == 0) {
    for (; sends_.first() <= static_cast<std::int64_t>(done.wr_id); sends_.pop_front()) sends_.front() = {};
  } else {
    const std::size_t slot = done.wr_id & ~is_receive;
    const std::span<const std::byte> buffer = receive_pool_.slot(slot);
    polled_slots_.push_back(slot);
    if ((done.wc_flags & IBV_WC_WITH_IMM) == 0 || done.byte_len <= routing_header) return;
    polled_.push_back(
        {be32toh(done.imm_data), buffer.subspan(routing_header, done.byte_len - routing_header), marked(done, buffer)});
  }
}

// Our own GID says which IP version the routing header is. Its bytes cannot: over IPv4 the first 20 are left as they
// were.
bool queue_pair::marked(const ibv_wc& done, std::span<const std::byte> buffer) const {
  if (device_.gid().type != gid_entry::kind::roce_v2 || (done.wc_flags & IBV_WC_GRH) == 0) return false;
  const std::byte traffic_class = device_.gid().gid.is_v4() ? buffer[21] : buffer[1] >> 4;
  return IPTOS_ECN(std::to_integer<unsigned>(traffic_class)) == IPTOS_ECN_CE;
}

std::span<const queue_pair::arrival> queue_pair::receive() {
  post_receives();
  poll();
  return hand_out();
}

// This ends, since no buffer is posted meanwhile.
std::span<const queue_pair::arrival> queue_pair::receive_all() {
  post_receives();
  poll();
  while (backlogged_) poll();
  return hand_out();
}

std::span<const queue_pair::arrival> queue_pair::hand_out() {
  handed_out_.clear();
  handed_out_.swap(polled_);
  free_slots_.swap(polled_slots_);
  return handed_out_;
}

// A completion between the last poll and the arming raises no event, so poll once more after it.
bool queue_pair::prepare_to_sleep() {
  post_receives();
  ibv_cq* source = nullptr;
  for (void* unused = nullptr; api_.get_cq_event(channel_.get(), &source, &unused) == 0;) ++unacknowledged_events_;
  if (unacknowledged_events_ >= batch) api_.ack_cq_events(completions_.get(), std::exchange(unacknowledged_events_, 0));
  check("ibv_req_notify_cq", ibv_req_notify_cq(completions_.get(), 0));
  poll();
  return polled_slots_.empty() && !backlogged_ && !failed();
}

}  // namespace uet::verbs
