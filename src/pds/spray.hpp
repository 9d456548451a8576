#pragma once

#include <memory>
#include <optional>

#include "base/network.hpp"
#include "cc/path_choice.hpp"

namespace uet::pds {

class remote;

/// Which source port each packet to one peer leaves by. It holds nothing until bulk data flows or the endpoint's own
/// port goes unanswered.
class spray {
 public:
  /// The port for a run of packets that a PDC sends back to back.
  struct run {
    cc::port_index port = 0;
    std::uint32_t packets = 0;
    std::uint32_t bytes = 0;
  };

  explicit spray(remote& peer) : peer_(peer) {}

  cc::port_index steady() const { return choice_ ? choice_->steady() : 0; }
  std::uint16_t entropy_of(cc::port_index port) const { return port != 0 && choice_ ? choice_->entropy_of(port) : 0; }
  std::size_t proven() const { return choice_ ? choice_->proven() : 1; }
  bool active() const { return choice_ != nullptr; }
  /// Moves `current` on to a packet that may take any path. Returns whether the packet leads a new run.
  bool extend(run& current, std::size_t length);
  /// Whether a packet went before there was a choice of paths. If so, the queues that it met no longer matter.
  bool outdated(time_point sent) const { return proven() > 1 && spread_since_ != never && sent < spread_since_; }
  /// Probes the ports that are in doubt, if it is time.
  void survey();

  // News of a packet that led a run.
  void delivered(cc::port_index port, bool marked) {
    if (choice_) choice_->delivered(port, marked);
  }
  void trimmed(cc::port_index port) {
    if (choice_) choice_->trimmed(port);
  }
  void lost(cc::port_index port) {
    if (choice_) choice_->lost(port);
  }
  /// For when a packet must be resent, since the port being visited may be dead.
  void end_visit() { visited_.reset(); }
  /// The latest of several waits for an answer has ended in vain. Perhaps another port would get one.
  void silent(duration waited);
  /// The peer is spraying, or looking for a path.
  void on_probed() { carries_bulk_ = true; }
  bool on_echo(std::uint16_t entropy, std::uint32_t number) { return choice_ && choice_->on_echo(entropy, number); }
  /// Address translation forgets idle ports, so proofs last only while the peer has PDCs.
  void reset() {
    choice_.reset();
    visited_.reset();
    spread_since_ = never;
    carries_bulk_ = false;
  }

 private:
  bool activate();
  /// Empty for the steady port.
  std::optional<cc::port_index> choose_for_bulk();

  remote& peer_;
  std::unique_ptr<cc::path_choice> choice_;
  time_point spread_since_ = never;
  time_point next_doubt_;
  unsigned easy_runs_ = 0;
  std::optional<cc::port_index> visited_;
  bool carries_bulk_ = false;  ///< In either direction.
};

}  // namespace uet::pds
