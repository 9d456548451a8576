#pragma once

#include "link/udp_socket.hpp"

namespace uet::link {

/// A connected socket for the one path that is taking most of the traffic, while the endpoint polls. It spares the
/// kernel a route lookup for each packet in both directions, and cannot be seen on the wire.
class express_lane {
 public:
  /// Null while the lane is closed.
  const udp_socket* socket() const { return socket_ ? &*socket_ : nullptr; }
  std::uint64_t kernel_drops() const { return earlier_drops_ + (socket_ ? socket_->kernel_drops() : 0); }

  bool serves(const path& to) const { return socket_ && to == path_; }

  /// Counts a batch for `to`, and gives the socket to send it from.
  const udp_socket& socket_for(const path& to, const udp_socket& main) {
    if (serves(to) && !retired_) {
      bypasses_ = 0;
      return *socket_;
    }
    if (socket_) {
      ++bypasses_;
    } else if (to != path_) {  // A majority vote, since a peer that sprays draws some ACKs to its other ports.
      streak_ != 0 ? void(--streak_) : void(path_ = to);
    } else if (++streak_ == streak_to_open && !to.local.is_wildcard()) {
      streak_ = 0;
      if (std::optional<udp_socket> twin = main.connect_twin(to)) socket_.emplace(std::move(*twin));
    }
    return main;  // NOLINT(bugprone-return-const-ref-from-parameter): the link owns it
  }

  /// For a batch that is about to be sent alone. When many are cut alike, the socket is told so once.
  void note_shape(const outgoing_batch& batch) {
    if (!serves(batch.path)) return;
    const std::size_t segment = gso_size_of(batch);
    alike_ = std::exchange(last_segment_, segment) == segment ? alike_ + 1 : 0;
    if (alike_ == alike_to_set) socket_->set_usual_segment(segment);
  }

  /// Whether all that it can still receive is from its own path, so that reads need not ask. Between binding and
  /// connecting, it took packets from anyone.
  bool source_is_known() const { return !retired_ && empty_reads_ >= empty_reads_to_trust; }
  void on_empty_read() { ++empty_reads_; }

  /// The main socket is read straight after any traffic, and otherwise on every few polls.
  bool main_socket_due() {
    if (--polls_until_main_ != 0) return false;
    polls_until_main_ = 16;
    return true;
  }
  void read_main_socket_next() { polls_until_main_ = 1; }

  bool outlived_use() const { return retired_ || bypasses_ >= bypasses_to_close; }
  /// Turns traffic in both directions back to the main socket. What has already arrived can still be read.
  void retire() {
    if (!std::exchange(retired_, true)) socket_->stop_arrivals();
  }
  /// For when a read has found it empty. It takes two, so that no packet can slip in between the last and the close.
  void wind_down() {
    if (!retired_) return retire();
    earlier_drops_ = kernel_drops();
    socket_.reset();
    streak_ = bypasses_ = alike_ = empty_reads_ = 0;
    retired_ = false;
  }

 private:
  // Opening costs what about 30 batches save.
  static constexpr std::uint64_t streak_to_open = 256;
  static constexpr std::uint64_t bypasses_to_close = 32;
  static constexpr std::uint64_t alike_to_set = 32;
  static constexpr std::uint64_t empty_reads_to_trust = 16384;

  std::optional<udp_socket> socket_;
  path path_;
  bool retired_ = false;
  std::uint64_t streak_ = 0;
  std::uint64_t bypasses_ = 0;
  std::size_t last_segment_ = 0;
  std::uint64_t alike_ = 0;
  std::uint64_t empty_reads_ = 0;
  std::uint64_t earlier_drops_ = 0;
  unsigned polls_until_main_ = 1;
};

}  // namespace uet::link
