#pragma once

#include <list>
#include <map>

#include "tss/association.hpp"
#include "tss/security.hpp"

namespace uet::tss {

/// Every session of one endpoint: finds each packet's, and answers other endpoints' handshakes.
class keyring final : public security {
 public:
  /// What one of our session numbers stands for: an offer has only its owner, and a session that we have answered for
  /// has none until it is confirmed.
  struct holder {
    association* owner = nullptr;
    session* keys = nullptr;
  };

  /// Sessions that we have answered for, and that nobody has used yet. An initiation may be a replay.
  static constexpr std::size_t max_unconfirmed = 4096;
  /// Beyond `max_peers`, so that peers which are turned away do not take the keys of those which are not.
  static constexpr std::size_t spare_associations = 1024;

  keyring(task::environment& env, wire::outbox& out, std::uint16_t local_port, const shared_keys& keys,
          refusal_handler on_refusal, const lifetimes& limits);
  ~keyring() override;

  bool admits(const path& to, std::size_t size) override;
  void hold(const path& to, byte_view packet) override;
  void seal(std::span<std::byte> datagram, std::size_t written, const wire::data_view& rest) override;
  byte_view open(const wire::tss& header, byte_view datagram, path& from) override;
  void renew(const path& to) override { find_or_add(pairing::of(to)).renew(); }
  void disown(const path& from) override { send_hint(out_, from, signal::unknown_session, last_opened_); }
  bool holding() const override { return held_bytes_ != 0; }
  void stop() override;

  // For associations.
  task::environment& env() const { return env_; }
  wire::outbox& out() const { return out_; }
  const lifetimes& limits() const { return limits_; }
  std::size_t& held_bytes() { return held_bytes_; }
  bool stopped() const { return stopped_; }
  std::size_t key_count() const { return openings_.size(); }
  const handshake& opening_state(std::size_t key_index) const { return openings_[key_index]; }
  key_pair new_ephemeral() const;
  std::uint32_t claim_id(const holder& meaning);
  void release_id(std::uint32_t id) { ids_.erase(id); }
  void on_adopted(association& owner, session& fresh);
  void report_refusal(const address& peer, std::error_code reason) const { on_refusal_(peer, reason); }
  void erase(association& gone);

 private:
  struct answer {
    public_key their_ephemeral;
    std::unique_ptr<session> keys;
    handshake_packet packet;
  };
  using answer_list = std::list<answer>;

  association& find_or_add(const pairing& ends);
  holder find(std::uint32_t id) const;
  bool on_signal(const wire::tss& header, byte_view datagram, const path& from);
  bool on_initiation(const wire::tss& header, byte_view datagram, const path& from);
  bool is_reflected(std::uint32_t id, byte_view datagram, const path& from) const;
  bool respond(handshake& state, const public_key& their_ephemeral, std::uint32_t their_id, const path& from);
  association& confirm(const session& used);
  std::unique_ptr<session> take_answer(answer_list::iterator given);
  void drop_oldest_answer() { release_id(take_answer(unconfirmed_.begin())->own_id()); }
  void expire_answers();
  void on_unknown(std::uint32_t id, const path& from);

  task::environment& env_;
  wire::outbox& out_;
  std::uint16_t local_port_;
  refusal_handler on_refusal_;
  lifetimes limits_;
  std::vector<handshake> openings_;  ///< For each shared key, the state in which its handshakes begin.
  std::size_t held_bytes_ = 0;
  bool stopped_ = false;

  hash_map<std::uint32_t, holder> ids_;
  hash_map<pairing, std::unique_ptr<association>> associations_;
  list<association> by_age_;
  association* last_found_ = nullptr;
  session* admitted_ = nullptr;

  answer_list unconfirmed_;  ///< Oldest first.
  std::map<public_key, answer_list::iterator> answer_by_ephemeral_;
  hash_map<std::uint32_t, answer_list::iterator> answer_by_id_;
  task::member_timer<keyring, &keyring::expire_answers> answer_expiry_;

  std::uint32_t last_opened_ = 0;
  std::pair<std::uint32_t, time_point> last_hint_;
  std::vector<std::byte> plain_;
};

}  // namespace uet::tss
