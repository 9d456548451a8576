#include "ses/flow.hpp"

#include "ses/responses.hpp"
#include "ses/semantics.hpp"
#include "ses/send_operation.hpp"

namespace uet::ses {

using wire::return_code;

flow& flow::of(pds::context& on) {
  if (!on.upper) on.upper = std::make_unique<flow>(on);
  return static_cast<flow&>(*on.upper);
}

flow::flow(pds::context& on) : context_(on), responder_(on, peer(), peer().layer().exposed()) {
  peer().layer().flows().push_back(*this);
}

void flow::abort_rendezvous_contexts(correspondent& peer, std::error_code reason) {
  std::vector<pds::context*> doomed;
  for (pds::context& each : peer.contexts()) {
    const auto* const state = dynamic_cast<flow*>(each.upper.get());
    if (state != nullptr && state->carried_heads_) doomed.push_back(&each);
  }
  for (pds::context* const each : doomed) each->abort(reason);
}

bool flow::crowded() const { return peer().layer().env().stats.partial_messages >= max_partial_messages; }

// Those that came early may be waiting for the packet that is next in order, so that one has room of its own.
bool flow::may_begin_message(std::int64_t index) const {
  const bool in_order = index == context_.incoming().next_expected();
  return assemblies_.size() < (crowded() ? (in_order ? 2 : 1) * few_partial_messages : max_assemblies);
}

pds::verdict flow::on_fragment(mailbox& box, std::int64_t index, const wire::ses_request& header,
                               std::span<const std::byte> data, return_code refusal) {
  forget_finished();
  auto entry = assemblies_.find(header.message_id);
  if (entry == assemblies_.end()) {
    if (!may_begin_message(index)) return {.outcome = pds::verdict::kind::no_room};
    auto fresh = std::make_unique<assembly>(box, peer(), peer().layer().describe(peer(), header), header.dc);
    if (refusal == return_code::ok) fresh->begin();
    entry = assemblies_.emplace(header.message_id, std::move(fresh)).first;
  }
  assembly& message = *entry->second;
  refusal == return_code::ok ? message.add(index, header, data) : message.break_off(refusal);
  if (header.eom && !std::exchange(message.last_index, index)) ends_.emplace(index, header.message_id);

  const return_code outcome = message.outcome();
  if (outcome == return_code::ok && !message.under_way()) {
    ends_.erase(message.last_index.value_or(-1));
    assemblies_.erase(header.message_id);
  }
  return answer(header, outcome);
}

void flow::forget_finished() {
  while (!ends_.empty() && ends_.begin()->first < context_.incoming().next_expected()) {
    assemblies_.erase(ends_.begin()->second);
    ends_.erase(ends_.begin());
  }
}

// We keep no eager part: a length of 0 says so, and the read fetches it all.
pds::verdict flow::on_head(mailbox& box, const wire::ses_request& header, const wire::rendezvous_extension& where) {
  if (header.som) {
    pull& head = *new pull{*this, box, peer().layer().describe(peer(), header), header.dc, where};
    head.review();  // One that starts at once does not count, so unwanted heads cannot keep a wanted one out.
    if (peer().head_count > (crowded() ? few_partial_messages : pull::max_heads_per_peer)) {
      head.discard();
      ++box.env().stats.refusals_sent;
      return answer(header, return_code::no_match);
    }
    carried_heads_ = true;
  }
  pds::verdict kept_head = answer(header, return_code::ok);
  kept_head.response->modified_length = 0;
  if (where.eager_length != 0) {
    kept_head.outcome = pds::verdict::kind::guaranteed;
    kept_head.response->opcode = wire::response_opcode::response;
    kept_head.response->list = wire::response_list::overflow;
  }
  return kept_head;
}

void flow::drop_transfers(return_code reason) {
  const auto doomed = [this](const transfer& each) { return context_.ended() || each.destination().closed(); };
  for (pull& each : pulls) {
    if (doomed(each)) context_.ended() ? each.discard() : each.turn_down();
  }
  for (const auto& [id, each] : assemblies_) {
    if (doomed(*each)) each->break_off(reason);
  }
}

void flow::context_ended(std::error_code reason) {
  peer().layer().flows().erase(*this);
  drop_transfers(return_code::dropped);
  assemblies_.clear();
  while (send_operation* const offer = offers.front()) offer->fail(reason);
  while (tether* const each = tethers.front()) each->on_cut(reason);
  if (const auto kind = context_.id().lane; kind == pds::lane::read || kind == pds::lane::small_read) {
    peer().reads(*kind).context_ended(context_, reason);
  }
}

}  // namespace uet::ses
