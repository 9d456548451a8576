#pragma once

#include "peer/greeting.hpp"
#include "task/event.hpp"
#include "task/routine.hpp"

namespace uet::probe {

class record;

/// The fast path to one peer. Data moves to it once a burst has proven it, and back to UDP, on the same PDCs, when it
/// goes silent while the peer still answers hellos. If it was demanded, data never leaves it, and the peer fails
/// instead.
class fabric_path : public cached {
 public:
  fabric_path(record& peer, fabric& network);
  fabric_path(const fabric_path&) = delete;
  fabric_path& operator=(const fabric_path&) = delete;
  ~fabric_path() { fabric_.forget(where_); }

  /// Takes what a greeting says of the peer's side.
  void learn(const fabric_address& theirs, bool restarted);
  /// Tries the path, unless that is under way.
  void test();
  void test_if_down() {
    if (!working_) test();
  }
  bool testing() const { return testing_.running(); }
  fabric_address own_address() const;

  void on_probe(const greeting& theirs, const path& from);
  void on_echo(const greeting& theirs);
  /// Why data takes the path that it does.
  std::string reason() const;

 private:
  task::routine prove();
  void send_burst();
  bool out_of_patience(unsigned rounds, duration spent, bool peer_answered) const;
  void carry_data();
  void conclude(bool works);

  record& peer_;
  address where_;
  fabric& fabric_;
  task::environment& env_;
  bool demanded_;
  fabric_address theirs_;
  std::uint32_t number_ = 0;
  bool echoed_ = false;
  bool working_ = false;
  bool ever_worked_ = false;
  task::event answered_;
  task::routine testing_;
};

}  // namespace uet::probe
