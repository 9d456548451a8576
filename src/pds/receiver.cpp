#include "pds/receiver.hpp"

#include <limits>

namespace uet::pds {
namespace {

// A SACK's base is a multiple of 8, so of its 64 bits this many are sure to lie at or before the packet it is for.
constexpr std::int64_t sack_reach = 56;
constexpr std::int64_t furthest_back = std::numeric_limits<std::int16_t>::max() - 2 * receiver::window;
constexpr wire::ses_response no_response_yet{.opcode = wire::response_opcode::no_response,
                                             .return_code = wire::return_code::null};

}  // namespace

receiver::extra_state& receiver::extras() {
  if (!extras_) extras_ = std::make_unique<extra_state>();
  return *extras_;
}

const verdict* receiver::find_kept(std::int64_t index) const {
  if (kept_count() == 0) return nullptr;
  const auto found = extras_->kept.find(index);
  return found != extras_->kept.end() ? &found->second : nullptr;
}

receiver::standing receiver::classify(std::int64_t index) const {
  if (index > cumulative() + window) return standing::beyond_window;
  if (index >= next_) return came_early(index) ? standing::duplicate : standing::fresh;
  return index < 0 || next_ - index > furthest_back ? standing::ancient : standing::duplicate;
}

// CACK passes only what has been processed, and stops short of any response that the sender has yet to see.
std::int64_t receiver::cumulative() const {
  std::int64_t end = next_;
  if (kept_count() != 0) end = std::min(end, extras_->kept.begin()->first);
  if (has_parked()) end = std::min(end, extras_->parked.begin()->first);
  return end - 1;
}

void receiver::accept(const trigger& cause, const verdict& result, std::size_t nominal_size) {
  note_arrival(cause.index, nominal_size);
  owe_ack(cause, result);
}

void receiver::park(const trigger& cause, const wire::packet& whole, std::size_t nominal_size) {
  parked_packet& copy = extras().parked[cause.index] = {cause, whole, {whole.data.begin(), whole.data.end()}};
  copy.headers.data = copy.data;
  accept(cause, {.response = no_response_yet}, nominal_size);
}

void receiver::unpark(const verdict& result) {
  trigger cause = extras_->parked.begin()->second.cause;
  extras_->parked.erase(extras_->parked.begin());
  cause.wants_own_ack = false;
  owe_ack(cause, result);
}

void receiver::note_arrival(std::int64_t index, std::size_t nominal_size) {
  ++arrivals_;
  nominal_bytes_ += nominal_size;
  if (index == next_) {
    for (++next_; came_early(next_); ++next_) extras_->early.reset(bit(next_));
  } else {
    extras().early.set(bit(index));
  }
}

void receiver::owe_ack(const trigger& cause, const verdict& result) {
  const bool guaranteed = result.outcome == verdict::kind::guaranteed;
  if (guaranteed && extras().kept.emplace(cause.index, result).second) ++stored_;
  owed_ack& owed = extends_run(cause) ? owed_.back() : owed_.emplace_back(owed_ack{.run = 0});
  ++owed.run;
  owed.cause = cause;
  owed.response = guaranteed ? std::nullopt : result.response;
  // A kept response holds CACK back, so meanwhile only its own ACK can complete a packet.
  owed.cause.wants_own_ack |= kept_count() != 0;
}

bool receiver::extends_run(const trigger& cause) const {
  if (owed_.empty() || cause.resent) return false;
  const owed_ack& last = owed_.back();
  return !last.cause.wants_own_ack && last.cause.index + 1 == cause.index && last.cause.marked == cause.marked &&
         ((cause.index < next_ && !has_parked()) || last.run < sack_reach);
}

void receiver::acknowledge_again(const trigger& cause) {
  owed_ack& owed = owed_.emplace_back(owed_ack{.cause = cause});
  owed.cause.wants_own_ack = true;
  if (!cause.probe)
    owed.response = has_parked() && extras_->parked.contains(cause.index) ? no_response_yet : wire::ses_response{};
}

bool receiver::erase_kept_through(std::int64_t index) {
  const auto end = extras_->kept.upper_bound(index);
  const bool any = end != extras_->kept.begin();
  stored_ -= static_cast<std::size_t>(std::distance(extras_->kept.begin(), end));
  extras_->kept.erase(extras_->kept.begin(), end);
  return any;
}

wire::ack receiver::make_ack(const trigger& cause, const std::optional<wire::ses_response>& response, bool kept,
                             time_point now) const {
  const std::int64_t through = cumulative();
  const std::int64_t index = cause.index;
  wire::ack ack;
  ack.type = wire::pds_type::ack_cc;
  ack.next_hdr = response ? response->format : wire::next_header::none;
  ack.m = cause.marked;
  ack.retx = cause.resent;
  ack.p = cause.probe.has_value();
  ack.probe_opaque = cause.probe.value_or(0);
  ack.req = kept ? wire::ack_demand::clear : wire::ack_demand::nothing;
  ack.ack_psn_offset = static_cast<std::int16_t>(index - through);
  ack.cack_psn = first_ + through;
  ack.mpr = window / 128;
  ack.service_time =
      static_cast<std::uint16_t>(std::min<std::int64_t>((now - cause.arrived) / service_time_unit, 0xffff));
  ack.rcvd_bytes = static_cast<std::uint32_t>((nominal_bytes_ + 255) / 256);
  ack.ooo_count = static_cast<std::uint16_t>(out_of_order());

  std::int64_t base = ack.p ? std::max(index, through) : std::max(index - sack_reach, through + 1);
  base -= static_cast<std::uint32_t>(first_ + base) % 8;
  ack.sack_psn_offset = static_cast<std::int16_t>(base - through);
  if (arrivals_ != through + 1) ack.sack_bitmap = sack_from(base);
  return ack;
}

// Kept responses are left out, so that a sender who missed one resends the packet and gets it again.
std::uint64_t receiver::sack_from(std::int64_t base) const {
  std::uint64_t bits = 0;
  for (std::int64_t index = std::max<std::int64_t>(base, 0); index < std::min(base + 64, next_ + window); ++index) {
    if (index < next_ || came_early(index)) bits |= std::uint64_t{1} << (index - base);
  }
  if (!extras_) return bits;
  for (auto kept = extras_->kept.lower_bound(base); kept != extras_->kept.end() && kept->first < base + 64; ++kept) {
    bits &= ~(std::uint64_t{1} << (kept->first - base));
  }
  return bits;
}

}  // namespace uet::pds
