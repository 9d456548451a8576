#pragma once

#include <array>
#include <span>

#include "base/containers.hpp"
#include "base/time.hpp"

namespace uet::cc {

/// Names a source port, and so a path. 0 is the endpoint's own port, and the rest count the link's side ports.
using port_index = std::uint8_t;

/// Chooses among the source ports that reach one peer. A port whose batch came back clean is used again, one that met
/// a queue rests, and one that lost everything must answer a probe before it carries more.
class path_choice : public cached {
 public:
  path_choice(std::span<const std::uint16_t> side_ports, std::uint32_t survey_number);

  std::uint16_t entropy_of(port_index which) const { return ports_[which].entropy; }
  std::size_t proven() const { return proven_; }
  /// For small traffic, which keeps to one port so that an ACK and a reply can share a batch.
  port_index steady() const { return steady_; }
  /// For the next batch of bulk data.
  port_index pick();
  /// Each proven port that is not resting, one after another.
  port_index next_in_turn();

  // Each is told once for a batch.
  void delivered(port_index which, bool marked);
  void trimmed(port_index which);
  void lost(port_index which);
  /// No port is used until it has answered a probe.
  void doubt_all();

  bool survey_due(time_point now) const { return proven_ != ports_.size() && now >= next_survey_; }
  /// Calls `probe(entropy, number)` for each port that is not proven. Surveys grow rarer while any stays silent.
  template <class Probe>
  void survey(time_point now, duration round_trip_timeout, Probe probe) {
    survey_interval_ = std::clamp<duration>(2 * survey_interval_, 4 * round_trip_timeout,
                                            std::max<duration>(4 * round_trip_timeout, 500ms));
    next_survey_ = now + survey_interval_;
    for (const port& each : ports_) {
      if (!each.proven) probe(each.entropy, survey_number_);
    }
  }
  /// False if it answers no probe of ours.
  bool on_echo(std::uint16_t entropy, std::uint32_t number);

 private:
  struct port {
    std::uint16_t entropy = 0;
    std::uint8_t rest = 0;    ///< Turns that it will sit out.
    std::uint8_t losses = 0;  ///< Since it last delivered.
    bool proven = false;
  };

  void set_proven(port_index which, bool proven);
  void rest(port_index which, unsigned turns);

  cached_vector<port> ports_;
  std::size_t proven_ = 0;
  port_index steady_ = 0;
  std::size_t turn_ = 0;

  std::array<port_index, 32> clean_{};  ///< A ring, in which the newest push out the oldest.
  std::size_t clean_first_ = 0;
  std::size_t clean_end_ = 0;
  std::size_t picks_ = 0;

  std::uint32_t survey_number_;
  duration survey_interval_{};
  time_point next_survey_;
};

}  // namespace uet::cc
