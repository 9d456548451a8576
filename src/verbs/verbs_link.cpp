#include "verbs/verbs_link.hpp"

#include <sys/epoll.h>

namespace uet::verbs {
namespace {

/// Reading the device's events is a system call, so while polling it is done only now and then.
constexpr unsigned polls_per_device_check = 4096;

}  // namespace

verbs_link::verbs_link(std::unique_ptr<uet::link::socket_link>& udp, const endpoint_options& options, const calls& api)
    : device_(api, udp->local_address().ip, options),
      book_(device_, options.dscp),
      queues_(std::in_place, device_),
      wake_ups_(epoll_create1(EPOLL_CLOEXEC)) {
  for (const int each : {udp->wait_descriptor(), device_.context()->async_fd, queues_->descriptor()}) watch(each);
  udp_ = std::move(udp);
}

void verbs_link::watch(int descriptor) const {
  epoll_event readable{.events = EPOLLIN};
  if (epoll_ctl(wake_ups_.get(), EPOLL_CTL_ADD, descriptor, &readable) != 0) fail("epoll_ctl", errno);
}

link_info verbs_link::info() const {
  link_info facts = udp_->info();
  facts.has_verbs = true;
  facts.verbs = device_.gid().describe();
  return facts;
}

void verbs_link::report(link_stats& stats) const {
  udp_->report(stats);
  stats.verbs_packets_sent = packets_sent_;
  stats.verbs_packets_received = packets_received_;
  stats.verbs_strangers = strangers_;
  stats.verbs_rebuilds = rebuilds_;
}

fabric_address verbs_link::advertise(const path& to) {
  const gid_entry& own = device_.gid();
  return {own.gid, queues_ ? queues_->number() : 0, book_.token_for(to), own.mtu, own.lid};
}

// The core asks again every second while a path is down, which covers a recovery that raised no event.
void verbs_link::meet(const path& to, const fabric_address& theirs) {
  if (!queues_) rebuild();
  if (queues_) book_.meet(to, theirs);
}

void verbs_link::send(std::span<outgoing_batch> batches) {
  // A packet made before the path was proven may be too large for it.
  const auto takes_verbs = [this](const outgoing_batch& batch) {
    return batch.path.fabric && batch.segment_size <= device_.gid().mtu;
  };
  while (!batches.empty()) {
    const auto on_udp = static_cast<std::size_t>(std::ranges::find_if(batches, takes_verbs) - batches.begin());
    on_udp != 0 ? udp_->send(batches.first(on_udp)) : send_on_queue_pair(batches.front());
    batches = batches.subspan(std::max<std::size_t>(on_udp, 1));
  }
  if (queues_) queues_->post_sends();
}

void verbs_link::send_on_queue_pair(outgoing_batch& batch) {
  const destination* const to = queues_ ? book_.find(batch.path.remote) : nullptr;
  if (to == nullptr) {
    batch.error = make_error_code(std::errc::network_down);
    return;
  }
  slice rest{};
  auto next = batch.slices.begin();
  for (std::size_t left = batch.bytes; left != 0; ++packets_sent_) {
    std::span<std::byte> slot = queues_->add_send(*to, std::min(left, batch.segment_size));
    if (slot.empty()) {
      batch.error = make_error_code(std::errc::no_buffer_space);
      return;
    }
    for (left -= slot.size(); !slot.empty();) {
      if (rest.size == 0) rest = *next++;
      const std::size_t count = std::min(rest.size, slot.size());
      std::memcpy(slot.data(), rest.data, count);
      rest = {rest.data + count, rest.size - count};
      slot = slot.subspan(count);
    }
  }
}

std::span<const incoming_batch> verbs_link::receive() {
  if (++polls_ % polls_per_device_check == 0 || (queues_ && queues_->failed())) check_device();
  received_.clear();
  if (queues_) {
    for (const queue_pair::arrival& each : queues_->receive()) {
      const path* const from = book_.path_of(each.token);
      ++(from != nullptr ? packets_received_ : strangers_);
      if (from != nullptr) received_.push_back({*from, each.bytes, each.bytes.size(), each.congestion_mark});
    }
  }
  std::ranges::copy(udp_->receive(), std::back_inserter(received_));
  return received_;
}

bool verbs_link::prepare_to_sleep() {
  check_device();
  const bool udp_quiet = udp_->prepare_to_sleep();
  return (!queues_ || queues_->prepare_to_sleep()) && udp_quiet;
}

void verbs_link::check_device() {
  const device::news news = device_.take_events();
  const bool failed = news.queues_failed || (queues_ && queues_->failed());
  if (!failed && !news.port_changed) return;
  const gid_entry before = device_.gid();
  // Every address added to the interface raises an event, which need not concern us.
  if (!failed && queues_ && device_.refresh().empty() && device_.gid() == before) return;
  queues_.reset();
  book_.drop_handles();
  rebuild();
}

// The new queue pair has a new number, which peers learn from the next hello.
void verbs_link::rebuild() {
  outage_ = device_.refresh();
  if (!outage_.empty()) return;
  try {
    watch(queues_.emplace(device_).descriptor());
    ++rebuilds_;
  } catch (const std::system_error& error) {
    queues_.reset();
    outage_ = error.what();
  }
}

}  // namespace uet::verbs
