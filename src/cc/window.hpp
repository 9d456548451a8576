#pragma once

#include <cstddef>
#include <cstdint>

#include "cc/gauge.hpp"

namespace uet::cc {

/// What a packet counts for in a window: its bytes, and a share of the kernel's bookkeeping for it.
constexpr std::uint32_t packet_cost(std::size_t data_size) { return static_cast<std::uint32_t>(data_size) + 256; }

/// Bounds the bytes in flight to one peer, over all PDCs, by UET's network-signal congestion control (NSCC).
/// docs/congestion.md gives the reasons for each departure from it.
class window {
 public:
  struct feedback : gauge::sample {
    bool marked = false;
    std::uint8_t penalty = 0;  ///< The receiver asks for this many 128ths less.
    bool restore = false;      ///< It takes its penalties back.
  };

  std::size_t size() const { return static_cast<std::size_t>(size_); }
  std::size_t in_flight() const { return in_flight_; }
  /// Whether there is room for another packet like the last.
  bool open() const { return has_room(last_cost_); }
  bool has_room(std::size_t cost) const { return in_flight_ + cost <= size(); }
  /// Whether the network has lately been what holds the sender back, or has told of queues. What fills a large window
  /// with no drop is taken to be the receiver.
  bool constrained(time_point now) const {
    return signalled(now) || (bytes_since_full_ < 2 * size() && (size_ < 2 * initial || bytes_since_drop_ < largest));
  }
  double bytes_carried_in(duration time) const { return path_.bytes_carried_in(time); }
  duration base_round_trip() const { return path_.ready() ? path_.base() : duration::zero(); }

  void set_packet_size(std::size_t data_size) { packet_ = packet_cost(data_size); }
  void sent(std::size_t cost) {
    in_flight_ += last_cost_ = cost;
    bytes_since_full_ = open() ? bytes_since_full_ + cost : 0;
    filled_ |= !open();
  }
  /// The packet is no longer in the network, for whatever reason.
  void left(std::size_t cost) { in_flight_ -= cost; }

  void acknowledged(const feedback& ack, time_point now);
  void trimmed(std::size_t cost, time_point now);
  void lost(std::size_t cost, time_point now);
  /// A packet that was given up turned out to be only late. If all were, the window is put back.
  void loss_was_mistaken();
  void loss_confirmed() { unconfirmed_losses_ = 0; }
  /// Several probes in a row went unanswered.
  void stalled();

 private:
  static constexpr double initial = 32 * packet_cost(8192);
  static constexpr double largest = 4 << 20;
  static constexpr double long_ago = 1e12;

  /// Whether switches are telling of their queues, by marks or trims.
  bool signalled(time_point now) const { return now < signals_expire_; }
  void on_signal(time_point now);
  double ceiling() const;
  void resize(double bytes);
  void obey_receiver(const feedback& ack);
  bool adapt_quickly(double period_bytes);
  void on_mark(time_point now);
  /// At most once in a round trip.
  void decrease(double share, time_point now);
  double increase_for(double bytes);
  double increase_after_drops(double bytes) const;

  gauge path_;
  double size_ = initial;
  double packet_ = packet_cost(1024);
  std::size_t in_flight_ = 0;
  std::size_t last_cost_ = 0;
  std::size_t bytes_since_full_ = 0;
  bool filled_ = false;
  bool overloaded_ = false;  ///< This period has seen a trim, or a queue far beyond the target.

  double doubles_until_ = largest;
  double before_penalties_ = 0;
  double before_losses_ = 0;
  std::size_t unconfirmed_losses_ = 0;
  double marked_share_ = 0;
  double undelayed_bytes_ = 0;
  double bytes_to_ignore_ = 0;
  double bytes_since_drop_ = long_ago;
  double stray_loss_allowance_ = 0;
  time_point next_decrease_;
  time_point signals_expire_;
};

}  // namespace uet::cc
