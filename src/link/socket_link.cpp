#include "link/socket_link.hpp"

#include <algorithm>

namespace uet::link {

socket_link::socket_link(udp_socket socket, tuning sizes, std::string note)
    : socket_(std::move(socket)),
      sizes_(std::move(sizes)),
      note_(std::move(note)),
      outgoing_(max_submissions),
      submissions_(max_submissions),
      // NOLINTNEXTLINE(*-avoid-c-arrays)
      buffers_(std::make_unique_for_overwrite<std::byte[]>(sizes_.receive_buffers * sizes_.buffer_size)),
      incoming_(sizes_.receive_buffers),
      incoming_data_(sizes_.receive_buffers),
      incoming_envelopes_(sizes_.receive_buffers) {
  received_.reserve(sizes_.receive_buffers);
  for (std::size_t i = 0; i < incoming_.size(); ++i) offer_buffer(i);
}

link_info socket_link::info() const {
  return {"socket", note_, socket_.gso(), socket_.gro(), socket_.receive_buffer()};
}

void socket_link::report(endpoint_stats& stats) const {
  stats.gso_fallbacks = gso_fallbacks_;
  stats.dropped_truncated = truncated_;
  stats.dropped_by_kernel = socket_.kernel_drops();
}

bool socket_link::may_segment(const outgoing_batch& batch) const {
  return socket_.gso() &&
         (routes_without_gso_.empty() || (routes_without_gso_.size() < max_routes_without_gso &&
                                          !routes_without_gso_.contains({.ip = batch.path.remote.ip})));
}

void socket_link::send(std::span<outgoing_batch> batches) {
  const auto must_split = [this](const outgoing_batch& batch) { return batch.packets > 1 && !may_segment(batch); };
  for (std::span<outgoing_batch> rest = batches; !rest.empty();) {
    const auto whole = static_cast<std::size_t>(std::ranges::find_if(rest, must_split) - rest.begin());
    whole == 0 ? send_singly(rest.front()) : send_whole(rest.first(whole));
    rest = rest.subspan(std::max<std::size_t>(whole, 1));
  }
  // A device that cannot segment gives one of these errors. So, on older kernels, does a segment above the MTU, but
  // then the packets fail alone as well, and GSO is not to blame.
  for (outgoing_batch& batch : batches) {
    if (batch.packets == 1 || (batch.error != std::errc::io_error && batch.error != std::errc::invalid_argument))
      continue;
    send_singly(batch);
    if (!batch.error && may_segment(batch)) {
      routes_without_gso_.insert({.ip = batch.path.remote.ip});
      ++gso_fallbacks_;
    }
  }
}

void socket_link::send_whole(std::span<outgoing_batch> batches) {
  std::size_t count = 0;
  for (outgoing_batch& batch : batches) {
    if (const int fault = sizes_.send_fault ? sizes_.send_fault(batch) : 0) {
      batch.error = {fault, std::system_category()};
      continue;
    }
    submissions_[count].batch = &batch;
    outgoing_[count].msg_hdr = socket_.describe(batch, submissions_[count].storage);
    if (++count == max_submissions) submit({outgoing_.data(), std::exchange(count, 0)}, submissions_);
  }
  if (count != 0) submit({outgoing_.data(), count}, submissions_);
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

void socket_link::submit(std::span<mmsghdr> messages, std::span<const submission> of) {
  for (std::size_t next = 0; next < messages.size();) {
    const int sent = sendmmsg(socket_.get(), &messages[next], static_cast<unsigned>(messages.size() - next), 0);
    if (sent > 0) {
      next += static_cast<std::size_t>(sent);
    } else if (errno != EINTR) {
      of[next++].batch->error = {errno, std::system_category()};  // The error is this destination's alone.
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
  const int result = recvmmsg(socket_.get(), incoming_.data(), static_cast<unsigned>(incoming_.size()), 0, nullptr);
  const auto count = static_cast<std::size_t>(std::max(result, 0));
  backlogged_ = count == incoming_.size();
  for (std::size_t i = 0; i < count; ++i) {
    take(incoming_[i].msg_hdr, buffer(i).first(incoming_[i].msg_len));
    offer_buffer(i);
  }
  return received_;
}

void socket_link::take(const msghdr& header, std::span<const std::byte> bytes) {
  if (const std::optional<incoming_batch> batch = socket_.interpret(header, bytes)) {
    received_.push_back(*batch);
  } else {
    ++truncated_;
  }
}

}  // namespace uet::link
