#include "verbs/address_book.hpp"

#include <netinet/ip.h>

#include <bit>

namespace uet::verbs {

void address_book::start_over(std::shared_ptr<const device> owner) {
  device_ = std::move(owner);
  for (auto each = entries_.begin(); each != entries_.end(); ++each) each.value().port = nullptr;
  ports_.clear();
  waiting_.clear();
  advance_resolutions();
}

address_book::entry& address_book::entry_for(const path& to) {
  entry& found = entries_[to.remote];
  while (found.own_token == 0) {
    if (const std::uint32_t token = random_(); !tokens_.contains(token)) found.own_token = token;
  }
  tokens_[found.own_token] = {.remote = to.remote, .local = to.local, .fabric = true};
  return found;
}

const path* address_book::path_of(std::uint32_t token) const {
  const auto found = tokens_.find(token);
  return found != tokens_.end() ? &found->second : nullptr;
}

void address_book::meet(const path& to, const fabric_address& theirs) {
  advance_resolutions();
  entry& peer = entry_for(to);
  peer.theirs = theirs;
  const address name{.ip = theirs.gid, .port = theirs.lid};
  if (!device_ || !theirs.usable()) return leave_port(peer);
  if (!peer.port || peer.port->name != name) {
    leave_port(peer);
    peer.port = ports_[name].lock();
    if (!peer.port) ports_[name] = peer.port = std::make_shared<remote_port>(remote_port{.name = name});
  }
  if (peer.port->trusted || std::exchange(peer.port->resolving, true)) return;
  waiting_.push_back(peer.port);
  advance_resolutions();
}

void address_book::leave_port(entry& peer) {
  if (peer.port.use_count() == 1) ports_.erase(peer.port->name);
  peer.port = nullptr;
}

void address_book::advance_resolutions() {
  std::erase_if(resolutions_, [](resolution& each) {
    if (each.handle.wait_for(std::chrono::seconds{0}) == std::future_status::timeout) return false;
    const std::shared_ptr<remote_port> port = each.port.lock();
    if (!port) return true;
    port->resolving = false;
    try {
      port->handle = each.handle.get();
      port->trusted = true;
      port->trouble.clear();
    } catch (const std::system_error& error) {
      port->trouble = error.what();
    }
    return true;
  });
  for (; !waiting_.empty() && resolutions_.size() < max_threads; waiting_.pop_front()) {
    if (const auto port = waiting_.front().lock()) resolutions_.push_back({port, resolve(port->name)});
  }
}

// Where no thread can be started, the call is made by whoever takes the result.
std::future<std::shared_ptr<ibv_ah>> address_book::resolve(const address& name) const {
  ibv_ah_attr route{.grh = {.dgid = std::bit_cast<ibv_gid>(name.ip),
                            .sgid_index = static_cast<std::uint8_t>(device_->gid().index),
                            .hop_limit = 64,
                            .traffic_class = static_cast<std::uint8_t>(dscp_ << 2 | IPTOS_ECN_ECT0)},
                    .dlid = name.port,
                    .is_global = 1,
                    .port_num = device_->gid().port};
  return std::async(std::launch::async | std::launch::deferred, [owner = device_, route, gid = name.ip]() mutable {
    ibv_ah* const made = owner->api().create_ah(owner->domain(), &route);
    if (const int error = errno; made == nullptr) {
      throw std::system_error{error, std::system_category(), "ibv_create_ah cannot reach GID " + text_of(gid)};
    }
    return std::shared_ptr<ibv_ah>{made, [owner](ibv_ah* handle) { owner->api().destroy_ah(handle); }};
  });
}

void address_book::distrust(const address& peer) {
  const auto found = entries_.find(peer);
  if (found != entries_.end() && found->second.port) found->second.port->trusted = false;
}

void address_book::forget(const address& peer) {
  const auto found = entries_.find(peer);
  if (found == entries_.end()) return;
  leave_port(found.value());
  tokens_.erase(found->second.own_token);
  entries_.erase(peer);
}

bool address_book::takes(const address& peer, std::size_t size) const {
  const auto found = entries_.find(peer);
  return found != entries_.end() && size <= found->second.theirs.mtu;
}

std::optional<destination> address_book::find(const address& peer) {
  const auto found = entries_.find(peer);
  if (found == entries_.end() || !found->second.port) return std::nullopt;
  const entry& known = found->second;
  if (known.port->resolving) advance_resolutions();
  if (!known.port->handle) return std::nullopt;
  return destination{known.port->handle, known.theirs.queue_pair, known.theirs.token};
}

std::string address_book::trouble(const address& peer) const {
  const auto found = entries_.find(peer);
  if (found == entries_.end() || !found->second.port) return {};
  const remote_port& port = *found->second.port;
  return port.handle || !port.trouble.empty() ? port.trouble : "GID " + text_of(port.name.ip) + " is being resolved";
}

}  // namespace uet::verbs
