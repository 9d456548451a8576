#include "verbs/address_book.hpp"

#include <netinet/ip.h>

#include <bit>

namespace uet::verbs {
namespace {

bool same_port(const fabric_address& a, const fabric_address& b) { return a.gid == b.gid && a.lid == b.lid; }

}  // namespace

address_book::entry& address_book::entry_for(const path& to) {
  entry& found = entries_[to.remote];
  while (found.own_token == 0) {
    if (const std::uint32_t token = random_(); !tokens_.contains(token)) found.own_token = token;
  }
  tokens_[found.own_token] = found.path = {.remote = to.remote, .local = to.local, .fabric = true};
  return found;
}

std::uint32_t address_book::token_for(const path& to) { return entry_for(to).own_token; }

const path* address_book::path_of(std::uint32_t token) const {
  const auto found = tokens_.find(token);
  return found != tokens_.end() ? &found->second : nullptr;
}

void address_book::meet(const path& to, const fabric_address& theirs) {
  collect();
  entry& peer = entry_for(to);
  if (!same_port(std::exchange(peer.theirs, theirs), theirs)) peer.where.handle = nullptr;
  peer.where.queue_pair = theirs.queue_pair;
  peer.where.token = theirs.token;
  if (peer.where.handle || peer.resolving || resolutions_.size() == max_resolutions) return;

  const ibv_ah_attr route{.grh = {.dgid = std::bit_cast<ibv_gid>(theirs.gid),
                                  .sgid_index = static_cast<std::uint8_t>(device_.gid().index),
                                  .hop_limit = 64,
                                  .traffic_class = static_cast<std::uint8_t>(dscp_ << 2 | IPTOS_ECN_ECT0)},
                          .dlid = theirs.lid,
                          .is_global = 1,
                          .port_num = device_.gid().port};
  const auto create = [&api = device_.api(), domain = device_.domain(), route = route]() mutable {
    ibv_ah* const made = api.create_ah(domain, &route);
    if (made == nullptr) throw std::system_error{errno, std::system_category(), "ibv_create_ah"};
    return std::shared_ptr<ibv_ah>{made, api.destroy_ah};
  };
  resolutions_.push_back({to.remote, theirs, std::async(std::launch::async, create)});
  peer.resolving = true;
}

void address_book::collect() {
  std::erase_if(resolutions_, [this](resolution& each) {
    if (each.handle.wait_for(std::chrono::seconds{0}) != std::future_status::ready) return false;
    const auto found = entries_.find(each.peer);
    if (found == entries_.end()) return true;
    entry& peer = found.value();
    peer.resolving = false;
    try {
      if (same_port(peer.theirs, each.theirs)) peer.where.handle = each.handle.get();
      peer.trouble.clear();
    } catch (const std::system_error& error) {
      peer.trouble = error.what();
    }
    return true;
  });
}

const destination* address_book::find(const address& peer) {
  const auto found = entries_.find(peer);
  if (found == entries_.end()) return nullptr;
  if (found->second.resolving) collect();
  return found->second.where.handle ? &found->second.where : nullptr;
}

std::string address_book::trouble(const address& peer) const {
  const auto found = entries_.find(peer);
  return found != entries_.end() ? found->second.trouble : std::string{};
}

void address_book::forget(const address& peer) {
  if (const auto found = entries_.find(peer); found != entries_.end()) tokens_.erase(found->second.own_token);
  entries_.erase(peer);
}

void address_book::drop_handles() {
  for (auto each = entries_.begin(); each != entries_.end(); ++each) each.value().where.handle = nullptr;
  for (resolution& each : resolutions_) each.theirs = {};
}

}  // namespace uet::verbs
