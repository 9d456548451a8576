#include "channel/sending_end.hpp"

#include <fmt/format.h>

#include "ses/outgoing.hpp"
#include "ses/responses.hpp"

namespace uet::channels {
namespace {

/// A count that no channel reaches. `close` waits for it, and is finished by the end of the channel.
constexpr std::uint64_t until_closed = ~std::uint64_t{0};

std::size_t queued_cost(const detail::payload& data) {
  return data.owner.data() != nullptr ? message_access::footprint(data.owner.size()) : 0;
}

}  // namespace

class sending_end::opening final : public task::operation {
 public:
  opening(std::shared_ptr<sending_end> made, std::shared_ptr<end>& slot, detail::pending& caller, time_limit timeout)
      : operation(made->env_, caller, timeout), made_(std::move(made)), slot_(slot) {}

  void finish(std::error_code error) {
    made_->opening_ = nullptr;
    if (!error) slot_ = made_;
    complete(error);
    delete this;
  }

 private:
  void interrupt(std::error_code reason) override { made_->fail(reason); }

  std::shared_ptr<sending_end> made_;
  std::shared_ptr<end>& slot_;
};

class sending_end::waiting_send final : public task::operation, public list_node<waiting_send> {
 public:
  waiting_send(sending_end& owner, detail::payload&& bytes, detail::pending& caller, time_limit timeout)
      : operation(owner.env_, caller, timeout), data(std::move(bytes)), owner_(owner) {
    owner.waiting_.push_back(*this);
    ++owner.waiting_count_;
    owner.peer().layer().charges().charge_queued(owner.peer(), queued_cost(data));
  }

  void finish(std::error_code error, std::uint64_t number) {
    owner_.waiting_.erase(*this);
    --owner_.waiting_count_;
    owner_.peer().layer().charges().refund_queued(owner_.peer(), queued_cost(data));
    result<std::uint64_t>() = number;
    complete(error);
    delete this;
  }

  detail::payload data;

 private:
  void interrupt(std::error_code reason) override {
    sending_end& owner = owner_;
    finish(unsent(reason), 0);
    owner.on_progress();  // A flush may have been waiting for this message.
  }

  sending_end& owner_;
};

class sending_end::ack_wait final : public task::operation {
 public:
  ack_wait(sending_end& owner, std::uint64_t count, bool is_flush, detail::pending& caller, time_limit timeout)
      : operation(owner.env_, caller, timeout),
        flush(is_flush),
        owner_(owner),
        place_(owner.ack_waits_.emplace(count, this)) {}

  void finish(std::error_code error) {
    owner_.ack_waits_.erase(place_);
    result<std::uint64_t>() = owner_.acked_count();
    complete(error && !owner_.message_ends_.empty() ? perhaps_arrived(error) : error);
    delete this;
  }

  const bool flush;

 private:
  void interrupt(std::error_code reason) override { finish(reason); }

