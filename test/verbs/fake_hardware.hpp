#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <uet/address.hpp>
#include <vector>

#include "verbs/calls.hpp"

namespace uet::test {

/// A RoCE device of one port, with the faults that a real one will not produce on demand.
struct fake_card : ibv_device {
  std::vector<std::optional<ip_address>> gids;
  bool port_active = true;
  ibv_mtu mtu = IBV_MTU_4096;
  bool present = true;

  int open_error = 0;
  int queue_depth = 16384;
  std::uint32_t inline_space = 220;
  std::size_t lockable_bytes = ~std::size_t{0};

  bool cut = false;         ///< What it sends vanishes.
  bool marks = false;       ///< What it sends meets congestion.
  bool slow = false;        ///< It sends one packet each time it is polled.
  unsigned refusals = 0;    ///< Every so many sends, it says ENOMEM although there is room.
  bool fails_send = false;  ///< The next send completes in error.
  std::function<void()> before_arming;

  /// These two are about others' handles for this card.
  std::atomic<bool> resolution_stalls = false;
  std::atomic<bool> resolution_fails = false;
  std::atomic<int> resolutions = 0;

  int sends = 0;
  int posts = 0;
  int inline_sends = 0;
  int signalled_sends = 0;
  int events = 0;
  std::size_t locked_bytes = 0;
};

/// Stands in for libibverbs and the network. It fails the test when a rule of verbs is broken or an object leaks.
class fake_hardware {
 public:
  fake_hardware();
  fake_hardware(const fake_hardware&) = delete;
  fake_hardware& operator=(const fake_hardware&) = delete;
  ~fake_hardware();

  /// The first is "fake0", with a link-local GID and then 192.0.2.1; and so on.
  fake_card& add_card();
  /// To everyone who has the card open.
  void raise(fake_card& card, ibv_event_type type, int port = 1);
  int times_open(const fake_card& card) const;
  const verbs::calls& calls() const { return calls_; }

  struct world;

 private:
  std::unique_ptr<world> world_;
  verbs::calls calls_;
};

}  // namespace uet::test
