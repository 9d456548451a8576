#pragma once

#include <tsl/robin_map.h>

#include <concepts>
#include <cstdint>
#include <map>
#include <uet/detail/block_cache.hpp>
#include <vector>

namespace uet {

using detail::cached;

/// Spreads every input bit over the result, since a hash table keeps only the low bits and tags often differ in the
/// high.
constexpr std::size_t mix(std::uint64_t a, std::uint64_t b = 0) {
  std::uint64_t bits = (a ^ (b * 0x9e37'79b9'7f4a'7c15)) * 0xbf58'476d'1ce4'e5b9;
  bits = (bits ^ (bits >> 32)) * 0x94d0'49bb'1331'11eb;
  return bits ^ (bits >> 32);
}

/// Hashes integers, and anything with a `hash()`.
struct hasher {
  std::size_t operator()(std::integral auto key) const { return mix(static_cast<std::uint64_t>(key)); }
  template <class Key>
    requires requires(const Key& key) { key.hash(); }
  std::size_t operator()(const Key& key) const {
    return key.hash();
  }
};

/// For keys that a peer chooses, so that it cannot make them collide. The salt is an address, which differs with each
/// run, so nothing may depend on the order of such a table.
struct salted_hasher {
  std::size_t operator()(const auto& key) const { return mix(hasher{}(key), reinterpret_cast<std::uintptr_t>(&salt)); }

  static constexpr char salt = 0;
};

template <class T>
using cached_vector = std::vector<T, detail::cached_allocator<T>>;

template <class Key, class Value, class Hasher = hasher>
using hash_map = tsl::robin_map<Key, Value, Hasher, std::equal_to<>, detail::cached_allocator<std::pair<Key, Value>>>;

/// For a table with an entry for each peer or PDC. It only grows, so the cache would keep its old arrays for nothing.
template <class Key, class Value, class Hasher = hasher>
struct dense_map : tsl::robin_map<Key, Value, Hasher> {
  explicit dense_map(const Hasher& hash = {}) : tsl::robin_map<Key, Value, Hasher>(0, hash) {
    this->max_load_factor(0.75F);
  }
};

template <class Key, class Value>
using ordered_map = std::map<Key, Value, std::less<>, detail::cached_allocator<std::pair<const Key, Value>>>;

}  // namespace uet