  sending_end& owner_;
  decltype(ack_waits_)::iterator place_;
};

void sending_end::open(ses::correspondent& to, channel_id id, const channel_options& options,
                       std::shared_ptr<end>& slot, detail::pending& caller) {
  if (options.window == 0)
    return to.layer().env().ready.push(caller, failure(errc::invalid_option, "window must not be 0"));
  const auto made = std::make_shared<sending_end>(to, id, options);
  made->opening_ = new opening{made, slot, caller, options.timeout};
  made->watch_peer();
}

sending_end::sending_end(ses::correspondent& to, channel_id id, const channel_options& options)
    : end(to), id_(id), options_(options), window_timer_(env_.timers, *this) {}

void sending_end::on_peer_ready() {
  context_ = peer().open_ordered();
  if (context_ == nullptr) return fail(failure(errc::too_many_peers));
  context_->upper = std::make_unique<anchor>(shared_from_this());
  context_->hold();
  wake();
}

bool sending_end::has_room() const {
  return static_cast<std::size_t>(message_ends_.size()) < options_.window &&
         stream_.end() - acknowledged_ < max_window_bytes;
}

std::uint64_t sending_end::try_send(const detail::payload& data) {
  const bool takes = !fate_ && !closing_ && waiting_.empty() && has_room() && data.bytes.size() <= max_message_size;
  return takes ? admit(data) : 0;
}

void sending_end::send(detail::payload&& data, time_limit timeout, detail::completion<std::uint64_t>& caller) {
  if (const std::uint64_t number = try_send(data); number != 0) {
    std::get<0>(caller.results) = number;
    env_.ready.push(caller, {});
  } else if (data.bytes.size() > max_message_size) {
    env_.ready.push(caller, too_large_error(data.bytes.size()));
  } else if (fate_ || closing_) {
    env_.ready.push(caller, fate_ ? unsent(fate_) : failure(errc::end_of_channel));
  } else if (const std::size_t cost = queued_cost(data);
             cost != 0 && !peer().layer().charges().may_queue(peer(), cost)) {
    env_.ready.push(caller, ses::outgoing::queue_full_error(peer()));
  } else {
    new waiting_send{*this, std::move(data), caller, timeout};
  }
}

std::uint64_t sending_end::admit(const detail::payload& data) {
  const std::uint32_t length = htobe32(static_cast<std::uint32_t>(data.bytes.size()));
  stream_.append(std::as_bytes(std::span{&length, 1}));
  if (data.owner.size() >= byte_stream::worth_adopting) {
    stream_.adopt(data.owner.share());
  } else {
    data.bytes.for_each(0, data.bytes.size(), [this](std::span<const std::byte> part) { stream_.append(part); });
  }
  message_ends_.push_back(stream_.end());
  if (!queued()) {
    wake();
    account_for_work();
  }
  return static_cast<std::uint64_t>(message_ends_.end());
}

void sending_end::acked(std::optional<std::uint64_t> count, time_limit timeout,
                        detail::completion<std::uint64_t>& caller) {
  const std::uint64_t target = count.value_or(static_cast<std::uint64_t>(message_ends_.end()) + waiting_count_);
  auto* const wait = new ack_wait{*this, std::min(target, until_closed - 1), !count, caller, timeout};
  // A flush of a failed channel says so, even when nothing that entered the window is missing.
  if (fate_ && (target > acked_count() || (!count && fate_ != errc::end_of_channel))) return wait->finish(fate_);
  if (target <= acked_count()) wait->finish({});
}

void sending_end::close(time_limit timeout, detail::completion<std::uint64_t>& caller) {
  auto* const wait = new ack_wait{*this, until_closed, false, caller, timeout};
  if (fate_) return wait->finish(fate_ == errc::end_of_channel ? std::error_code{} : fate_);
  closing_ = true;
  wake();
  account_for_work();
}

void sending_end::wake() {
  if (context_ != nullptr && !fate_ && !rewinding_ && (!open_sent_ || next_ != stream_.end() || end_due())) {
    context_->outgoing().enqueue(*this);
  }
}

pds::piece sending_end::next_piece(pds::context& /*on*/) {
  if (options_.timeout && !window_timer_.armed()) window_timer_.arm(deadline_after(env_.now(), options_.timeout));
  if (!std::exchange(open_sent_, true)) return {};
  if (rewinding_ || fate_) return {.exists = false};
  if (next_ == stream_.end()) {
    end_sent_ = end_due();
    return {.position = static_cast<std::uint32_t>(next_), .exists = end_sent_};
  }
  const std::size_t length = stream_.at(next_, peer().max_payload()).size();
  const std::uint64_t offset = std::exchange(next_, next_ + length);
  return {.position = static_cast<std::uint32_t>(offset),
          .length = static_cast<std::uint16_t>(length),
          .last = next_ == stream_.end()};
}

void sending_end::write(const pds::piece& part, pds::framer& frame) {
  const std::uint64_t offset = offset_of(part);
  wire::ses_request header = peer().request_to(ses::channel_index, wire::opcode::tagged_send);
  // A packet behind the acknowledged offset is only being resent for its response, and its bytes may be gone.
  header.ie = fate_ || rewinding_ || (part.length != 0 && static_cast<std::int32_t>(part.position - acknowledged_) < 0);
  header.hd = true;
  header.match_bits = id_;
  header.header_data = end_sent_ ? offset | end_mark : offset;
  const detail::const_ranges bytes{header.ie || part.length == 0 ? std::span<const std::byte>{}
                                                                 : stream_.at(offset, part.length)};
  header.request_length = static_cast<std::uint32_t>(bytes.size());
  frame.request({&bytes, 0, bytes.size()}, header);
}

// The receiver takes a packet only if it has all the bytes before it, so one success speaks for those too.
void sending_end::answered(const pds::piece& part, const wire::packet* ack) {
  if (fate_) return;
  const wire::return_code code = ses::result_in(ack);
  if (code == wire::return_code::initiator_error) {
    rewinding_ = true;
  } else if (code != wire::return_code::ok) {
    fail(code == wire::return_code::cancelled  ? failure(errc::channel_broken)
         : code == wire::return_code::no_match ? failure(errc::overloaded, "too many channels are open or unaccepted")
                                               : peer().layer().explain(peer(), code));
  } else if (opening_ != nullptr) {
    window_timer_.disarm();
    opening_->finish({});
  } else if (const auto gain = static_cast<std::int32_t>(part.position + part.length - acknowledged_); gain > 0) {
    acknowledged_ += static_cast<std::uint64_t>(gain);
    window_timer_.arm(acknowledged_ != next_ ? deadline_after(env_.now(), options_.timeout) : never);
    on_progress();
  }
}

void sending_end::on_progress() {
  while (!message_ends_.empty() && message_ends_.front() <= acknowledged_) message_ends_.pop_front();
  stream_.release_before(acknowledged_);
  while (!waiting_.empty() && has_room()) waiting_.front()->finish({}, admit(waiting_.front()->data));
  while (!ack_waits_.empty() && ack_waits_.begin()->first <= acked_count()) ack_waits_.begin()->second->finish({});
  if (message_ends_.empty()) {
    for (auto each = ack_waits_.begin(); each != ack_waits_.end();) {
      if (ack_wait& wait = *(each++)->second; wait.flush) wait.finish({});
    }
  }
  wake();
  account_for_work();
}

// Closing the endpoint waits for what is in the window.
void sending_end::account_for_work() {
  const bool working = !fate_ && (closing_ || !message_ends_.empty());
  if (std::exchange(counted_as_work_, working) == working) return;
  working ? peer().layer().work_began() : peer().layer().work_ended();
}

void sending_end::too_large(const pds::piece& part) {
  rewinding_ = true;
  if (part.length <= pds::payload_mtu::smallest) fail(failure(errc::path_mtu, peer().where().to_string()));
}

void sending_end::settled(std::error_code error) {
  if (error) return fail(error);
  if (fate_) return stream_.release_before(stream_.end());
  if (end_sent_) return fail(failure(errc::end_of_channel));
  if (std::exchange(rewinding_, false)) next_ = acknowledged_;
  wake();
}

// With retry on there is nothing to add: the PDC is resending already, and much sooner.
void sending_end::on_window_timeout() {
  ++env_.stats.window_timeouts;
  if (options_.retry)
    return window_timer_.arm(deadline_after(env_.now(), std::max<duration>(options_.timeout.value_or(0s), 1ms)));
  fail(failure(errc::timed_out,
               fmt::format("channel {} to {} had no acknowledgement in time", id_, peer().where().to_string())));
}

void sending_end::on_context_ended(std::error_code reason) {
  context_ = nullptr;
  fail(reason);
}

void sending_end::on_ended() {
  window_timer_.disarm();
  account_for_work();
  if (opening_ != nullptr) opening_->finish(fate_);
  while (waiting_send* const each = waiting_.front()) each->finish(unsent(fate_), 0);
  while (!ack_waits_.empty()) {
    const auto& [count, wait] = *ack_waits_.begin();
    wait->finish(fate_ == errc::end_of_channel && count == until_closed ? std::error_code{} : fate_);
  }
  if (context_ == nullptr) return;
  if (queued()) context_->outgoing().withdraw(*this);
  context_->release();
  context_->retire();
}

}  // namespace uet::channels
