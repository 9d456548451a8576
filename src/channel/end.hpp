#pragma once

#include <memory>
#include <uet/detail/payload.hpp>

#include "ses/peer_operation.hpp"
#include "ses/semantics.hpp"

// A channel is a stream of bytes on an ordered PDC of its own, in which each message follows its length as a big-endian
// 32-bit number. So small messages share packets. Each packet is a tagged send to the channels' resource index: the tag
// is the channel's identifier, and the immediate data is the packet's offset in the stream. An empty packet at offset 0
// opens the channel, and an empty one whose offset has the top bit set ends it.
namespace uet::channels {

inline constexpr std::size_t length_size = 4;
inline constexpr std::uint64_t end_mark = std::uint64_t{1} << 63;

/// What both ends have: a peer that is watched while the channel lives, and a fate.
/// Operations that belong to the other end fail with errc::wrong_direction.
class end : public std::enable_shared_from_this<end> {
 public:
  end(const end&) = delete;
  end& operator=(const end&) = delete;
  virtual ~end() = default;

  ses::correspondent& peer() const { return *peer_; }

  virtual void send(detail::payload&& /*data*/, time_limit /*timeout*/, detail::completion<std::uint64_t>& caller) {
    refuse(caller, errc::wrong_direction);
  }
  /// Returns 0 if it does not take the message.
  virtual std::uint64_t try_send(const detail::payload& /*data*/) { return 0; }
  virtual void acked(std::optional<std::uint64_t> /*count*/, time_limit /*timeout*/,
                     detail::completion<std::uint64_t>& caller) {
    refuse(caller, errc::wrong_direction);
  }
  virtual void recv(time_limit /*timeout*/, detail::completion<message>& caller) {
    refuse(caller, errc::wrong_direction);
  }
  virtual void recv_many(std::span<message> /*into*/, time_limit /*timeout*/, detail::completion<std::size_t>& caller) {
    refuse(caller, errc::wrong_direction);
  }
  virtual void close(time_limit timeout, detail::completion<std::uint64_t>& caller) = 0;

  void refuse(detail::pending& caller, errc cause) { env_.ready.push(caller, failure(cause)); }

  virtual void on_context_ended(std::error_code reason) = 0;

  /// The user's handle has gone.
  virtual void drop() { fail(env_.aborted); }
  /// Ends the channel, unless it has ended.
  void fail(std::error_code reason) {
    if (fate_) return;
    const std::shared_ptr<end> keep = shared_from_this();
    fate_ = reason;
    if (watch_ != nullptr) watch_->end_watch();
    on_ended();
  }

 protected:
  explicit end(ses::correspondent& peer) : env_(peer.layer().env()), peer_(&peer) {}

  void watch_peer() { (watch_ = new watch{*this})->start(); }
  /// The peer is known not to have restarted unnoticed.
  virtual void on_peer_ready() {}
  virtual void on_ended() = 0;

  task::environment& env_;
  std::error_code fate_;

 private:
  /// As an operation, it has the peer pinged, and hears of its death.
  class watch final : public ses::peer_operation {
   public:
    explicit watch(end& owner)
        : peer_operation(owner.env_, &owner.peer(), task::then([](std::error_code /*error*/) {}), std::nullopt),
          owner_(owner) {}

    void end_watch() {
      owner_.watch_ = nullptr;
      conclude({});
      delete this;
    }

   private:
    void proceed() override { owner_.on_peer_ready(); }
    void interrupt(std::error_code reason) override { owner_.fail(reason); }

    end& owner_;
  };

  ses::pin peer_;
  watch* watch_ = nullptr;
};

/// Keeps an end alive for as long as its PDC, and ends it with the PDC.
class anchor final : public pds::attachment {
 public:
  explicit anchor(std::shared_ptr<end> held) : held_(std::move(held)) {}

  end& held() const { return *held_; }

 private:
  void context_ended(std::error_code reason) override { std::exchange(held_, nullptr)->on_context_ended(reason); }

  std::shared_ptr<end> held_;
};

}  // namespace uet::channels
