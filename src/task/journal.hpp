#pragma once

#include <algorithm>
#include <list>
#include <optional>
#include <string>
#include <system_error>
#include <uet/log.hpp>
#include <utility>

namespace uet::task {

/// Lines on their way to the user's log. They wait here since the sink may call the endpoint, which the core cannot
/// allow in the middle of its work.
class journal {
 public:
  static constexpr std::size_t capacity = 100;

  struct line {
    log_level level;
    std::string text;
  };

  void set_wanted(bool wanted) { wanted_ = wanted; }

  void note(log_level level, std::string text) {
    if (has_room()) lines_.push_back({level, std::move(text)});
  }
  /// With no sink, this makes no text.
  void note(log_level level, const address& peer, std::string_view what, std::error_code cause = {}) {
    if (!has_room()) return;
    lines_.push_back({level, peer.to_string().append(" ").append(what).append(cause ? ": " + cause.message() : "")});
  }

  std::optional<line> take() {
    if (lines_.empty()) return std::nullopt;
    line oldest = std::move(lines_.front());
    lines_.pop_front();
    return oldest;
  }

  /// Allows another `capacity` lines, and gives the number that were left out since last time.
  std::size_t renew() { return std::max(std::exchange(offered_, lines_.size()), capacity) - capacity; }

 private:
  bool has_room() { return wanted_ && ++offered_ <= capacity; }

  bool wanted_ = false;
  std::size_t offered_ = 0;
  std::list<line> lines_;
};

}  // namespace uet::task
