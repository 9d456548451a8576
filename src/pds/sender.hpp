#pragma once

#include "base/ring.hpp"
#include "pds/leveller.hpp"
#include "pds/outbound.hpp"
#include "pds/remote.hpp"
#include "task/environment.hpp"

namespace uet::pds {

/// The sending half of a PDC: numbers packets, retires them as they are answered, and resends those that were lost.
/// Packets are known by their index, the distance from the PDC's first PSN, which never wraps.
class sender {
 public:
  sender(context& owner, remote& peer, task::environment& env);

  void enqueue(outbound& message);
  /// Takes back a message that is queued and not in the middle of its packets. It is not told that it has settled.
  void withdraw(outbound& message);
  /// Takes back all that could go on another PDC.
  list<outbound> withdraw_movable();
  /// Settles everything with an error.
  void abandon(std::error_code reason);

  bool idle() const { return queue_.empty() && packets_.empty(); }
  bool has_work() const { return !queue_.empty() || !lost_.empty() || owes_clear(); }
  bool can_send() const;
  /// Sends about `quantum` bytes at most, and returns how many.
  std::size_t transmit(std::size_t quantum);
  std::uint16_t next_message_id() { return ++message_id_; }

  /// Whether an ACK speaks only of packets that were sent.
  bool plausible(const wire::ack& ack) const;
  void on_ack(const wire::ack& ack, const wire::packet& whole);
  bool awaits(wire::psn number) const { return packets_.holds(index_of(number)); }
  void resend_at_once(wire::psn number, wire::nack_code cause);
  void repeat_clear();

 private:
  static constexpr std::size_t ack_interval = std::size_t{384} << 10;
  static constexpr std::size_t fewest_to_batch = 8;
  /// A first flight that has only one path to take must fit its queues.
  static constexpr std::size_t opening_burst = std::size_t{128} << 10;

  enum class fate : std::uint8_t { in_flight, lost, arrived, answered };

  struct sent_packet {
    outbound* owner = nullptr;
    time_point first_sent;
    time_point last_sent;
    std::int64_t serial = 0;  ///< Of its latest transmission.
    piece part;
    std::uint16_t cost = 0;
    fate state = fate::answered;
    std::uint8_t resends = 0;
    std::uint8_t strikes = 0;
    cc::port_index port = 0;
    bool leads_run : 1 = false;  ///< Its fate speaks for its port.
    bool timed_out : 1 = false;  ///< Its latest copy is a probe.
    bool ever_arrived : 1 = false;
    bool overtaken : 1 = false;       ///< Judged lost because a later packet arrived.
    bool result_pending : 1 = false;  ///< The peer said "no response yet", so CACK does not imply success.
  };

  std::int64_t index_of(wire::psn number) const;
  bool held_back() const;
  bool window_open() const;
  bool may_number() const { return packets_.size() < psn_window_; }
  bool owes_clear() const { return clear_told_ < std::min(clear_wanted_, packets_.first() - 1); }

  std::size_t send_new(leveller& burst);
  std::size_t resend(std::int64_t index);
  void emit(std::int64_t index, sent_packet& packet, bool wants_ack, std::uint16_t padding = 0);
  void choose_port(sent_packet& packet);
  void check_size(sent_packet& packet);

  std::optional<duration> time_ack(std::int64_t index, bool for_resend);
  std::size_t arrived(sent_packet& packet, bool marked);
  std::size_t answered(sent_packet& packet, bool marked, const wire::packet* ack);
  std::size_t apply_sack(std::int64_t base, std::uint64_t bits, bool marked);
  void release(outbound& owner, std::error_code error);

  void leave_network(sent_packet& packet, fate next);
  void tell_window_of_loss(const sent_packet& packet);
  void mark_lost(std::int64_t index);
  time_point detect_losses();
  void rearm();
  void on_timer();
  std::int64_t probe_candidate();

  context& context_;
  remote& peer_;
  task::environment& env_;

  list<outbound> queue_;
  ring<sent_packet> packets_;
  ring<std::int64_t> transmissions_;  ///< The packet index of each transmission, by serial.
  ring<std::int64_t> lost_;
  std::int64_t psn_window_ = 128;  ///< Until the peer says otherwise.
  std::int64_t in_flight_ = 0;
  std::int64_t clear_wanted_ = -1;
  std::int64_t clear_told_ = -1;
  std::size_t since_ack_request_ = 0;
  std::uint16_t message_id_;
  spray::run run_;

  std::int64_t newest_arrival_ = -1;  ///< The latest transmission known to have arrived, and how long that took.
  duration newest_round_trip_{};
  time_point quiet_since_;
  unsigned timeouts_ = 0;
  bool probing_ = false;  ///< One packet may go out regardless of the window.
  task::member_timer<sender, &sender::on_timer> timer_;
};

}  // namespace uet::pds
