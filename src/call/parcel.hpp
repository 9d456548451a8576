#pragma once

#include "rma/initiator.hpp"
#include "rma/regions.hpp"
#include "ses/send_operation.hpp"
#include "task/child.hpp"

// Requests and replies have one form. They are tagged messages to two reserved resource indices: a request's tag is its
// handler, and a reply's is the number of its call. The payload comes first, so it is aligned. After it come the
// arguments and, for the long form, the key, offset and length of what was placed, all as big-endian 64-bit numbers.
namespace uet::calls {

enum class status : std::uint8_t { ok, no_such_handler, handler_failed, overloaded, bad_key, bad_range, access_denied };

/// The immediate data of a request or a reply.
struct call_word {
  static constexpr std::uint64_t number_mask = (std::uint64_t{1} << 48) - 1;

  std::uint64_t number = 0;
  calls::status status{};
  std::uint8_t argument_count = 0;
  bool placed = false;
  bool impatient = false;

  std::uint64_t pack() const;
  static call_word unpack(std::uint64_t bits);
};

/// A key, an offset and a length.
inline constexpr std::size_t placement_words = 3;
/// Of what a handler threw.
inline constexpr std::size_t max_error_text = 512;

/// Checks a message's trailer, and makes its arguments and placed payload readable.
status unwrap(message& whole, const call_word& word, const rma::regions& memory);

/// Sends one request or reply: first any payload that is to be placed, then the message.
class parcel {
 public:
  struct contents {
    ses::envelope label;
    call_word word;
    ses::cargo load;
    uet::arguments arguments;
    std::optional<placement> into;
  };

 protected:
  explicit parcel(rma::initiator& writes) : writes_(writes) {}
  ~parcel() = default;

  void pack(contents&& inside);
  void dispatch(ses::correspondent& to);
  /// Stops sending, after which the bytes are not touched.
  void recall();
  /// Whether the message itself may have arrived. A placed payload alone starts nothing.
  bool delivered_perhaps() const { return announced_; }
  virtual void on_dispatched(std::error_code error) = 0;

 private:
  void on_placed(std::error_code error);
  void on_sent(std::error_code error);

  rma::initiator& writes_;
  ses::correspondent* to_ = nullptr;
  ses::envelope label_;
  ses::cargo load_;
  std::optional<ses::pin> relayed_from_;
  std::optional<placement> into_;
  std::array<std::uint64_t, arguments::capacity + placement_words> trailer_;
  std::size_t trailer_words_ = 0;
  bool announced_ = false;
  task::child<parcel> step_;
};

}  // namespace uet::calls
