#pragma once

#include "cc/moderation.hpp"
#include "pds/closed_contexts.hpp"
#include "pds/context.hpp"

namespace uet::pds {

/// What the delivery layer needs from the layers above.
class client {
 public:
  /// The peer at an address, if it has any state.
  virtual remote* find_peer(const address& where) = 0;
  /// The same, for a life of a peer that is sending from one of its side ports.
  virtual remote* find_peer(const ip_address& ip, std::uint32_t initiator) = 0;
  /// Whether there is room for a SYN packet of `size` bytes from an address.
  virtual bool screen_syn(const address& where, std::size_t size) = 0;
  /// The peer for which `first` may open a PDC, or null if it must wait.
  virtual remote* admit_peer(const path& from, const wire::packet& first) = 0;
  /// Called once for each packet, in order of arrival.
  virtual verdict on_request(context& on, std::int64_t index, const wire::packet& whole) = 0;
  virtual void on_context_ended() = 0;

 protected:
  ~client() = default;
};

/// The packet delivery sublayer of one endpoint: owns the PDCs, finds each packet's, and shares out the sending.
class delivery {
 public:
  delivery(task::environment& env, packet_sink& network, wire::outbox& out, client& upper, std::size_t socket_buffer);

  /// Takes requests, control packets, ACKs and NACKs.
  void on_packet(const wire::packet& whole, const origin& from);
  /// Takes what a switch left of a packet.
  void on_trimmed(std::span<const std::byte> bytes, const origin& from);
  /// Sends about `budget` bytes of data, fairly among peers, and every ACK that is owed.
  void transmit(std::size_t budget);
  bool has_work() const { return !sending_.empty() || !owing_.empty() || !buried_.empty(); }

  /// Lets no peer open another PDC, and closes every one in order.
  void close_all();
  std::size_t context_count() const { return contexts_.size(); }

  task::environment& env() const { return env_; }
  packet_sink& network() const { return network_; }
  wire::outbox& out() const { return out_; }
  cc::moderation& moderation() { return moderation_; }
  /// The bytes of a full packet that are not data.
  std::size_t packet_overhead() const;

 private:
  friend class context;
  friend class remote;

  // Strangers cannot take all 65,535 identifiers, nor one peer many.
  static constexpr std::size_t max_contexts = 65535;
  static constexpr std::size_t max_inbound_contexts = 49152;
  static constexpr std::size_t max_inbound_contexts_per_peer = 256;
  // Packets of ordered PDCs that wait for their turn. Beyond this they are refused, and resent.
  static constexpr std::size_t max_reordering_bytes = std::size_t{128} << 20;
  static constexpr std::size_t max_reordering_bytes_per_peer = std::size_t{16} << 20;

  client& upper() const { return upper_; }
  cc::receive_share& share() { return share_; }

  context* open(remote& peer, lane kind);
  context& create(remote& peer, context::identity id, const path& route);
  /// The PDC is freed after the turn, since it may be in the middle of a call.
  void bury(context& ended);
  void schedule(remote& peer) { sending_.push_back_once(peer); }
  void schedule_acks(remote& peer) { owing_.push_back_once(peer); }
  void forget(remote& peer);

  context* find(wire::pdc_id id);
  context* find_answered(wire::pdc_id id, wire::pdc_id remote_id, const origin& from);
  context* find_addressed(const wire::sequenced& header, const origin& from, bool deserves_nack);
  context* find_or_open(const wire::sequenced& header, bool ordered, const wire::packet& whole, const origin& from);
  void on_control(const wire::control& packet, const wire::packet& whole, const origin& from);
  void send_nack(wire::nack_code code, const wire::sequenced& refused, const origin& from, wire::pdc_id own = {},
                 std::uint32_t payload = 0);

  task::environment& env_;
  packet_sink& network_;
  wire::outbox& out_;
  client& upper_;
  cc::receive_share share_;
  cc::moderation moderation_;

  dense_map<std::uint16_t, std::unique_ptr<context>> contexts_;
  std::vector<std::unique_ptr<context>> buried_;
  std::size_t most_contexts_ = 0;
  closed_contexts closed_;
  std::size_t reordering_bytes_ = 0;
  bool closing_ = false;

  list<remote, has_data> sending_;
  list<remote, owes_acks> owing_;
};

}  // namespace uet::pds
