#include "call/dispatcher.hpp"

#include "base/message_access.hpp"

namespace uet::calls {
namespace {

ses::envelope reply_label(std::uint64_t number) { return {.resource_index = ses::reply_index, .tag = number}; }

}  // namespace

/// A call that has a place. Its request is charged to the caller until the handler ends, and then its reply is.
class dispatcher::served_call final : public cached, private parcel {
 public:
  served_call(dispatcher& owner, ses::correspondent& caller, std::uint64_t ticket, std::uint64_t number,
              std::size_t cost)
      : parcel(owner.writes_), owner_(owner), caller_(&caller), ticket_(ticket), number_(number), cost_(cost) {
    ++caller.served_calls;
    ++owner.running_;
    caller.layer().charges().charge_relayed(caller, cost);
  }
  ~served_call() {
    recall();
    end_handler();
    --caller_->served_calls;
  }

  ses::correspondent& caller() const { return *caller_; }

  void answer(status outcome, reply&& result) {
    end_handler();
    outcome_ = outcome;
    const std::span<const std::byte> bytes = result.payload.bytes();
    pack({.label = reply_label(number_),
          .word = {.number = number_, .status = outcome},
          .load = {detail::const_ranges{bytes}, std::move(result.payload), caller_.get()},
          .arguments = result.arguments,
          .into = result.into});
    dispatch(*caller_);
  }

 private:
  void end_handler() {
    if (cost_ == 0) return;
    --owner_.running_;
    caller_->layer().charges().refund_relayed(*caller_, std::exchange(cost_, 0));
  }

  // If the fault is the reply's own, or only its PDC was disowned, the caller is still waiting, and must be told.
  void on_dispatched(std::error_code error) override {
    const bool bad_reply = error == errc::message_too_large || error == errc::bad_key || error == errc::bad_range ||
                           error == errc::access_denied || error == errc::path_mtu || error == errc::peer_restarted;
    if (!bad_reply || outcome_ != status::ok) return owner_.retire(ticket_);
    owner_.fail(ticket_, "its reply could not be sent: " + error.message());
  }

