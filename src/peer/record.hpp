#pragma once

#include "peer/fabric_path.hpp"
#include "peer/greeting.hpp"
#include "peer/stranger.hpp"
#include "ses/correspondent.hpp"
#include "task/event.hpp"
#include "task/operation.hpp"
#include "task/routine.hpp"

namespace uet::probe {

class connect_attempt;
class directory;

/// All that is known of one peer: above its delivery and message state, whether it lives, and which life this is.
class record final : public ses::correspondent, public list_node<record> {
 public:
  record(directory& owner, ses::semantics& layer, const address& where);

  const peer_state& state() const { return state_; }
  const peer_details& details() const { return details_; }
  /// Whether it could be forgotten without anyone noticing.
  bool idle() const;

  void await_change(peer_state last_seen, detail::completion<peer_state>& caller, time_limit timeout);
  void add_attempt(connect_attempt& attempt, const std::string& stream);
  void remove_attempt(connect_attempt& attempt);

  void on_hello(const greeting& theirs, const path& from);
  void on_reply(const greeting& theirs);
  void on_goodbye(const greeting& theirs);
  void on_port_probe(const greeting& theirs, const path& from);
  /// Whether a SYN packet may open a PDC. One from an unconfirmed life of the peer must wait.
  bool admits(const wire::ses_request* first, const path& from);
  /// Null if this endpoint has no fast path.
  fabric_path* fast_path() const { return fabric_.get(); }
  void on_path_proven();
  void on_key_refused(std::error_code reason);
  void on_send_error(const outgoing_batch& refused);

  // While its address is unproven, in admission.cpp.
  void begin_as_stranger(stranger_pool& pool);
  /// Null once it is.
  stranger* account() const { return account_.get(); }
  /// Keeps a packet until then, and asks for proof.
  void hold(const path& to, std::span<const std::byte> packet);
  void on_address_proven() override;

  void say_goodbye();
  /// Fails what waits for news of the peer, since none will be looked for any more.
  void stop_watching(std::error_code reason);
  /// Fails and stops everything.
  void shut_down(std::error_code reason);

 private:
  friend class fabric_path;
  static constexpr duration retention = 30s;

  void watch() override;
  void on_doubt() override;
  void on_path_doubt() override { fabric_->test(); }
  void review_path() override {
    if (fabric_) fabric_->test_now_and_then();
  }
  void probe_port(std::uint16_t entropy, std::uint32_t number) override;
  void on_disowned() override;
  void on_last_context_ended() override;

  bool greeted() const { return state_.incarnation != 0; }
  bool ever_heard() const { return last_heard != time_point{}; }
  bool wanted() const;
  greeting own_greeting(command kind);
  bool adopt(const greeting& theirs);
  void change_state(peer_state next, bool restarted = false);
  void lose(std::error_code reason, peer_status status);
  void turn_away(std::error_code conflict);
  void reclaim();
  bool may_adopt_unvouched() const;
  void challenge();
  bool may_challenge(std::size_t size);

  // The probe protocol, in probe.cpp.
  task::routine greet();
  bool depends_on_reply() const;
  task::routine establish();
  task::routine prove_path();
  void send_probe(std::size_t size, std::uint64_t tag);
  task::routine supervise();
  duration tick_interval() const;
  void act_on_silence(bool silent_this_tick, duration& silence);
  bool silent_since(time_point time) const;
  void ping();
  std::error_code unreachable() const;
  void give_up();

  directory& directory_;
  task::environment& env_;
  peer_state state_;
  peer_details details_;
  std::string own_stream_;
  std::optional<std::uint32_t> claimed_initiator_;  ///< From its first request, if that came before any hello.
  std::uint64_t their_cookie_ = 0;
  std::unique_ptr<stranger> account_;
  std::error_code send_error_;
  bool announced_ = false;  ///< A notice says that it came, and none yet that it has gone.
  bool proven_ = false;
  bool heard_hello_ = false;

  std::unique_ptr<fabric_path> fabric_;
  task::waiter<peer_state>::queue watchers_;
  list<connect_attempt> attempts_;

  /// A reply vouches only for doubts that arose before its hello was first sent.
  struct exchange {
    std::uint32_t number = 0;
    bool clears_syn = false;
    bool clears_pause = false;
    std::optional<time_point> sent_once_at;
  };
  std::optional<exchange> exchange_;
  bool doubted_ = false;
  std::uint64_t replies_ = 0;
  std::size_t probes_out_ = 0;
  std::error_code probe_error_;

  task::event replied_;
  task::event proving_;
  task::event tick_;
  task::routine greeting_;
  task::routine establishing_;
  task::routine supervising_;
  task::member_timer<record, &record::reclaim> reclaim_;
  task::member_timer<record, &record::challenge> challenge_;
};

}  // namespace uet::probe
