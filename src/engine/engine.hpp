#pragma once

#include <uet/message.hpp>

#include "call/dispatcher.hpp"
#include "channel/acceptor.hpp"
#include "peer/directory.hpp"
#include "tss/security.hpp"

namespace uet::core {

/// What the engine must know of the link that serves it.
struct link_facts {
  address local;
  std::size_t receive_buffer = 0;
};

/// The whole protocol of one endpoint. It makes no system call and reads no clock: its host hands it the time and the
/// packets, and runs turns made of `receive`, `fire_timers`, `pop_ready` and `transmit`, in that order.
class engine final : private pds::client {
 public:
  /// With any `keys`, it encrypts.
  engine(const endpoint_options& options, const tss::shared_keys& keys, packet_sink& network, const link_facts& link,
         task::random_source random, std::error_code aborted);
  engine(const engine&) = delete;
  engine& operator=(const engine&) = delete;
  ~engine();

  void set_time(time_point now) { env_.timers.set_time(now); }
  /// Returns the number of packets.
  std::size_t receive(const incoming_batch& batch);
  /// Fires those that were due when the link was last read, as their answers may be waiting in it.
  std::size_t fire_timers(time_point read_at);
  /// The next handler to run. Handlers come before `transmit`, so that a reply and an ACK can leave together.
  detail::pending* pop_ready() { return env_.ready.pop(); }
  void transmit();
  void turn_took(duration time);
  /// For after `receive`: how long the link had better be left unread.
  duration take_pause();
  /// Whether another turn is needed at once.
  bool has_work() const;
  time_point next_deadline() const { return env_.timers.next_deadline(); }
  /// Nothing more will be sent or received.
  bool closed() const { return phase_ == phase::closed; }

  // The operations, in operations.cpp. Each completes `caller` through the ready list.
  void send(const peer& to, detail::payload&& data, const send_options& options, detail::completion<>& caller);
  void send_datagram(const peer& to, detail::payload&& data, const send_options& options, detail::completion<>& caller);
  void recv(const recv_options& options, detail::completion<message>& caller);
  void recv(detail::mutable_ranges&& buffers, const recv_options& options, detail::completion<message_info>& caller);
  void recv_datagram(const recv_options& options, detail::completion<message>& caller);
  /// The host resolves the name and gives the operation its addresses.
  std::weak_ptr<probe::connect_operation> connect(std::string name, std::string stream,
                                                  detail::completion<peer>& caller, time_limit timeout);
  void call(const peer& to, handler_id id, detail::payload&& data, const call_options& options,
            detail::completion<message>& caller);
  void open_channel(const peer& to, channel_id id, const channel_options& options, std::shared_ptr<channels::end>& slot,
                    detail::pending& caller);
  void accept_channel(channel_id id, time_limit timeout, std::shared_ptr<channels::end>& slot, detail::pending& caller);
  void write(const peer& to, const remote_region& target, remote_layout&& where, detail::payload&& data,
             const write_options& options, detail::completion<>& caller);
  void read(const peer& from, const remote_region& source, remote_layout&& where, detail::mutable_ranges&& buffers,
            time_limit timeout, detail::completion<>& caller);
  void atomic(const peer& on, const placement& where, const detail::atomic_request& request, time_limit timeout,
              std::span<std::byte> old_value, detail::pending& caller);
  /// Whether there is room for another operation. If not, it completes `caller` with the reason.
  bool has_room_for(detail::pending& caller);
  /// Closing waits for running handlers, and they may need other peers in order to finish.
  bool takes_sends() const { return phase_ == phase::open || (!closed() && dispatcher_.handlers_running()); }
  void state_change(const peer& whom, peer_state last_seen, detail::completion<peer_state>& caller, time_limit timeout);
  void peer_event(detail::completion<peer_notice>& caller, time_limit timeout);
  void close(detail::completion<>& caller, time_limit timeout);
  /// Closes at once, cancelling everything.
  void abort();

  task::journal& log() { return env_.log; }
  rma::regions& regions() { return regions_; }
  calls::dispatcher& dispatcher() { return dispatcher_; }
  peer handle_for(const address& where) const { return env_.handle_for(where); }
  /// Null if nothing is known of it.
  probe::record* find(const peer& whom) { return owns(whom) ? peers_.find(whom.address()) : nullptr; }
  endpoint_stats stats() const;
  peer_stats stats(const peer& whom);

 private:
  enum class phase : std::uint8_t { open, closing, closed };

  pds::remote* find_peer(const address& where) override { return peers_.find(where); }
  pds::remote* find_peer(const ip_address& ip, std::uint32_t initiator) override;
  bool screen_syn(const address& where, std::size_t size) override { return peers_.screen_syn(where, size); }
  pds::remote* admit_peer(const path& from, const wire::packet& first) override;
  pds::verdict on_request(pds::context& on, std::int64_t index, const wire::packet& whole) override;
  void on_context_ended() override { progress_.notify(); }

  void on_arrival(std::span<const std::byte> datagram, const incoming_batch& batch);
  void on_sealed(std::span<const std::byte> datagram, const incoming_batch& batch);
  void on_unreadable(std::span<const std::byte> datagram, const path& from, std::uint64_t& counter);
  void on_packet(std::span<const std::byte> bytes, const path& from, bool marked);
  void on_datagram(const path& from, std::size_t size);
  void on_stateless_request(const path& from, bool marked, std::size_t size);
  bool affords_stranger(const pds::context& on, const wire::packet& whole);

  bool owns(const peer& whom) const { return whom.owner() == env_.incarnation; }
  /// Each of these completes `caller` with the reason when it says no.
  bool accepts_work(detail::pending& caller);
  probe::record* resolve(const peer& whom, detail::pending& caller);
  probe::record* resolve_for_sending(const peer& to, detail::pending& caller, time_limit timeout);
  ses::cargo cargo_of(detail::payload&& data, probe::record& to);
  template <class Result, class... Buffers>
  void post_receive(ses::mailbox& box, const recv_options& options, detail::completion<Result>& caller,
                    Buffers&&... buffers);

  // Closing, in closing.cpp.
  task::routine close_in_order();
  void say_goodbye();
  void finish_closing(std::error_code reason);
  void cut_closing_short();

  task::environment env_;
  address local_;
  wire::outbox out_;
  std::unique_ptr<tss::security> security_;  ///< Null without a key.
  task::event progress_;
  pds::delivery delivery_;
  ses::semantics semantics_;
  probe::directory peers_;
  rma::regions regions_;
  rma::initiator remote_memory_;
  calls::dispatcher dispatcher_;
  channels::acceptor acceptor_;
  std::uint64_t last_call_;
  wire::packet packet_;

  phase phase_ = phase::open;
  task::waiter<>::queue close_waiters_;
  task::routine closing_;
};

}  // namespace uet::core
