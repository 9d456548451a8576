#pragma once

#include <array>

#include "base/list.hpp"
#include "base/network.hpp"
#include "cc/receive_share.hpp"
#include "cc/round_trip.hpp"
#include "cc/window.hpp"
#include "pds/payload_mtu.hpp"
#include "pds/spray.hpp"

namespace uet::pds {

class context;
class delivery;

/// Messages never interleave on a PDC, so each kind of traffic has its own and none waits behind another.
enum class lane : std::uint8_t { small, bulk, small_read, read, control, channel, count };

// Tags of the lists that PDCs and peers sit in.
struct of_peer;
struct has_data;
struct owes_acks;

/// The delivery state of one peer, shared by all its PDCs.
class remote : public list_node<has_data>, public list_node<owes_acks> {
 public:
  remote(delivery& layer, const address& where) : layer_(layer) { path_.remote = where; }

  const address& where() const { return path_.remote; }
  /// Where to send. The first call looks up the route.
  const path& route();
  std::uint32_t max_payload() {
    if (!routed_) route();
    return mtu.get();
  }
  /// The peer called us at `local`, and will not know us by another of our addresses.
  void answer_from(const ip_address& local) { path_.local = local; }
  /// Moves every PDC to or from the fast path.
  void use_fabric(bool chosen);
  void forget_route() { routed_ = false; }
  /// For a peer of our own kind.
  void allow_any_payload();
  void reduce_payload_below(std::size_t refused);

  /// Opens a PDC if the lane has none. Null if no identifier is free.
  context* context_for(lane kind) {
    context* const current = lanes_[static_cast<std::size_t>(kind)];
    return current != nullptr ? current : open_lane(kind);
  }
  /// Probes are rare, so their PDC is closed once it is idle and another keeps what is known of the path. A server that
  /// many connect to at once would otherwise hold one for each.
  void close_control_if_spare();
  const list<context, of_peer>& contexts() const { return contexts_; }
  /// A PDC with ordered delivery, for the caller alone.
  context* open_ordered();
  bool has_contexts() const { return !contexts_.empty(); }
  bool awaits_answer() const;
  /// Ends every PDC at once, and fails what they carried.
  void abort_contexts(std::error_code reason);
  /// Gives the peer's PDCs another chance to send, after whatever held them back has changed.
  void resume();

  cc::window window;
  cc::round_trip round_trip;
  cc::receive_share::sender share;
  payload_mtu mtu;
  spray ports{*this};
  time_point last_heard;
  time_point last_answer;  ///< When it last showed that it hears us.
  std::uint64_t retransmissions = 0;
  /// A restart can be detected, so SYN packets are resent only once one has been ruled out.
  bool guards_syn = false;
  /// SYN packets are waiting for that.
  bool unverified = false;
  bool takes_padding = false;
  /// The fast path is being tested, so a packet that vanishes says nothing of its size.
  bool path_in_doubt = false;

  /// It came to us, and has not yet shown that it gets what we send. Its address may be forged.
  bool is_stranger = false;

  /// It has named one of our PDCs, whose identifiers are random.
  virtual void on_address_proven() = 0;
  /// Something awaits an answer, so the peer's silence has to be timed.
  void on_waiting() {
    if (!watched) watch();
  }
  /// A round trip outside any PDC would tell whether the peer is there, and the same one.
  virtual void on_doubt() = 0;
  /// The fast path, which is in use, may have failed.
  virtual void on_path_doubt() = 0;
  /// Tests the fast path, if there is one and that has not been done lately.
  virtual void review_path() = 0;
  /// Asks the peer to answer a packet from one of our ports, with an echo of `number` to that port.
  virtual void probe_port(std::uint16_t entropy, std::uint32_t number) = 0;
  /// The peer has disowned a PDC that was in use.
  virtual void on_disowned() = 0;
  virtual void on_last_context_ended() = 0;

 protected:
  ~remote();
  virtual void watch() = 0;
  bool watched = false;

 private:
  friend class context;
  friend class delivery;
  friend class spray;

  context* open_lane(lane kind);
  std::size_t transmit(std::size_t quantum);
  void send_acks();

  delivery& layer_;
  path path_;
  bool routed_ = false;
  std::size_t inbound_contexts_ = 0;
  std::size_t reordering_bytes_ = 0;
  std::array<context*, static_cast<std::size_t>(lane::count)> lanes_{};
  list<context, of_peer> contexts_;
  list<context, has_data> sending_;
  list<context, owes_acks> owing_;
};

}  // namespace uet::pds
