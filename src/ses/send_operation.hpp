#pragma once

#include <uet/message.hpp>

#include "pds/outbound.hpp"
#include "ses/backlog.hpp"
#include "ses/exposure.hpp"
#include "ses/peer_operation.hpp"

namespace uet::ses {

class flow;
struct awaiting_read;

/// All that a sending operation is given.
struct letter {
  detail::const_ranges bytes;
  message owner;                          ///< Keeps the bytes alive, if the caller does not.
  correspondent* relayed_from = nullptr;  ///< Who sent us `owner`, and is charged for it meanwhile.
  std::uint16_t resource_index = 0;
  std::uint64_t tag = 0;
  std::optional<std::uint64_t> immediate;
};

/// One `send`, eager or by rendezvous. It destroys itself once its caller has a result and its packets are answered.
class send_operation final : public peer_operation,
                             public pds::outbound,
                             public backlog::ticket,
                             public list_node<awaiting_read>,
                             private exposure {
 public:
  send_operation(correspondent& to, letter&& content, detail::completion<>& caller, time_limit timeout);

  /// The memory that queueing an owned message is charged as.
  static std::size_t cost_of(const message& owned);

  backlog::line_name line_name() const { return {tag_, resource_index_, relayed_from_.get() != nullptr}; }
  /// Puts it on a PDC. False if none can be had.
  bool enqueue();

 private:
  ~send_operation();

  void proceed() override;
  void interrupt(std::error_code reason) override;
  bool exposed() const override { return sent_any_; }

  pds::piece next_piece(pds::context& on) override;
  void write(const pds::piece& part, pds::framer& frame) override;
  void answered(const pds::piece& part, const wire::packet* ack) override;
  void too_large(const pds::piece& part) override;
  void settled(std::error_code error) override;
  bool movable() const override { return !sent_any_; }

  const detail::const_ranges* readable() const override;
  void was_read(std::uint64_t offset, std::size_t length) override;
  void was_refused(wire::return_code code) override;

  void open_offer(pds::context& on);
  void close_offer();
  void rewind();
  void finish(std::error_code error);

  detail::const_ranges bytes_;
  message owner_;
  pin relayed_from_;
  std::uint64_t tag_;
  std::optional<std::uint64_t> immediate_;
  std::uint16_t resource_index_;
  std::uint16_t message_id_ = 0;
  std::uint32_t length_;
  std::uint32_t progress_ = 0;  ///< Bytes put in packets or, by rendezvous, bytes that the peer has read.
  std::uint32_t stride_ = 0;
  wire::return_code verdict_ = wire::return_code::ok;
  bool rendezvous_;
  bool sent_any_ = false;
  bool spoiled_ = false;  ///< Its packets go on without data, marked as void.
  bool cut_short_ = false;

  flow* offered_on_ = nullptr;
  std::uint64_t key_ = 0;
};

}  // namespace uet::ses
