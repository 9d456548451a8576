#pragma once

#include <bit>

#include "base/ring.hpp"
#include "base/siphash.hpp"
#include "peer/connect_operation.hpp"
#include "peer/record.hpp"
#include "ses/semantics.hpp"
#include "tss/security.hpp"

namespace uet::probe {

/// Every peer of one endpoint, and the notices of their coming and going.
class directory final : private wire::gate {
 public:
  explicit directory(ses::semantics& layer)
      : layer_(layer),
        env_(layer.env()),
        secret_{env_.random(), env_.random()},
        records_(address_hasher{env_.random()}) {}
  directory(const directory&) = delete;
  directory& operator=(const directory&) = delete;
  ~directory();

  task::environment& env() const { return env_; }
  std::size_t size() const { return records_.size(); }
  const list<record>& all() const { return by_age_; }
  list<connect_operation>& connects() { return connects_; }

  record* find(const address& where) {
    if (last_found_ != nullptr && last_found_->where() == where) return last_found_;
    const auto entry = records_.find(where);
    return entry != records_.end() ? last_found_ = entry->second.get() : nullptr;
  }
  /// Null if the table is full of peers that are in use.
  record* find_or_add(const address& where) {
    record* const known = find(where);
    return known != nullptr ? known : add(where);
  }
  /// Finds a life of a peer that has said hello, whatever port it sends from.
  record* find(const ip_address& ip, std::uint32_t initiator) const;
  /// To be called before the peer takes on another incarnation.
  void change_token(record& peer, std::uint64_t incarnation);
  void erase(record& peer);

  // Peers that come to us, in admission.cpp.
  /// The peer that a packet of `received` bytes claims to be from. Null if there is no room for another stranger.
  record* meet(const address& where, std::size_t received);
  /// Whether there is room for a SYN packet.
  bool screen_syn(const address& where, std::size_t size);
  /// A number that only we, and whoever gets what we send to `where`, can know. It takes no memory.
  std::uint64_t cookie_for(const address& where) const;
  /// Whether a greeting is surely from `where`.
  bool vouched(const greeting& theirs, const address& where) const;
  bool has_strangers() const { return !strangers_.members.empty(); }

  void on_greeting(const greeting& theirs, const path& from, std::size_t size);

  void announce(const peer_notice& notice);
  void await_notice(detail::completion<peer_notice>& caller, time_limit timeout);
  bool watches_everyone() const { return watching_; }
  /// Watching ends lazily, because a loop over `peer_event` is without a waiter for a moment after each notice.
  void check_watchers();

  /// Meets no new peers, and fails whatever waits for news of any.
  void stop_watching(std::error_code reason);
  void shut_down(std::error_code reason);
  bool shut() const { return shut_; }

  tss::security* security = nullptr;  ///< Null without a key.

 private:
  static constexpr std::int64_t max_notices = 65536;

  static std::size_t token(const ip_address& ip, std::uint32_t initiator) { return mix(address{ip}.hash(), initiator); }
  /// Anyone can choose source addresses, so which of them collide is kept secret.
  struct address_hasher {
    std::size_t operator()(const address& where) const {
      const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>(where.ip.bytes);
      return mix(mix(mix(seed, halves[0]), halves[1]), where.port);
    }
    std::uint64_t seed;
  };

  bool admits(const path& to, std::size_t size) override;
  void hold(const path& to, std::span<const std::byte> packet) override;
  bool evict_stranger(const record* spared = nullptr);
  void on_hello(const greeting& theirs, const path& from, record* peer, std::size_t size);
  record* add(const address& where);
  bool evict_one();

  ses::semantics& layer_;
  task::environment& env_;
  siphash_key secret_;
  stranger_pool strangers_;
  dense_map<address, std::unique_ptr<record>, address_hasher> records_;
  dense_map<std::size_t, record*, salted_hasher> by_token_;
  list<record> by_age_;
  record* last_found_ = nullptr;
  list<connect_operation> connects_;

  ring<peer_notice> notices_;
  task::waiter<peer_notice>::queue notice_waiters_;
  time_point last_notice_taken_;
  bool watching_ = false;
  bool closing_ = false;
  bool shut_ = false;
};

}  // namespace uet::probe
