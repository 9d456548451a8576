#include <deque>
#include <random>

#include "base/list.hpp"
#include "base/ring.hpp"

namespace uet::test {
namespace {

struct item : list_node<item> {};

std::vector<item*> contents(const list<item>& items) {
  std::vector<item*> found;
  for (item& each : items) found.push_back(&each);
  return found;
}

TEST_CASE("list: random insertions and removals match a vector") {
  std::mt19937 random{1};
  std::array<item, 6> pool;
  list<item> items;
  std::vector<item*> model;
  for (int step = 0; step < 5000; ++step) {
    item& chosen = pool[random() % pool.size()];
    const bool present = std::ranges::count(model, &chosen) != 0;
    REQUIRE(list<item>::linked(chosen) == present);
    if (random() % 3 == 0) {
      items.erase(chosen);
      std::erase(model, &chosen);
    } else if (present) {
      items.push_back_once(chosen);
    } else {
      const auto position = model.begin() + static_cast<std::ptrdiff_t>(random() % (model.size() + 1));
      items.insert_before(position != model.end() ? *position : nullptr, chosen);
      model.insert(position, &chosen);
    }
    REQUIRE(contents(items) == model);
    REQUIRE(items.back() == (model.empty() ? nullptr : model.back()));
  }
  for (item* const each : model) CHECK(items.pop_front() == each);
  CHECK(items.pop_front() == nullptr);
}

TEST_CASE("list: it can be moved, and emptied from inside a loop over it") {
  std::array<item, 3> pool;
  list<item> original;
  for (item& each : pool) original.push_back(each);
  list<item> moved{std::move(original)};
  CHECK(contents(moved).size() == 3);
  for (item& each : moved) moved.erase(each);
  CHECK(moved.empty());
}

TEST_CASE("ring: items keep their index as it wraps and grows") {
  std::mt19937 random{2};
  ring<std::int64_t> items;
  for (int step = 0; step < 3000; ++step) {
    if (items.empty() || random() % 100 < 55) {
      items.push_back(items.end() + 1000);
    } else {
      items.pop_front();
    }
    REQUIRE_FALSE(items.holds(items.first() - 1));
    REQUIRE_FALSE(items.holds(items.end()));
    for (std::int64_t index = items.end() - 1; items.remembers(index); --index) {
      const bool forgotten = !items.holds(index) && items[index] == 0;
      REQUIRE((forgotten || items[index] == index + 1000));
    }
  }
  const std::int64_t next = items.end();
  items.clear();
  items.push_back(7);
  CHECK(items.first() == next);
  CHECK(items.front() == 7);
}

}  // namespace
}  // namespace uet::test
