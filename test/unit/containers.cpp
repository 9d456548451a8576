#include <deque>
#include <random>

#include "base/list.hpp"
#include "base/ring.hpp"
#include "task/timer.hpp"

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

struct test_timer final : task::timer {
  using timer::timer;
  void expire() override { on_expiry(); }

  std::function<void()> on_expiry = [] {};
};

TEST_CASE("timers: under random arming and disarming, each fires once, when due, earliest first") {
  std::mt19937 random{3};
  task::timer_queue queue;
  std::deque<test_timer> timers;
  std::vector<time_point> deadlines(40, never);
  for (time_point& deadline : deadlines) {
    timers.emplace_back(queue).on_expiry = [&] {
      CHECK(deadline <= queue.now());
      CHECK(deadline == std::ranges::min(deadlines));
      deadline = never;
    };
  }
  for (int step = 0; step < 10'000; ++step) {
    const std::size_t chosen = random() % timers.size();
    deadlines[chosen] = random() % 5 == 0 ? never : queue.now() + duration{random() % 200};
    timers[chosen].arm(deadlines[chosen]);
    REQUIRE(timers[chosen].deadline() == deadlines[chosen]);
    queue.set_time(queue.now() + duration{random() % 5});
    queue.fire_due(timers.size());
    REQUIRE(queue.next_deadline() == std::ranges::min(deadlines));
    REQUIRE(queue.next_deadline() > queue.now());
  }
}

TEST_CASE("timers: one that keeps arming itself stops at the budget, and a destroyed one never fires") {
  task::timer_queue queue;
  {
    test_timer restless{queue};
    restless.on_expiry = [&restless] { restless.arm_soon(); };
    restless.arm_soon();
    CHECK(queue.fire_due(5) == 5);
  }
  CHECK(queue.next_deadline() == never);
}

TEST_CASE("timers: a deadline saturates in place of overflowing") {
  const time_point now{1h};
  CHECK(deadline_after(now, 1s) == now + 1s);
  CHECK(deadline_after(now, std::nullopt) == never);
  CHECK(deadline_after(now, duration::max()) == never);
  CHECK(deadline_after(now, duration::min()) == now);
}

}  // namespace
}  // namespace uet::test
