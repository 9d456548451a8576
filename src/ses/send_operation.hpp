#pragma once

#include "ses/backlog.hpp"
#include "ses/exposure.hpp"
#include "ses/outgoing.hpp"
#include "ses/tether.hpp"

namespace uet::ses {

class flow;
struct awaiting_read;

/// Where a message goes, and what it says beside its bytes.
struct envelope {
  std::uint16_t resource_index = 0;
  bool impatient = false;  ///< It fails if the peer has no room for it.
  std::uint64_t tag = 0;
  std::optional<std::uint64_t> immediate;
  ses::tether* tether = nullptr;  ///< To tie to the PDC that takes the message.
};

/// One message on its way, eager or by rendezvous.
class send_operation final : public outgoing,
                             public backlog::ticket,
                             public list_node<awaiting_read>,
                             private exposure {
 public:
  static void start(correspondent& to, const envelope& label, cargo&& load, detail::completion<>& caller,
                    time_limit timeout);

  backlog::line_name line_name() const { return {label_.tag, label_.resource_index, relayed()}; }
  using outgoing::enqueue;

 private:
  send_operation(correspondent& to, const envelope& label, cargo&& load, detail::pending& caller, time_limit timeout);

  void proceed() override;
  pds::lane lane() const override;
  pds::piece next_piece(pds::context& on) override;
  void write(const pds::piece& part, pds::framer& frame) override;
  void on_accepted() override;
  void on_refused(wire::return_code code) override;
  void on_rewind() override { close_offer(); }
  void on_finish(std::error_code error) override;

  const detail::const_ranges* readable() const override { return &bytes_; }
  void was_read(std::uint64_t offset, std::size_t length) override;
  void was_refused(wire::return_code code) override;

  void open_offer(pds::context& on);
  void close_offer();

  envelope label_;
  std::uint16_t message_id_ = 0;
  bool rendezvous_;
  std::uint32_t bytes_read_ = 0;
  flow* offered_on_ = nullptr;
  std::uint64_t key_ = 0;
};

}  // namespace uet::ses
