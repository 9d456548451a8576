#pragma once

#include "ses/transfer.hpp"
#include "wire/ses_headers.hpp"

namespace uet::ses {

/// An eager message of several packets, which may come in any order. Once refused or broken off, it stays to give the
/// same answer to the rest.
class assembly final : public transfer {
 public:
  assembly(mailbox& box, correspondent& from, const message_info& info, bool relayed);
  ~assembly() { break_off(wire::return_code::dropped); }

  /// Finds it room, or breaks it off.
  void begin();
  void add(std::int64_t index, const wire::ses_request& header, std::span<const std::byte> data);
  void break_off(wire::return_code reason);

  bool under_way() const { return under_way_; }
  wire::return_code outcome() const { return outcome_; }

  /// The packet index of its end, once that has come.
  std::optional<std::int64_t> last_index;

 private:
  bool belongs(std::int64_t index, const wire::ses_request& header, std::size_t size);
  void on_out_of_memory() override { break_off(wire::return_code::dropped); }

  bool under_way_ = false;
  wire::return_code outcome_ = wire::return_code::ok;
  std::int64_t first_index_ = 0;
  std::int64_t stride_ = 0;
  std::size_t body_end_ = 0;
  std::optional<std::size_t> tail_offset_;
};

}  // namespace uet::ses
