#include "link/socket_link.hpp"

#include <algorithm>

namespace uet::link {
namespace {

// For one message the plain calls are quicker, by enough to show in a round trip. Both return a count of messages.
int send_messages(int socket, std::span<mmsghdr> messages) {
  if (messages.size() != 1) return sendmmsg(socket, messages.data(), static_cast<unsigned>(messages.size()), 0);
  const msghdr& only = messages.front().msg_hdr;
  const bool bare = only.msg_name == nullptr && only.msg_controllen == 0 && only.msg_iovlen == 1;
  return (bare ? ::send(socket, only.msg_iov->iov_base, only.msg_iov->iov_len, 0) : sendmsg(socket, &only, 0)) < 0 ? -1
                                                                                                                   : 1;
}

std::size_t receive_messages(int socket, std::span<mmsghdr> messages) {
  if (messages.size() != 1) {
    return static_cast<std::size_t>(
        std::max(recvmmsg(socket, messages.data(), static_cast<unsigned>(messages.size()), 0, nullptr), 0));
  }
  const ssize_t size = recvmsg(socket, &messages.front().msg_hdr, 0);
  messages.front().msg_len = static_cast<unsigned>(size);
  return size < 0 ? 0 : 1;
}

}  // namespace

socket_link::socket_link(udp_socket socket, tuning sizes, std::string note)
    : socket_(std::move(socket)),
      sizes_(std::move(sizes)),
      note_(std::move(note)),
      outgoing_(max_submissions),
      submissions_(max_submissions),
      incoming_(sizes_.receive_buffers + side_buffers),
      // NOLINTNEXTLINE(*-avoid-c-arrays)
      buffers_(std::make_unique_for_overwrite<std::byte[]>(incoming_.size() * sizes_.buffer_size)),
      incoming_data_(incoming_.size()),
      incoming_envelopes_(incoming_.size()) {
  received_.reserve(incoming_.size());
  for (std::size_t i = 0; i < incoming_.size(); ++i) offer_buffer(i);
}

link_info socket_link::info() const {
  return {"socket", note_, socket_.gso(), socket_.gro(), socket_.receive_buffer(), false, why_no_verbs_};
}

void socket_link::report(link_stats& stats) const {
  stats.gso_fallbacks = gso_fallbacks_;
  stats.dropped_truncated = truncated_;
  stats.dropped_by_kernel = socket_.kernel_drops() + express_.kernel_drops() + (pool_ ? pool_->kernel_drops() : 0);
}

std::span<const std::uint16_t> socket_link::side_ports(std::size_t count) {
  if (!pool_) pool_.emplace(socket_, count);
  return pool_->ports();
}

const udp_socket& socket_link::socket_for(const path& to) {
  if (to.entropy != 0 && pool_) return pool_->at(to.entropy);
  return polling_ ? express_.socket_for(to, socket_) : socket_;
}

bool socket_link::may_segment(const outgoing_batch& batch) const {
  return socket_.gso() &&
         (routes_without_gso_.empty() || (routes_without_gso_.size() < max_routes_without_gso &&
                                          !routes_without_gso_.contains({.ip = batch.path.remote.ip})));
}

void socket_link::send(std::span<outgoing_batch> batches) {
  if (batches.size() == 1 && !must_split(batches.front())) express_.note_shape(batches.front());
  const auto is_split = [this](const outgoing_batch& batch) { return must_split(batch); };
  for (std::span<outgoing_batch> rest = batches; !rest.empty();) {
    const auto whole = static_cast<std::size_t>(std::ranges::find_if(rest, is_split) - rest.begin());
    whole == 0 ? send_singly(rest.front()) : send_whole(rest.first(whole));
    rest = rest.subspan(std::max<std::size_t>(whole, 1));
  }
  for (outgoing_batch& batch : batches) {
    if (batch.error) try_other_ways(batch);
  }
}

void socket_link::try_other_ways(outgoing_batch& batch) {
  // A connected socket fails a send with the ICMP error of an earlier one, which says nothing of this batch.
  if (express_.serves(batch.path) && batch.error != std::errc::resource_unavailable_try_again) {
    express_.retire();
    batch.error = {};
    must_split(batch) ? send_singly(batch) : send_whole({&batch, 1});
  }
  // A device that cannot segment gives one of these errors. So, on older kernels, does a segment above the MTU, but
  // then the packets fail alone as well, and GSO is not to blame.
  if (batch.packets == 1 || (batch.error != std::errc::io_error && batch.error != std::errc::invalid_argument)) return;
  send_singly(batch);
  if (!batch.error && may_segment(batch)) {
    routes_without_gso_.insert({.ip = batch.path.remote.ip});
    ++gso_fallbacks_;
  }
}

void socket_link::send_whole(std::span<outgoing_batch> batches) {
  std::size_t count = 0;
  const udp_socket* through = &socket_;
  for (outgoing_batch& batch : batches) {
    if (const int fault = sizes_.send_fault ? sizes_.send_fault(batch) : 0) {
      batch.error = {fault, std::system_category()};
      continue;
    }
    const udp_socket& best = socket_for(batch.path);
    if (&best != through || count == max_submissions) submit(*through, std::exchange(count, 0));
    through = &best;
    submissions_[count].batch = &batch;
    outgoing_[count].msg_hdr = best.describe(batch, submissions_[count].storage);
    ++count;
  }
  submit(*through, count);
}

void socket_link::send_singly(outgoing_batch& batch) {
  singles_.clear();
  single_slices_.clear();
  single_slices_.reserve(batch.slices.size() + batch.packets);  // So that the spans into it stay good.
  for (slice rest : batch.slices) {
    while (rest.size != 0) {
      if (singles_.empty() || singles_.back().bytes == batch.segment_size) {
        singles_.push_back(
            {.path = batch.path, .slices = {single_slices_.data() + single_slices_.size(), 0}, .packets = 1});
      }
      outgoing_batch& single = singles_.back();
      const std::size_t size = std::min(rest.size, batch.segment_size - single.bytes);
      single_slices_.push_back({rest.data, size});
      single.slices = {single.slices.data(), single.slices.size() + 1};
      single.segment_size = single.bytes += size;
      rest = {rest.data + size, rest.size - size};
    }
  }
  send_whole(singles_);
  const auto failed =
      std::ranges::find_if(singles_, [](const outgoing_batch& each) { return static_cast<bool>(each.error); });
  batch.error = failed != singles_.end() ? failed->error : std::error_code{};
}

void socket_link::submit(const udp_socket& through, std::size_t count) {
  for (std::size_t next = 0; next < count;) {
    const int sent = send_messages(through.get(), std::span{outgoing_}.subspan(next, count - next));
    if (sent > 0) {
      next += static_cast<std::size_t>(sent);
    } else if (errno != EINTR) {
      submissions_[next++].batch->error = {errno, std::system_category()};  // The error is this destination's alone.
    }
  }
}

void socket_link::offer_buffer(std::size_t index) {
  envelope& storage = incoming_envelopes_[index];
  incoming_data_[index] = {buffer(index).data(), buffer(index).size()};
  incoming_[index].msg_hdr = {.msg_name = &storage.name,
                              .msg_namelen = sizeof storage.name,
                              .msg_iov = &incoming_data_[index],
                              .msg_iovlen = 1,
                              .msg_control = storage.control.data(),
                              .msg_controllen = storage.control.size()};
}

std::span<const incoming_batch> socket_link::receive() {
  received_.clear();
  backlogged_ = false;
  // After a quiet spell one datagram is likely, and asking for more would delay it.
  const std::size_t buffers = sizes_.receive_buffers;
  const std::size_t most = polling_ && !last_read_found_data_ ? 1 : buffers;
  const udp_socket* const express = express_.socket();
  std::size_t used = 0;
  if (express == nullptr || express_.main_socket_due()) {
    used = read_from(socket_, 0, express == nullptr ? most : std::min(most, buffers / 2));
    if (used != 0) express_.read_main_socket_next();
  }
  if (express != nullptr) {
    if (read_from(*express, used, std::min(most, buffers - used)) != 0) {
      express_.read_main_socket_next();
    } else {
      express_.on_empty_read();
      if (!polling_ || express_.outlived_use()) express_.wind_down();
    }
  }
  last_read_found_data_ = !received_.empty();
  read_side_ports();
  return received_;
}

void socket_link::read_side_ports() {
  if (!pool_) return;
  std::size_t used = 0;
  pool_->for_each_readable(polling_, side_buffers, [&](const udp_socket& side) {
    if (used != side_buffers) used += read_from(side, sizes_.receive_buffers + used, side_buffers - used);
  });
  backlogged_ |= used == side_buffers;
}

std::size_t socket_link::read_from(const udp_socket& source, std::size_t first, std::size_t most) {
  const bool nameless = &source == express_.socket() && express_.source_is_known();
  if (nameless) incoming_[first].msg_hdr.msg_name = nullptr;
  const std::size_t count = receive_messages(source.get(), std::span{incoming_}.subspan(first, most));
  backlogged_ |= count == most && most > 1;
  for (std::size_t index = first; index != first + count; ++index) {
    take(source, incoming_[index].msg_hdr, buffer(index).first(incoming_[index].msg_len));
    offer_buffer(index);
  }
  if (nameless && count == 0) offer_buffer(first);
  return count;
}

// Nothing waits on the express lane, so `receive` must first find it empty and close it.
bool socket_link::prepare_to_sleep() {
  polling_ = false;
  return express_.socket() == nullptr;
}

void socket_link::take(const udp_socket& source, const msghdr& header, std::span<const std::byte> bytes) {
  if (const std::optional<incoming_batch> batch = source.interpret(header, bytes)) {
    received_.push_back(*batch);
  } else {
    ++truncated_;
  }
}

}  // namespace uet::link
