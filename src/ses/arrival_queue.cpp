#include "ses/arrival_queue.hpp"

#include <algorithm>

namespace uet::ses {

void arrival_queue::push(arrival& item) {
  order_.push_back(item);
  for (index& each : indexes_) {
    if (each.frontier == nullptr) each.frontier = &item;
  }
}

void arrival_queue::erase(arrival& item) {
  if (!list<arrival>::linked(item)) return;
  for (std::size_t slot = 0; slot < indexes_.size(); ++slot) {
    if (indexes_[slot].frontier == &item) indexes_[slot].frontier = list<arrival>::next(item);
    unindex(item, slot);
  }
  order_.erase(item);
}

void arrival_queue::unindex(arrival& item, std::size_t slot) {
  if (!item.entries_ || !list<arrival::index_entry>::linked(item.entries_->in[slot])) return;
  index& home = indexes_[slot];
  const selector key = home.shape.select(item.tag(), &item.from());
  auto& bucket = home.buckets.at(key);
  bucket.erase(item.entries_->in[slot]);
  if (bucket.empty()) home.buckets.erase(key);
}

arrival* arrival_queue::search(const selector& wanted) {
  const std::size_t slot = index_for(shape::of(wanted));
  index& home = indexes_[slot];
  home.last_used = ++searches_;
  if (const auto bucket = home.buckets.find(wanted); bucket != home.buckets.end()) return bucket->second.front()->owner;

  for (; home.frontier != nullptr; home.frontier = list<arrival>::next(*home.frontier)) {
    arrival& item = *home.frontier;
    if (wanted.matches(item.tag(), &item.from())) return &item;
    if (!item.entries_) item.entries_ = std::make_unique<arrival::index_entries>();
    item.entries_->in[slot].owner = &item;
    home.buckets[home.shape.select(item.tag(), &item.from())].push_back(item.entries_->in[slot]);
  }
  return nullptr;
}

std::size_t arrival_queue::index_for(const shape& wanted) {
  auto chosen = std::ranges::find(indexes_, wanted, &index::shape);
  if (chosen != indexes_.end()) return static_cast<std::size_t>(chosen - indexes_.begin());

  chosen = indexes_.size() < arrival::max_indexes ? indexes_.emplace(indexes_.end())
                                                  : std::ranges::min_element(indexes_, {}, &index::last_used);
  const auto slot = static_cast<std::size_t>(chosen - indexes_.begin());
  for (arrival* item = order_.front(); !chosen->buckets.empty(); item = list<arrival>::next(*item))
    unindex(*item, slot);
  chosen->shape = wanted;
  chosen->frontier = order_.front();
  return slot;
}

}  // namespace uet::ses
