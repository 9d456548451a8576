#include "peer/connect_operation.hpp"

#include <fmt/format.h>

#include "peer/directory.hpp"

namespace uet::probe {
namespace {

/// Long enough for a healthy address to win alone, so that the server does not see one client as two.
constexpr duration head_start = 20ms;

}  // namespace

connect_attempt::connect_attempt(connect_operation& owner, record& peer) : owner_(owner), peer_(peer), pin_(&peer) {}

connect_attempt::~connect_attempt() { peer_.remove_attempt(*this); }

bool connect_attempt::patient() const { return owner_.patient_; }

void connect_attempt::finish(std::error_code result) {
  peer_.remove_attempt(*this);
  owner_.attempt_ended(peer_.where(), result);
}

std::weak_ptr<connect_operation> connect_operation::start(directory& peers, std::string name, std::string stream,
                                                          detail::completion<peer>& caller, time_limit timeout) {
  auto started = std::make_shared<connect_operation>(peers, std::move(name), std::move(stream), caller, timeout);
  peers.connects().push_back(*started);
  return started->self_ = started;
}

connect_operation::connect_operation(directory& peers, std::string name, std::string stream, detail::pending& caller,
                                     time_limit timeout)
    : operation(peers.env(), caller, timeout),
      peers_(peers),
      name_(std::move(name)),
      stream_(std::move(stream)),
      patient_(timeout.has_value()),
      stagger_(env().timers, *this) {}

void connect_operation::try_addresses(const std::vector<address>& candidates) {
  std::ranges::copy_if(candidates, std::back_inserter(candidates_), [this](const address& each) {
    return std::ranges::find(candidates_, each) == candidates_.end();
  });
  stagger_.arm_soon();
}

void connect_operation::try_next() {
  const address where = candidates_[tried_++];
  if (tried_ < candidates_.size()) stagger_.arm(env().now() + head_start);
  record* const peer = peers_.find_or_add(where);
  if (peer == nullptr) return attempt_ended(where, failure(errc::too_many_peers));
  peer->add_attempt(attempts_.emplace_back(*this, *peer), stream_);
}

void connect_operation::attempt_ended(const address& where, std::error_code outcome) {
  if (!outcome) {
    result<peer>() = env().handle_for(where);
    return finish({});
  }
  // A server that answered has given its reason, and would give it again at its other addresses.
  const bool answered = outcome != errc::peer_unreachable && outcome != errc::too_many_peers;
  if (answered || !best_explanation_) best_explanation_ = outcome;
  if (answered || ++failures_ == candidates_.size()) finish(best_explanation_);
}

void connect_operation::interrupt(std::error_code reason) {
  if (reason == errc::timed_out) {
    reason = failure(errc::timed_out,
                     fmt::format("{} {}", candidates_.empty() ? "could not resolve" : "no answer from", quoted(name_)));
  }
  finish(reason);
}

void connect_operation::finish(std::error_code outcome) {
  complete(outcome);
  peers_.connects().erase(*this);
  stagger_.disarm();
  attempts_.clear();
  const std::shared_ptr<connect_operation> last_owner = std::move(self_);
}

}  // namespace uet::probe
