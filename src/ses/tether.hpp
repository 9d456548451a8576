#pragma once

#include <system_error>

#include "base/list.hpp"

namespace uet::pds {
class context;
}

namespace uet::ses {

class flow;

/// Keeps open the PDC that a message went on, for an operation that awaits something in return.
///
/// A peer that gives us up forgets what it owes us, yet answers pings again when we are back. It forgets our PDCs too,
/// and only that tells us to stop waiting.
class tether : public list_node<tether> {
 public:
  /// Lets go of any earlier PDC.
  void tie(pds::context& on);
  void untie();
  /// The PDC has ended. It must untie.
  virtual void on_cut(std::error_code reason) = 0;

 protected:
  ~tether() = default;

 private:
  flow* tied_to_ = nullptr;
};

}  // namespace uet::ses
