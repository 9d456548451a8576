#pragma once

#include "ses/assembly.hpp"
#include "ses/pull.hpp"
#include "ses/responder.hpp"
#include "ses/tether.hpp"

namespace uet::ses {

class send_operation;
struct awaiting_read;

/// The message state that lives and dies with one PDC. Traffic of single packets needs none.
class flow final : public pds::attachment, public list_node<flow> {
 public:
  /// Makes it on first use. The PDC must not be a channel's.
  static flow& of(pds::context& on);
  /// Makes a peer fail every rendezvous that it has offered us.
  static void abort_rendezvous_contexts(correspondent& peer, std::error_code reason);

  explicit flow(pds::context& on);

  pds::context& context() const { return context_; }
  correspondent& peer() const { return static_cast<correspondent&>(context_.peer()); }

  /// Takes one packet of an eager message of several. `refusal` is why it must fail, or `ok`.
  pds::verdict on_fragment(mailbox& box, std::int64_t index, const wire::ses_request& header,
                           std::span<const std::byte> data, wire::return_code refusal);
  pds::verdict on_head(mailbox& box, const wire::ses_request& header, const wire::rendezvous_extension& where);
  pds::verdict on_read(const wire::ses_request& header) { return responder_.on_read(header); }
  /// Gives up the unfinished messages whose mailbox has closed, or all if the PDC has ended.
  void drop_transfers(wire::return_code reason);

  list<pull> pulls;
  /// Our rendezvous sends whose heads this PDC carried.
  list<send_operation, awaiting_read> offers;
  list<tether> tethers;

 private:
  /// A sender that keeps to its window cannot have more unfinished.
  static constexpr std::size_t max_assemblies = pds::receiver::window;
  /// Over all peers. Beyond it each PDC may have only a few.
  static constexpr std::size_t max_partial_messages = 262'144;
  static constexpr std::size_t few_partial_messages = 4;

  bool crowded() const;
  bool may_begin_message(std::int64_t index) const;
  void context_ended(std::error_code reason) override;
  void forget_finished();

  pds::context& context_;
  hash_map<std::uint16_t, std::unique_ptr<assembly>> assemblies_;
  /// Messages that have ended, by the index of their last packet. Until every earlier packet is in, more may come.
  ordered_map<std::int64_t, std::uint16_t> ends_;
  responder responder_;
  bool carried_heads_ = false;
};

}  // namespace uet::ses
