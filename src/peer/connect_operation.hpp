#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "ses/correspondent.hpp"
#include "task/operation.hpp"

namespace uet::probe {

class connect_operation;
class directory;
class record;

/// A `connect` waiting on one of its addresses.
class connect_attempt : public list_node<connect_attempt> {
 public:
  connect_attempt(connect_operation& owner, record& peer);
  ~connect_attempt();

  /// It has a deadline of its own, so it outlasts `peer_timeout`.
  bool patient() const;
  /// May destroy this attempt, and the others of its operation.
  void finish(std::error_code result);

  duration silence{};  ///< The part of the peer's silence that it has waited through.

 private:
  connect_operation& owner_;
  record& peer_;
  ses::pin pin_;
};

/// One `connect`. It starts on each address in turn, without giving up the earlier ones, and takes the first that
/// works.
class connect_operation final : public task::operation, public list_node<connect_operation> {
 public:
  /// The result is gone once the operation has completed.
  static std::weak_ptr<connect_operation> start(directory& peers, std::string name, std::string stream,
                                                detail::completion<peer>& caller, time_limit timeout);
  connect_operation(directory& peers, std::string name, std::string stream, detail::pending& caller,
                    time_limit timeout);

  void try_addresses(const std::vector<address>& candidates);
  void finish(std::error_code outcome);

 private:
  friend class connect_attempt;

  void interrupt(std::error_code reason) override;
  void try_next();
  void attempt_ended(const address& where, std::error_code outcome);

  directory& peers_;
  std::string name_;
  std::string stream_;
  bool patient_;
  std::vector<address> candidates_;
  std::size_t tried_ = 0;
  std::size_t failures_ = 0;
  std::error_code best_explanation_;
  std::deque<connect_attempt> attempts_;
  task::member_timer<connect_operation, &connect_operation::try_next> stagger_;
  std::shared_ptr<connect_operation> self_;
};

}  // namespace uet::probe
