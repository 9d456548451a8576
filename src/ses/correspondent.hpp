#pragma once

#include <memory>

#include "pds/remote.hpp"
#include "task/environment.hpp"
#include "wire/ses_headers.hpp"

namespace uet::ses {

class backlog;
class peer_operation;
class pull;
class reader;
class semantics;

/// Longer operations go on PDCs of their own, where they do not hold up these.
inline constexpr std::size_t small_size = std::size_t{16} << 10;

struct awaiting_peer;
struct unread_head;

/// The message state of one peer.
class correspondent : public pds::remote {
 public:
  correspondent(semantics& layer, const address& where);

  semantics& layer() const { return layer_; }
  /// The header of a request to this peer, with its address filled in.
  wire::ses_request request_to(std::uint16_t resource_index, wire::opcode opcode) const {
    // Eight bits of generation would let one restart in 255 pass unseen. A send has no other use for its offset.
    return {.opcode = opcode,
            .rel = true,
            .ri_generation = their_generation_,
            .job_id = job_,
            .pid_on_fep = pid_on_fep_,
            .resource_index = resource_index,
            .initiator = initiator_,
            .buffer_offset = their_incarnation_};
  }
  /// From now on, any other life of the peer refuses our requests.
  void address_incarnation(std::uint64_t incarnation);

  backlog& refused();
  backlog* refused_if_any() const { return refused_.get(); }
  /// Of either of the two lanes for reads.
  reader& reads(pds::lane kind = pds::lane::read);

  /// While paused, new operations wait for a hello, which keeps them from failing over a restart that came before them.
  bool paused() const { return paused_; }
  void pause() { paused_ = true; }
  void unpause();
  bool has_operations() const { return !started_.empty() || !deferred_.empty(); }
  bool has_deferred_operations() const { return !deferred_.empty(); }
  /// Fails operations that have begun, and with `deferred_too` those that wait for the pause to end.
  void fail_operations(std::error_code reason, bool deferred_too);
  /// Frees what only a busy peer needs.
  void trim();

  /// Some of its unread rendezvous heads may now be allowed to start.
  void review_heads_soon() {
    if (!heads.empty()) review_.arm_soon();
  }

  /// Whether anything still refers to this peer.
  bool pinned() const { return pins_ != 0; }

  // What is charged to it; see `budget`.
  std::size_t unexpected_bytes = 0;
  std::size_t relayed_bytes = 0;
  std::size_t largest_relayed = 0;
  std::size_t queued_bytes = 0;
  std::size_t served_calls = 0;
  std::size_t inbound_channels = 0;
  bool over_budget_transfer = false;

  list<pull, unread_head> heads;
  std::size_t head_count = 0;

 protected:
  ~correspondent();

 private:
  friend class peer_operation;
  friend class pin;

  void review_heads();

  semantics& layer_;
  std::uint64_t their_incarnation_ = 0;
  std::uint32_t job_;
  std::uint32_t initiator_;
  std::uint16_t pid_on_fep_;
  std::uint8_t their_generation_ = 0;
  list<peer_operation, awaiting_peer> started_;
  list<peer_operation, awaiting_peer> deferred_;
  std::unique_ptr<backlog> refused_;
  std::array<std::unique_ptr<reader>, 2> readers_;
  task::member_timer<correspondent, &correspondent::review_heads> review_;
  std::size_t pins_ = 0;
  bool paused_ = false;
};

/// Keeps a peer's state from being reclaimed. It may be empty.
class pin {
 public:
  explicit pin(correspondent* peer = nullptr) : peer_(peer) {
    if (peer_ != nullptr) ++peer_->pins_;
  }
  pin(pin&& other) noexcept : peer_(std::exchange(other.peer_, nullptr)) {}
  pin& operator=(pin&&) = delete;
  ~pin() {
    if (peer_ != nullptr) --peer_->pins_;
  }

  correspondent* get() const { return peer_; }
  correspondent& operator*() const { return *peer_; }
  correspondent* operator->() const { return peer_; }

 private:
  correspondent* peer_;
};

}  // namespace uet::ses
