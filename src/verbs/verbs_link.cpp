#include "verbs/verbs_link.hpp"

#include <sys/epoll.h>

namespace uet::verbs {
namespace {

// Polling a completion queue costs no system call, so those that the rest would cost are made only now and then.
constexpr std::size_t polls_per_device_check = 4096;
constexpr std::size_t reads_until_udp_is_quiet = 1024;
constexpr std::size_t work_per_quiet_udp_read = 32;

constexpr std::size_t most_slots = 1024;
constexpr std::size_t fewest_slots = 32;
/// Making a queue pair takes milliseconds, and a fault may come straight back.
constexpr duration recovery_interval = 100ms;

}  // namespace

verbs_link::verbs_link(std::unique_ptr<uet::link::socket_link>& udp, const endpoint_options& options, const calls& api)
    : api_(api), wake_ups_(epoll_create1(EPOLL_CLOEXEC)), book_(options.dscp) {
  if (const int error = errno; wake_ups_.get() < 0) fail("epoll_create1", error);
  open_device([&](std::span<const gid_entry> table) { return choose_gid(table, udp->local_address().ip, options); });
  open_queues();
  watch(udp->wait_descriptor());
  udp_ = std::move(udp);
}

verbs_link::~verbs_link() {
  if (queues_) queues_->finish_sends();
}

void verbs_link::watch(int descriptor) const {
  epoll_event readable{.events = EPOLLIN};
  if (epoll_ctl(wake_ups_.get(), EPOLL_CTL_ADD, descriptor, &readable) != 0) fail("epoll_ctl", errno);
}

// Closing it is not enough, if a forked child has a copy.
void verbs_link::unwatch(int descriptor) const { epoll_ctl(wake_ups_.get(), EPOLL_CTL_DEL, descriptor, nullptr); }

link_info verbs_link::info() const {
  link_info facts = udp_->info();
  facts.has_verbs = true;
  facts.verbs = gid_.describe();
  return facts;
}

void verbs_link::report(link_stats& stats) const {
  udp_->report(stats);
  stats.verbs_packets_sent = packets_sent_;
  stats.verbs_packets_received = packets_received_;
  stats.verbs_strangers = strangers_;
  stats.verbs_rebuilds = rebuilds_;
}

// Hellos and meetings are repeated while a path is down, which covers a recovery that raised no event.
fabric_address verbs_link::advertise(const path& to) {
  recover();
  return {gid_.gid, queues_ ? queues_->number() : 0, book_.token_for(to), gid_.mtu, gid_.lid};
}

void verbs_link::meet(const path& to, const fabric_address& theirs) {
  recover();
  book_.meet(to, theirs);
}

void verbs_link::send(std::span<outgoing_batch> batches) {
  // UDP takes a packet that was made before the peer's MTU was known, and the last ACKs to a forgotten peer.
  const auto takes_verbs = [this](const outgoing_batch& batch) {
    return batch.path.fabric && batch.segment_size <= gid_.mtu && book_.takes(batch.path.peer(), batch.segment_size);
  };
  while (!batches.empty()) {
    for (; !batches.empty() && takes_verbs(batches.front()); batches = batches.subspan(1)) {
      send_on_queue_pair(batches.front());
    }
    if (queues_) queues_->post_sends();
    const auto on_udp = static_cast<std::size_t>(std::ranges::find_if(batches, takes_verbs) - batches.begin());
    if (on_udp != 0) udp_->send(batches.first(on_udp));
    batches = batches.subspan(on_udp);
  }
}

void verbs_link::send_on_queue_pair(outgoing_batch& batch) {
  const std::optional<destination> to = book_.find(batch.path.peer());
  if (!to || !queues_) {
    batch.error = make_error_code(std::errc::network_down);
    return;
  }
  slice rest{};
  auto next = batch.slices.begin();
  for (std::size_t left = batch.bytes; left != 0;) {
    if (!queues_->make_room()) {
      batch.error = make_error_code(std::errc::no_buffer_space);
      return;
    }
    std::span<std::byte> slot = queues_->add_send(*to, std::min(left, batch.segment_size));
    for (left -= slot.size(); !slot.empty();) {
      if (rest.size == 0) rest = *next++;
      const std::size_t count = std::min(rest.size, slot.size());
      std::memcpy(slot.data(), rest.data, count);
      rest = {rest.data + count, rest.size - count};
      slot = slot.subspan(count);
    }
  }
  packets_sent_ += batch.packets;
}

// What came over verbs is taken after the socket is read and handed over first, so a goodbye cannot overtake an ACK.
std::span<const incoming_batch> verbs_link::receive() {
  if (++polls_ % polls_per_device_check == 0 || (queues_ && queues_->failed())) check_device();
  std::span<const incoming_batch> over_udp;
  if (udp_due()) {
    over_udp = udp_->receive();
    quiet_udp_reads_ = over_udp.empty() ? quiet_udp_reads_ + 1 : 0;
  }
  if (!queues_) return over_udp;

  received_.clear();
  for (const queue_pair::arrival& each : over_udp.empty() ? queues_->receive() : queues_->receive_all()) {
    const path* const from = book_.path_of(each.token);
    ++(from != nullptr ? packets_received_ : strangers_);
    if (from != nullptr) received_.push_back({*from, each.bytes, each.bytes.size(), each.congestion_mark});
  }
  work_since_udp_read_ += received_.size();
  received_.insert(received_.end(), over_udp.begin(), over_udp.end());
  return received_;
}

bool verbs_link::udp_due() {
  const bool quiet = polling_ && quiet_udp_reads_ >= reads_until_udp_is_quiet;
  if (quiet && ++work_since_udp_read_ < work_per_quiet_udp_read) return false;
  work_since_udp_read_ = 0;
  return true;
}

void verbs_link::begin_polling() {
  polling_ = true;
  udp_->begin_polling();
}

bool verbs_link::prepare_to_sleep() {
  polling_ = false;
  check_device();
  const bool udp_quiet = udp_->prepare_to_sleep();
  return (!queues_ || queues_->prepare_to_sleep()) && udp_quiet;
}

void verbs_link::open_device(const device::chooser& choose) {
  auto opened = std::make_shared<device>(api_, choose);
  watch(opened->context()->async_fd);
  device_ = std::move(opened);
}

// Fewer buffers may fit the locked-memory limit.
void verbs_link::open_queues() {
  for (std::size_t slots = most_slots; !queues_; slots /= 2) {
    try {
      watch(queues_.emplace(*device_, slots).descriptor());
    } catch (const std::system_error&) {
      queues_.reset();
      if (slots == fewest_slots) throw;
    }
  }
  gid_ = device_->gid();
  book_.start_over(device_);
}

void verbs_link::close_queues(std::string reason) {
  outage_ = std::move(reason);
  if (!queues_) return;
  unwatch(queues_->descriptor());
  queues_.reset();
  book_.start_over(nullptr);
}

void verbs_link::check_device() {
  if (!device_) return;
  const device::news news = device_->take_events();
  if (news.gone) {
    close_queues(gid_.device + " was reset or removed");
    unwatch(device_->context()->async_fd);
    device_.reset();
    return;
  }
  if (queues_ && (news.queues_failed || queues_->failed())) {
    close_queues("the queue pair failed: " + (queues_->failed() ? queues_->fault() : "the device reported an error"));
  }
  if (!news.port_changed) return;
  try {
    // Every address that is added to the interface raises an event, which need not concern us.
    if (device_->refresh()) close_queues(gid_.device + " has changed its GID index or MTU");
  } catch (const std::system_error& error) {
    close_queues(explanation_in(error));
  }
  next_recovery_ = {};
}

// The new queue pair has a new number, which peers learn from the next hello.
void verbs_link::recover() {
  if (queues_) return;
  const time_point now = std::chrono::steady_clock::now();
  if (now < next_recovery_) return;
  next_recovery_ = now + recovery_interval;
  try {
    if (!device_) open_device([this](std::span<const gid_entry> table) { return find_again(table, gid_); });
    device_->refresh();
    open_queues();
    ++rebuilds_;
  } catch (const std::system_error& error) {
    outage_ = explanation_in(error);
  }
}

}  // namespace uet::verbs
