#pragma once

#include <uet/message.hpp>

#include "pds/outbound.hpp"
#include "ses/peer_operation.hpp"

namespace uet::ses {

/// The bytes of an operation, and who answers for the memory.
struct cargo {
  detail::const_ranges bytes;
  message owner;                          ///< Keeps the bytes alive, if the caller does not.
  correspondent* relayed_from = nullptr;  ///< The peer that is charged for `owner` while it waits to go.
};

/// The one send path: an operation whose bytes go out as the packets of SES requests.
///
/// When it must stop early, its packets go on as void ones, without data, so the PDC has no hole and the peer drops the
/// message. It destroys itself once its caller has a result and its packets are answered.
class outgoing : public peer_operation, public pds::outbound {
 public:
  /// Why an operation must not be started with this cargo, if so.
  static std::error_code check(const correspondent& to, const cargo& load);
  static std::error_code queue_full_error(const correspondent& to);

 protected:
  /// Closing waits for it, unless it is `background`.
  outgoing(correspondent& to, cargo&& load, detail::pending& caller, time_limit timeout, bool background = false);
  virtual ~outgoing();

  virtual pds::lane lane() const { return length_ <= small_size ? pds::lane::small : pds::lane::bulk; }
  /// The peer has taken every packet.
  virtual void on_accepted() { finish({}); }
  /// It has not taken the operation, which has been rewound.
  virtual void on_refused(wire::return_code code);
  virtual void on_rewind() {}
  virtual void on_finish(std::error_code /*error*/) {}

  void proceed() override;
  /// False if no PDC can be had.
  bool enqueue();
  /// The next packet of the request whose bytes end at `request_end`.
  pds::piece next_fragment(std::uint32_t request_end);
  /// Fills in where a packet lies in the request whose bytes are [start, start + length), and sends it.
  void write_fragment(const pds::piece& part, pds::framer& frame, wire::ses_request& header, std::uint32_t start,
                      std::uint32_t length) const {
    header.ie = spoiled_;
    header.som = part.position == start;
    header.eom = part.end_of_request;
    header.hd &= header.som;
    header.payload_length = spoiled_ ? 0 : part.length;
    header.message_offset = part.position - start;
    header.request_length = length;
    if (cut_short_ && part.last) header.opcode = wire::opcode::message_error;
    frame.request({&bytes_, part.position, header.payload_length}, header);
  }
  void answered(const pds::piece& part, const wire::packet* ack) override;
  void finish(std::error_code error);

  bool exposed() const override { return sent_any_; }
  bool relayed() const { return relayed_from_.get() != nullptr; }

  detail::const_ranges bytes_;
  std::uint32_t length_;
  std::uint32_t progress_ = 0;  ///< Bytes put in packets.
  bool sent_any_ = false;
  bool spoiled_ = false;  ///< Its packets go on as void ones.

 private:
  void interrupt(std::error_code reason) final;
  void too_large(const pds::piece& part) final;
  void settled(std::error_code error) final;
  bool movable() const final { return !sent_any_; }
  std::size_t charge() const;

  bool cut_short_ = false;
  bool background_;
  wire::return_code verdict_ = wire::return_code::ok;
  std::uint32_t stride_ = 0;  ///< 0 between requests.
  message owner_;
  pin relayed_from_;
};

}  // namespace uet::ses
