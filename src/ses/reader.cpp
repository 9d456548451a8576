#include "ses/reader.hpp"

#include "ses/flow.hpp"
#include "ses/semantics.hpp"

namespace uet::ses {

using wire::return_code;

void reader::add(read_job& job) {
  jobs_.push_back_once(job);
  wake();
}

void reader::drop(read_job& job) {
  jobs_.erase(job);
  for (ring<request>* const queue : {&requests_, &repeats_}) {
    for (std::int64_t i = queue->first(); job.requests_ != 0 && i != queue->end(); ++i) {
      if ((*queue)[i].job != &job) continue;
      (*queue)[i].job = nullptr;
      --job.requests_;
    }
  }
}

void reader::decline_rest(const remote_memory& source, std::uint64_t end) {
  repeats_.push_back({.source = source, .range = {.remote_offset = end}, .notice = true});
  wake();
}

void reader::turn_down(const remote_memory& source, std::uint64_t start) {
  repeats_.push_back({.source = source, .range = {.remote_offset = start, .length = 1}, .notice = true});
  wake();
}

void reader::wake() {
  if (queued() || !has_room() || (jobs_.empty() && repeats_.empty())) return;
  pds::context* on = held_ != nullptr ? held_ : carrier();
  if (on == nullptr) on = peer_.context_for(lane_);
  if (on == nullptr) return retry_.arm(timers_.now() + 10ms);  // Every PDC identifier is in use.
  if (!on->ended()) on->outgoing().enqueue(*this);
}

std::optional<reader::request> reader::next_request() {
  const std::uint32_t most = peer_.max_payload();
  for (; !repeats_.empty(); repeats_.pop_front()) {
    request& rest = repeats_.front();
    request first = rest;
    if (rest.job == nullptr && !rest.notice) continue;
    if (rest.range.length <= most) {
      repeats_.pop_front();
    } else {
      first.range.length = most;
      rest.range = {rest.range.remote_offset + most, rest.range.local_offset + most, rest.range.length - most};
      ++rest.job->requests_;
    }
    return first;
  }
  for (; !jobs_.empty(); jobs_.pop_front()) {
    read_job& job = *jobs_.front();
    if (const std::optional<read_job::range> range = job.next_range(most)) {
      ++job.requests_;
      return request{.job = &job, .source = job.source, .range = *range};
    }
  }
  return std::nullopt;
}

pds::piece reader::next_piece(pds::context& on) {
  const std::optional<request> next = has_room() ? next_request() : std::nullopt;
  if (!next) return {.exists = false};
  if (held_ == nullptr) {
    held_ = &on;
    on.hold();
    flow::of(on);  // So that we hear if it ends.
  }
  bytes_ += next->range.length;
  requests_.push_back(*next);
  return pds::piece{.position = static_cast<std::uint16_t>(requests_.end() - 1), .last = !has_room()};
}

reader::request* reader::find(std::uint16_t id) {
  const std::int64_t index = requests_.first() + static_cast<std::uint16_t>(id - requests_.first());
  return requests_.holds(index) ? &requests_[index] : nullptr;
}

void reader::write(const pds::piece& part, pds::framer& frame) {
  const request& asked = *find(static_cast<std::uint16_t>(part.position));
  wire::ses_request header = peer_.request_to(asked.source.resource_index, wire::opcode::read);
  header.message_id = static_cast<std::uint16_t>(part.position);
  header.pid_on_fep = asked.source.pid_on_fep;
  header.ri_generation = asked.source.generation;
  header.match_bits = asked.source.key;
  header.buffer_offset = asked.range.remote_offset;
  header.request_length = asked.range.length;
  frame.request({}, header);
}

void reader::answered(const pds::piece& part, const wire::packet* ack) {
  request& asked = *find(static_cast<std::uint16_t>(part.position));
  asked.acknowledged = true;
  const wire::ses_response* const response = ack != nullptr ? ack->as_response() : nullptr;
  if (response != nullptr && (!response->succeeded() || !ack->data.empty())) {
    resolve(asked, *response, ack->data);
  } else if (asked.range.length == 0) {
    resolve(asked, {}, {});
  }
  advance();
}

return_code reader::on_response(const pds::context& on, const wire::ses_response& header,
                                std::span<const std::byte> data) {
  request* const asked = &on == held_ ? find(header.read_request_message_id) : nullptr;
  if (asked == nullptr || header.format != wire::next_header::response_data) return return_code::operation_violation;
  const return_code answer = resolve(*asked, header, data);
  advance();
  peer_.layer().delivery().moderation().expect(bytes_);
  return answer;
}

// Only data that a job has taken is answered with success, since the sender counts those answers to its completion.
return_code reader::resolve(request& asked, const wire::ses_response& header, std::span<const std::byte> data) {
  if (std::exchange(asked.resolved, true)) return return_code::operation_violation;
  const read_job::range range = asked.range;
  bytes_ -= range.length;
  read_job* const job = std::exchange(asked.job, nullptr);
  if (job == nullptr) return return_code::cancelled;

  if (header.return_code == return_code::unsupported_size && range.length > pds::payload_mtu::smallest) {
    peer_.reduce_payload_below(range.length);
    repeats_.push_back({.job = job, .source = asked.source, .range = range});
    return return_code::unsupported_size;
  }
  --job->requests_;
  if (header.succeeded() && data.size() == range.length) {
    job->on_data(range.local_offset, data);
    return return_code::ok;
  }
  const return_code code = header.succeeded() ? return_code::operation_violation : header.return_code;
  drop(*job);
  job->on_refused(code);
  return code;
}

void reader::advance() {
  while (!requests_.empty() && requests_.front().acknowledged && requests_.front().resolved) requests_.pop_front();
  if (requests_.empty() && held_ != nullptr) std::exchange(held_, nullptr)->release();
  // Asking in large batches spares both sides system calls.
  if (requests_.size() <= max_requests * 3 / 4 && bytes_ <= max_bytes * 3 / 4) wake();
}

void reader::settled(std::error_code error) { error ? fail_all(error) : wake(); }

void reader::context_ended(const pds::context& ended, std::error_code reason) {
  if (&ended == held_) fail_all(reason);
}

void reader::fail_all(std::error_code reason) {
  list<read_job> failed = std::move(jobs_);
  bool declined = false;
  for (ring<request>* const queue : {&requests_, &repeats_}) {
    for (; !queue->empty(); queue->pop_front()) {
      declined |= queue->front().notice && !queue->front().resolved;
      if (read_job* const job = queue->front().job) failed.push_back_once(*job);
    }
  }
  for (read_job& job : failed) job.requests_ = 0;
  held_ = nullptr;
  bytes_ = 0;
  // One job's failure may drop others, so they wait in `jobs_`, where `drop` finds them.
  jobs_ = std::move(failed);
  while (read_job* const job = jobs_.pop_front()) job->on_failed(reason);
  if (declined) flow::abort_rendezvous_contexts(peer_, reason);
}

}  // namespace uet::ses
