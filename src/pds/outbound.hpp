#pragma once

#include <system_error>

#include "base/list.hpp"
#include "wire/outbox.hpp"
#include "wire/packet.hpp"

namespace uet::pds {

class context;

/// What one packet carries: enough for its owner to build the packet again.
struct piece {
  std::uint32_t position = 0;
  std::uint16_t length = 0;  ///< Data bytes.
  bool last : 1 = true;      ///< The owner has nothing more to send for now.
  bool exists : 1 = true;    ///< False if it turned out to have nothing at all. An optional would not fit a register.
  bool may_be_padded : 1 = false;  ///< Its headers state its length.
  bool end_of_request = true;
};

/// Puts the PDS header in front of whatever an `outbound` writes.
class framer {
 public:
  framer(wire::outbox& out, const path& to, const wire::sequenced& header, bool ordered, std::int16_t clear_offset,
         std::uint16_t padding)
      : out_(out), to_(to), header_(header), ordered_(ordered), clear_offset_(clear_offset), padding_(padding) {}

  template <class Ses, class... Extension>
  [[gnu::always_inline]] void request(wire::data_view data, const Ses& ses, const Extension&... extension) {
    data.padding = padding_;
    const wire::pds_type type = ordered_ ? wire::pds_type::rod_request : wire::pds_type::rud_request;
    out_.add(to_, data, wire::request{header_, type, ses.format, clear_offset_}, ses, extension...);
  }

  void control(wire::control_type kind) {
    wire::control packet{header_};
    packet.ctl_type = kind;
    packet.ar = true;
    packet.isrod = ordered_ && kind == wire::control_type::noop;
    out_.add(to_, {}, packet);
  }

 private:
  wire::outbox& out_;
  const path& to_;
  wire::sequenced header_;
  bool ordered_;
  std::int16_t clear_offset_;
  std::uint16_t padding_;
};

/// Something that sends packets on a PDC. A PSN, once taken, must be delivered, so an `outbound` lives until it has
/// settled, however early its caller gives up.
class outbound : public list_node<outbound> {
 public:
  /// The PDC that has it queued or holds unanswered packets of its, if any.
  context* carrier() const { return carrier_; }
  bool queued() const { return list<outbound>::linked(*this); }

  virtual piece next_piece(context& on) = 0;
  /// Writes one packet, for the first time or again.
  virtual void write(const piece& part, framer& frame) = 0;
  /// The peer has processed a packet. `ack` is null when its success was only implied.
  virtual void answered(const piece& /*part*/, const wire::packet* /*ack*/) {}
  /// The path does not carry this packet. From now on it must be written without its data.
  virtual void too_large(const piece& /*part*/) {}
  /// It has no packet queued or unanswered any more. With an error, the PDC failed first.
  virtual void settled(std::error_code /*error*/) {}
  /// Whether it could as well go on another PDC.
  virtual bool movable() const { return false; }

 protected:
  ~outbound() = default;

 private:
  friend class sender;

  context* carrier_ = nullptr;
  std::uint32_t unanswered_ = 0;
};

}  // namespace uet::pds
