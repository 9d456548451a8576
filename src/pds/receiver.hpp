#pragma once

#include <bitset>
#include <memory>
#include <optional>

#include "base/containers.hpp"
#include "base/time.hpp"
#include "wire/packet.hpp"

namespace uet::pds {

inline constexpr duration service_time_unit = 128ns;

/// What the layer above made of a new packet.
struct verdict {
  enum class kind : std::uint8_t {
    implied,     ///< Success, which a cumulative ACK can stand for.
    guaranteed,  ///< Anything else. It is kept, and replayed to duplicates, until the sender has seen it.
    no_room,     ///< Not taken. It will be offered again.
  };

  kind outcome = kind::implied;
  std::optional<wire::ses_response> response;
  std::array<std::byte, 8> data{};  ///< Of a guaranteed response, whose `payload_length` says how much.
};

/// The receiving half of a PDC: which packets have arrived, the responses kept for them, and the ACKs owed.
class receiver {
 public:
  static constexpr std::int64_t window = 4096;

  enum class standing : std::uint8_t { fresh, duplicate, ancient, beyond_window };

  /// What an ACK must echo of the packet that caused it.
  struct trigger {
    std::int64_t index = 0;
    time_point arrived;
    bool marked = false;
    bool resent = false;
    bool wants_own_ack = false;
    std::optional<std::uint16_t> probe;
  };

  /// Over all PDCs. Beyond it each may keep only a few, and takes nothing new until its sender has seen them.
  static constexpr std::size_t max_stored_responses = 262'144;

  /// `stored` counts the responses that all PDCs keep.
  receiver(wire::psn first, std::size_t& stored) : first_(first), stored_(stored) {}
  receiver(const receiver&) = delete;
  receiver& operator=(const receiver&) = delete;
  ~receiver() { stored_ -= kept_count(); }

  /// The sender cannot clear past a gap, so the packet that fills it is always taken.
  bool may_store_response(std::int64_t index) const {
    return kept_count() < 4 || stored_ < max_stored_responses ||
           (index == next_ && index < extras_->kept.begin()->first);
  }

  std::int64_t index_of(wire::psn number) const { return next_ + (number - (first_ + next_)); }
  standing classify(std::int64_t index) const;
  /// Every packet before this one has arrived.
  std::int64_t next_expected() const { return next_; }
  std::int64_t out_of_order() const { return arrivals_ - next_; }

  void accept(const trigger& cause, const verdict& result, std::size_t nominal_size);
  /// An ordered PDC's packet that has arrived, but cannot be processed yet.
  struct parked_packet {
    trigger cause;
    wire::packet headers;
    cached_vector<std::byte> data;
  };
  void park(const trigger& cause, const wire::packet& whole, std::size_t nominal_size);
  bool has_parked() const { return extras_ && !extras_->parked.empty(); }
  /// The first parked packet, if all before it have been processed.
  const parked_packet* next_parked() const {
    return has_parked() && extras_->parked.begin()->first < next_ ? &extras_->parked.begin()->second : nullptr;
  }
  void unpark(const verdict& result);

  /// Whether all that is unacknowledged is a modest run in order, for which the sender has not asked.
  bool may_defer_ack() const {
    const owed_ack& first = owed_.front();
    return owed_.size() == 1 && !first.cause.wants_own_ack && !first.cause.marked && next_ == arrivals_ &&
           first.cause.index + 1 == next_ && first.run < window / 8;
  }
  /// Owes an ACK for a packet seen before, or for a probe.
  void acknowledge_again(const trigger& cause);
  /// The sender has every response up to `index`. Returns whether any was being kept.
  bool clear_through(std::int64_t index) { return kept_count() != 0 && erase_kept_through(index); }

  /// Calls `send(ack, response, data)` for each ACK owed. The caller fills in what the receiver does not know.
  template <class Send>
  void pay_acks(time_point now, Send send) {
    for (const owed_ack& each : owed_) {
      const verdict* const kept = each.cause.probe ? nullptr : find_kept(each.cause.index);
      const auto& response = kept != nullptr ? kept->response : each.response;
      send(make_ack(each.cause, response, kept != nullptr, now), response,
           kept != nullptr ? std::span{kept->data}.first(response->payload_length) : std::span<const std::byte>{});
    }
    owed_.clear();
  }

 private:
  /// One ACK covers a run of consecutive packets, and names the last.
  struct owed_ack {
    trigger cause;
    std::optional<wire::ses_response> response;
    std::int64_t run = 1;
  };

  /// What most PDCs never need.
  struct extra_state : cached {
    std::bitset<window> early;  ///< Arrivals beyond `next_`.
    ordered_map<std::int64_t, verdict> kept;
    ordered_map<std::int64_t, parked_packet> parked;
  };

  static std::size_t bit(std::int64_t index) { return static_cast<std::size_t>(index % window); }
  bool came_early(std::int64_t index) const { return out_of_order() != 0 && extras_->early[bit(index)]; }
  std::size_t kept_count() const { return extras_ ? extras_->kept.size() : 0; }
  const verdict* find_kept(std::int64_t index) const;
  extra_state& extras();
  std::int64_t cumulative() const;
  void note_arrival(std::int64_t index, std::size_t nominal_size);
  void owe_ack(const trigger& cause, const verdict& result);
  bool erase_kept_through(std::int64_t index);
  bool extends_run(const trigger& cause) const;
  wire::ack make_ack(const trigger& cause, const std::optional<wire::ses_response>& response, bool kept,
                     time_point now) const;
  std::uint64_t sack_from(std::int64_t base) const;

  wire::psn first_;
  std::size_t& stored_;
  std::int64_t next_ = 0;
  std::int64_t arrivals_ = 0;
  std::uint64_t nominal_bytes_ = 0;
  std::unique_ptr<extra_state> extras_;
  cached_vector<owed_ack> owed_;
};

}  // namespace uet::pds