  dispatcher& owner_;
  ses::pin caller_;
  std::uint64_t ticket_;
  std::uint64_t number_;
  std::size_t cost_;
  status outcome_ = status::ok;
};

dispatcher::dispatcher(ses::semantics& layer, probe::directory& peers, const rma::regions& memory,
                       rma::initiator& writes)
    : layer_(layer), env_(layer.env()), peers_(peers), memory_(memory), writes_(writes) {
  listen();
}

dispatcher::~dispatcher() = default;

void dispatcher::set_handler(handler_id id, handler function) {
  std::shared_ptr<const handler> replaced;  // Destroyed last: its captures may use the endpoint as they go.
  if (const auto old = handlers_.find(id); old != handlers_.end()) replaced = old->second;
  handlers_.erase(id);
  if (function && !shut_) handlers_.emplace(id, std::make_shared<const handler>(std::move(function)));
}

void dispatcher::listen() {
  ses::mailbox& requests = layer_.requests();
  requests.post(*new ses::receive_operation{
      requests, nullptr, {.ignore = any_tag}, listening_.start(*this, &dispatcher::on_request)});
}

void dispatcher::on_request(std::error_code error, message request) {
  if (error) return layer_.note_progress();
  probe::record* const caller = peers_.find_or_add(request.source().address());
  const ses::pin keep{caller};
  listen();
  if (caller == nullptr || !request.immediate()) {
    ++env_.stats.dropped_stray;
    return;
  }
  const call_word word = call_word::unpack(request.immediate().value_or(0));
  if (has_place_for(*caller) && runnable_.empty()) {
    serve(*caller, std::move(request));
  } else if (word.impatient) {
    refuse(*caller, word.number, status::overloaded);
  } else {
    wait(*caller, std::move(request));
  }
}

bool dispatcher::has_place_for(const ses::correspondent& caller) const {
  return served_.size() < env_.options.max_handlers && caller.served_calls < env_.options.max_handlers_per_peer;
}

void dispatcher::wait(ses::correspondent& caller, message request) {
  std::unique_ptr<waiting_line>& line = lines_[caller.where()];
  if (!line) line = std::make_unique<waiting_line>(caller);
  layer_.charges().charge_relayed(caller, ses::mailbox::cost_of(request.size()));
  line->requests.push_back(std::move(request));
  ++waiting_count_;
  if (caller.served_calls < env_.options.max_handlers_per_peer) runnable_.push_back_once(*line);
}

message dispatcher::take_waiting(waiting_line& line) {
  message request = std::move(line.requests.front());
  line.requests.pop_front();
  --waiting_count_;
  layer_.charges().refund_relayed(*line.caller, ses::mailbox::cost_of(request.size()));
  if (line.requests.empty()) {
    runnable_.erase(line);
    lines_.erase(address{line.caller->where()});
  }
  return request;
}

// The handler comes last, since it may do anything, even destroy the endpoint.
void dispatcher::serve(ses::correspondent& caller, message request) {
  const call_word word = call_word::unpack(request.immediate().value_or(0));
  const auto entry = request.tag() == static_cast<handler_id>(request.tag())
                         ? handlers_.find(static_cast<handler_id>(request.tag()))
                         : handlers_.end();
  const std::size_t cost = message_access::footprint(request.size());
  const status verdict = entry == handlers_.end() ? status::no_such_handler : unwrap(request, word, memory_);
  if (verdict != status::ok) return refuse(caller, word.number, verdict);

  const std::uint64_t ticket = ++last_ticket_;
  served_.emplace(ticket, std::make_unique<served_call>(*this, caller, ticket, word.number, cost));
  ++env_.stats.calls_served;
  const std::shared_ptr<const handler> function = entry->second;
  (*function)(std::move(request), ticket);
}

// The empty message is there to be charged, so that refusals too are bounded for a caller that does not take them.
void dispatcher::refuse(ses::correspondent& caller, std::uint64_t number, status reason) {
  ++env_.stats.calls_refused;
  ses::envelope label = reply_label(number);
  label.immediate = call_word{.number = number, .status = reason}.pack();
  ses::send_operation::start(caller, label, {.owner = message{std::size_t{0}}, .relayed_from = &caller},
                             task::then([](std::error_code /*error*/) {}), std::nullopt);
}

void dispatcher::answer(std::uint64_t ticket, reply&& result) {
  if (const auto call = served_.find(ticket); call != served_.end())
    call->second->answer(status::ok, std::move(result));
}

void dispatcher::fail(std::uint64_t ticket, std::string_view text) {
  if (const auto call = served_.find(ticket); call != served_.end()) {
    call->second->answer(status::handler_failed, {.payload = message{text.substr(0, max_error_text)}});
  }
}

void dispatcher::retire(std::uint64_t ticket) {
  const ses::pin caller{&served_.at(ticket)->caller()};
  served_.erase(ticket);
  layer_.note_progress();
  if (waiting_count_ == 0) return;
  if (const auto line = lines_.find(caller->where()); line != lines_.end()) runnable_.push_back_once(*line->second);
  if (!next_in_line_.running()) env_.ready.push(next_in_line_.start(*this, &dispatcher::serve_waiting), {});
}

// One at a time through the ready list, so that handlers count against the turn's budget.
void dispatcher::serve_waiting(std::error_code /*unused*/) {
  while (!runnable_.empty() && served_.size() < env_.options.max_handlers) {
    waiting_line& line = *runnable_.pop_front();
    const ses::pin caller{line.caller.get()};
    if (!has_place_for(*caller)) continue;
    runnable_.push_back(line);
    env_.ready.push(next_in_line_.start(*this, &dispatcher::serve_waiting), {});
    return serve(*caller, take_waiting(line));
  }
}

void dispatcher::shut_down() {
  shut_ = true;
  listening_.cancel();
  next_in_line_.cancel();
  while (!lines_.empty()) {
    waiting_line& line = *lines_.begin()->second;
    for (std::int64_t left = line.requests.size(); left != 0; --left) take_waiting(line);
  }
  served_.clear();
  const auto released = std::exchange(handlers_, {});
}

}  // namespace uet::calls
