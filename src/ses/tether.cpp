#include "ses/tether.hpp"

#include "ses/flow.hpp"

namespace uet::ses {

void tether::tie(pds::context& on) {
  on.hold();
  untie();
  tied_to_ = &flow::of(on);
  tied_to_->tethers.push_back(*this);
}

void tether::untie() {
  if (tied_to_ == nullptr) return;
  tied_to_->tethers.erase(*this);
  std::exchange(tied_to_, nullptr)->context().release();
}

}  // namespace uet::ses
