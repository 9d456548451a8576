#include <uet/endpoint.hpp>

#include "runtime/destinations.hpp"
#include "runtime/driver.hpp"
#include "runtime/system_host.hpp"

namespace uet {

endpoint::endpoint(detail::asio_build /*same*/, const executor_type& executor, std::string_view local,
                   const endpoint_options& options) {
  runtime::driver::check(options);
  driver_ = runtime::driver::open(executor, runtime::make_system_host(executor, local, options), options);
}

endpoint::endpoint(std::shared_ptr<runtime::driver> driver) noexcept : driver_(std::move(driver)) {}

endpoint::endpoint(endpoint&& other) noexcept = default;

endpoint& endpoint::operator=(endpoint&& other) noexcept {
  endpoint replaced{std::move(other)};
  driver_.swap(replaced.driver_);
  return *this;
}

endpoint::~endpoint() {
  if (driver_) driver_->abandon();
}

endpoint::executor_type endpoint::get_executor() const noexcept { return driver_->executor(); }

address endpoint::local_address() const noexcept { return driver_->local_address(); }

link_info endpoint::link() const { return driver_->link(); }

endpoint_stats endpoint::stats() const { return driver_->stats(); }

peer_stats endpoint::stats(const peer& whom) const {
  peer_stats found = driver_->engine().stats(whom);
  if (const link_info& own = driver_->link(); !own.has_verbs && !own.verbs.empty()) found.path_reason = own.verbs;
  return found;
}

peer_state endpoint::state(const peer& whom) const {
  const probe::record* const known = driver_->engine().find(whom);
  return known != nullptr ? known->state() : peer_state{};
}

peer_details endpoint::details(const peer& whom) const {
  const probe::record* const known = driver_->engine().find(whom);
  return known != nullptr ? known->details() : peer_details{};
}

void endpoint::set_log(log_sink sink) { driver_->set_log(std::move(sink)); }

peer endpoint::peer_at(std::string_view where) const {
  const std::vector<address> candidates = link::numeric_addresses(where);
  return driver_->engine().handle_for(runtime::destinations(local_address(), candidates, where).front());
}

peer endpoint::peer_at(const address& where) const {
  return driver_->engine().handle_for(runtime::destinations(local_address(), {where}, where.to_string()).front());
}

void endpoint::inject_faults(const faults& chosen) { driver_->inject_faults(chosen); }

std::string_view version() noexcept { return UET_VERSION; }

}  // namespace uet
