#include "ses/posted_receives.hpp"

#include <algorithm>

namespace uet::ses {

void posted_receives::add(receive_operation& receive) {
  auto& bucket = buckets_[receive.wanted()];
  receive_operation* younger = nullptr;
  if (!bucket.empty() && bucket.back()->age_rank() > receive.age_rank()) {  // It is coming back, and keeps its place.
    younger = bucket.front();
    while (younger->age_rank() < receive.age_rank()) younger = list<receive_operation>::next(*younger);
  }
  bucket.insert_before(younger, receive);

  const shape kind = shape::of(receive.wanted());
  auto use = std::ranges::find(shapes_, kind, &shape_in_use::shape);
  if (use == shapes_.end()) use = shapes_.insert(use, {kind});
  ++use->receives;
}

void posted_receives::erase(receive_operation& receive) {
  if (!list<receive_operation>::linked(receive)) return;
  const std::size_t hash = receive.wanted().hash();
  auto& bucket = buckets_.at(receive.wanted(), hash);
  bucket.erase(receive);
  // By key: erasing by iterator would scan the table for the next entry.
  if (bucket.empty()) buckets_.erase(receive.wanted(), hash);

  const auto use = std::ranges::find(shapes_, shape::of(receive.wanted()), &shape_in_use::shape);
  if (--use->receives == 0) shapes_.erase(use);
}

receive_operation* posted_receives::find(std::uint64_t tag, const correspondent& from) const {
  receive_operation* oldest = nullptr;
  for (const shape_in_use& use : shapes_) {
    const auto bucket = buckets_.find(use.shape.select(tag, &from));
    if (bucket == buckets_.end()) continue;
    receive_operation* const first = bucket->second.front();
    if (oldest == nullptr || first->age_rank() < oldest->age_rank()) oldest = first;
  }
  return oldest;
}

std::vector<receive_operation*> posted_receives::all() const {
  std::vector<receive_operation*> receives;
  for (const auto& [wanted, bucket] : buckets_) {
    for (receive_operation& each : bucket) receives.push_back(&each);
  }
  std::ranges::sort(receives, {}, &receive_operation::age_rank);
  return receives;
}

}  // namespace uet::ses
