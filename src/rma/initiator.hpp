#pragma once

#include <uet/remote_memory.hpp>

#include "ses/outgoing.hpp"
#include "ses/semantics.hpp"

namespace uet::rma {

class stateless_operation;

/// Starts operations on peers' memory. What the descriptor already rules out fails here, with nothing sent, so a list
/// with one bad piece writes none.
class initiator {
 public:
  explicit initiator(ses::semantics& layer)
      : env_(layer.env()), last_packet_id_(static_cast<std::uint32_t>(env_.random())) {}

  void write(ses::correspondent& to, const remote_region& target, remote_layout&& where, ses::cargo&& load,
             const write_options& options, detail::completion<>& caller);
  void read(ses::correspondent& from, const remote_region& source, remote_layout&& where,
            detail::mutable_ranges&& buffers, time_limit timeout, detail::completion<>& caller);
  void atomic(ses::correspondent& on, const placement& where, const detail::atomic_request& request, time_limit timeout,
              std::span<std::byte> old_value, detail::pending& caller);

  void on_stateless_response(const wire::packet& whole, const path& from);

 private:
  friend class stateless_operation;

  /// RUDI has no congestion control, so further operations take a PDC.
  static constexpr std::size_t max_stateless = 32;

  bool suits_rudi(ses::correspondent& peer, const remote_region& memory, const remote_layout& where,
                  std::size_t size) const;

  task::environment& env_;
  hash_map<std::uint32_t, stateless_operation*> stateless_;
  std::uint32_t last_packet_id_;
};

}  // namespace uet::rma
