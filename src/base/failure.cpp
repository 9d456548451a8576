#include "base/failure.hpp"

#include <fmt/format.h>

#include <array>
#include <cerrno>
#include <mutex>
#include <uet/options.hpp>

namespace uet {
namespace {

// A code's value holds its cause, then one bit for "may have arrived", then the number of its particulars.
constexpr int cause_mask = 0xff;
constexpr int arrival_bit = 0x100;
constexpr int particulars_shift = 9;
constexpr int particulars_numbers = 1 << 22;

errc cause_of(int value) { return static_cast<errc>(value & cause_mask); }

/// An error code has room for one int, so the text is kept here. An old code loses its particulars, never its cause.
class recent_particulars {
 public:
  int remember(const std::string& text) {
    const std::scoped_lock lock{mutex_};
    if (slot(newest_).text != text) {
      newest_ = newest_ % (particulars_numbers - 1) + 1;
      slot(newest_) = {newest_, text};
    }
    return newest_;
  }

  std::string recall(int number) {
    const std::scoped_lock lock{mutex_};
    return slot(number).number == number ? slot(number).text : std::string{};
  }

 private:
  struct entry {
    int number = 0;
    std::string text;
  };
  entry& slot(int number) { return entries_[static_cast<std::size_t>(number) % entries_.size()]; }

  std::mutex mutex_;
  std::array<entry, 1024> entries_;
  int newest_ = 0;
};

recent_particulars& particulars_store() {
  static auto* const store = new recent_particulars;  // Never destroyed: codes are printed during exit too.
  return *store;
}

std::string_view describe(errc cause) {
  switch (cause) {
    case errc::invalid_address: return "invalid address";
    case errc::name_not_found: return "host name not found";
    case errc::invalid_option: return "invalid option";
    case errc::backend_unavailable: return "back end unavailable";
    case errc::invalid_peer: return "the peer handle is empty or belongs to another endpoint";
    case errc::message_too_large: return "message too large";
    case errc::truncated: return "message truncated: the buffers were too small";
    case errc::timed_out: return "timed out";
    case errc::cancelled: return "cancelled";
    case errc::closed: return "the endpoint is closed";
    case errc::queue_full: return "queue full";
    case errc::too_many_peers: return "too many peers";
    case errc::peer_unreachable: return "peer unreachable";
    case errc::peer_restarted: return "peer restarted";
    case errc::peer_closed: return "peer closed its endpoint";
    case errc::path_mtu: return "the path MTU is too small for any packet size";
    case errc::version_mismatch: return "protocol version mismatch";
    case errc::job_mismatch: return "job mismatch";
    case errc::protection_mismatch: return "protection mismatch";
    case errc::rejected: return "rejected by the peer";
    case errc::no_such_handler: return "no such handler";
    case errc::handler_failed: return "the handler failed";
    case errc::overloaded: return "the peer is overloaded";
    case errc::bad_key: return "no such region: the key is wrong, or the region has been revoked";
    case errc::bad_range: return "bad offset or length for the region";
    case errc::access_denied: return "the region does not allow this kind of access";
    case errc::misaligned: return "an atomic value must be aligned to its size";
    case errc::unsupported_atomic: return "this atomic operation is not defined for this type";
    case errc::bad_descriptor: return "not a region descriptor";
    case errc::end_of_channel: return "end of channel";
    case errc::channel_broken: return "the other end left the channel before it was finished";
    case errc::wrong_direction: return "a channel goes one way, from `open_channel` to `accept_channel`";
  }
  return "unknown error";
}

class category final : public std::error_category {
 public:
  const char* name() const noexcept override { return "uet"; }

  std::string message(int value) const override {
    std::string text{describe(cause_of(value))};
    if (const std::string particulars = particulars_store().recall(value >> particulars_shift); !particulars.empty()) {
      text += ": " + particulars;
    }
    if ((value & arrival_bit) != 0) text += "; may have been delivered";
    return text;
  }

  std::error_condition default_error_condition(int value) const noexcept override { return cause_of(value); }

  bool equivalent(int value, const std::error_condition& condition) const noexcept override {
    const errc cause = cause_of(value);
    return condition == make_error_condition(cause) ||
           (cause == errc::timed_out && condition == std::errc::timed_out) ||
           (cause == errc::cancelled && condition == std::errc::operation_canceled) ||
           (cause == errc::message_too_large && condition == std::errc::message_size);
  }

  // Asio's operation_aborted is ECANCELED in a category of its own.
  bool equivalent(const std::error_code& code, int condition) const noexcept override {
    return code.category() != *this && code.value() == ECANCELED && cause_of(condition) == errc::cancelled;
  }
};

}  // namespace

const std::error_category& error_category() noexcept {
  static const category instance;
  return instance;
}

std::error_code failure(errc cause) noexcept { return {static_cast<int>(cause), error_category()}; }

std::error_code failure(errc cause, const std::string& particulars) {
  return {static_cast<int>(cause) | particulars_store().remember(particulars) << particulars_shift, error_category()};
}

std::error_code perhaps_arrived(std::error_code code) noexcept {
  const bool peer_drops_everything = code == errc::job_mismatch || code == errc::protection_mismatch;
  if (code.category() != error_category() || peer_drops_everything) return code;
  return {code.value() | arrival_bit, error_category()};
}

std::error_code unsent(std::error_code reason) {
  if (reason.category() == error_category()) return {reason.value() & ~arrival_bit, error_category()};
  return reason == errc::cancelled ? failure(errc::cancelled, "before anything was sent") : reason;
}

std::error_code too_large_error(std::size_t size) {
  return failure(errc::message_too_large, fmt::format("{} bytes, but the most is {}", size, max_message_size));
}

bool may_have_arrived(const std::error_code& result) noexcept {
  return result.category() != error_category() || (result.value() & arrival_bit) != 0;
}

std::string quoted(std::string_view text) { return fmt::format("{:?}", text); }

}  // namespace uet
