#pragma once

#include "base/list.hpp"
#include "task/event.hpp"
#include "task/held_packets.hpp"
#include "task/routine.hpp"
#include "tss/session.hpp"

namespace uet::tss {

class keyring;

/// The sessions with one peer, and our side of the handshakes that renew them.
class association final : public list_node<association> {
 public:
  association(keyring& owner, const pairing& ends);
  ~association();

  const pairing& ends() const { return ends_; }

  /// The session to send under, if any will do. It sets about renewing one that is wearing out.
  session* for_sending(time_point now) {
    const bool fresh = now < renew_at_ && sessions_.front()->packets_sent() < renew_after_packets_;
    return fresh ? sessions_.front().get() : worn_session(now);
  }
  void hold(const path& to, byte_view packet) { held_.add(to, packet); }
  void renew();
  void stop();

  /// Makes `fresh` the session to send under. The peer must be known to have its keys.
  void adopt(std::unique_ptr<session> fresh, bool initiator);
  void on_authentic_packet() { heard_ = true; }
  void on_refusal(signal reason) { refusal_ = reason; }
  /// Each of these returns false for a packet that answers nothing of ours.
  bool on_response(byte_view message);
  bool on_unknown_session(std::uint32_t their_id);
  /// Whether `datagram` is the initiation that we are sending.
  bool is_offering(byte_view datagram) const;

 private:
  /// A handshake that we have begun.
  struct offer {
    std::uint32_t id;
    key_pair ephemeral;
    handshake state;
    handshake_packet packet;
  };

  session* worn_session(time_point now);
  task::routine negotiate();
  void make_offer();
  void withdraw_offer();
  std::error_code explain(signal refusal) const;
  void expire();

  keyring& owner_;
  pairing ends_;
  /// Newest first. Packets under the others may still be on their way, and when both sides begin a handshake at once,
  /// each sends under a different one.
  std::array<std::unique_ptr<session>, 3> sessions_;
  time_point renew_at_ = time_point::min();
  std::uint64_t renew_after_packets_;
  bool heard_ = false;

  std::unique_ptr<offer> offer_;
  std::optional<signal> refusal_;
  std::size_t key_index_ = 0;
  task::held_packets held_;
  task::event answered_;
  task::routine negotiating_;
  task::member_timer<association, &association::expire> expiry_;
};

}  // namespace uet::tss
