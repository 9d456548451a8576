#pragma once

#include <uet/stats.hpp>

#include "base/network.hpp"

namespace uet::link {

/// Moves batches of packets in and out. It knows no protocol.
class link : public packet_sink {
 public:
  link() = default;
  link(const link&) = delete;
  link& operator=(const link&) = delete;
  virtual ~link() = default;

  /// Never blocks. The result is good until the next `receive` or `prepare_to_sleep`.
  virtual std::span<const incoming_batch> receive() = 0;
  /// Whether the last `receive` may have left more behind.
  virtual bool backlogged() const { return false; }

  /// `receive` is about to be called in a tight loop.
  virtual void begin_polling() {}
  /// Makes sure that the next packet will end a wait. False if one is here already.
  virtual bool prepare_to_sleep() { return true; }

  /// Readable when a sleep should end. A simulated link has none.
  virtual int wait_descriptor() const { return -1; }
  /// The same for the side ports, once they are open.
  virtual int side_descriptor() const { return -1; }

  virtual address local_address() const = 0;
  virtual link_info info() const = 0;
  /// Fills in the counters that only the link can know.
  virtual void report(link_stats& /*stats*/) const {}
};

}  // namespace uet::link
