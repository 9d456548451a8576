#pragma once

#include "peer/greeting.hpp"
#include "task/event.hpp"
#include "task/routine.hpp"

namespace uet::probe {

class record;

/// The fast path to one peer. Data moves to it once a burst has proven it, and back to UDP, on the same PDCs, when it
/// goes silent while the peer still answers hellos. If either side demanded it, data never leaves it, and the peer
/// fails instead.
class fabric_path : public cached {
 public:
  fabric_path(record& peer, fabric& network);
  fabric_path(const fabric_path&) = delete;
  fabric_path& operator=(const fabric_path&) = delete;
  ~fabric_path() { fabric_.forget(where_); }

  /// Takes what a greeting says of the peer's side.
  void learn(const fabric_address& theirs, bool restarted);
  bool is_news(const fabric_address& theirs) const { return theirs != theirs_; }
  /// Tries the path, unless that is under way.
  void test();
  /// Called about once a second while something waits for the peer.
  void on_tick();
  void test_now_and_then();
  bool testing() const { return testing_.running(); }
  fabric_address own_address() const;

  void on_probe(const greeting& theirs, const path& from);
  void on_echo(const greeting& theirs);
  /// Why data takes the path that it does.
  std::string reason() const;

 private:
  enum class verdict : std::uint8_t { works, broken, unknown };

  std::size_t common_mtu() const { return std::min(theirs_.mtu, own_address().mtu); }
  void size_packets();
  void set_working(bool works);
  task::routine prove();
  void send_burst();
  bool demanded() const;
  bool needed() const;
  /// Empty while the test should go on.
  std::optional<verdict> judge(duration spent, std::uint64_t answers) const;
  void conclude(verdict found);

  record& peer_;
  address where_;
  fabric& fabric_;
  task::environment& env_;
  fabric_address theirs_;
  std::uint32_t number_ = 0;
  time_point last_test_;
  bool tried_ = false;
  bool echoed_ = false;
  bool working_ = false;
  bool ever_worked_ = false;
  task::event answered_;
  task::routine testing_;
};

}  // namespace uet::probe
