#include <bit>
#include <numeric>
#include <set>
#include <uet/format.hpp>

#include "base/time.hpp"
#include "support/errors.hpp"

namespace uet::test {
namespace {

TEST_CASE("format: every statistic is a metric, once") {
  std::array<std::uint64_t, sizeof(endpoint_stats) / 8> numbers{};
  std::iota(numbers.begin(), numbers.end(), 1);
  std::vector<std::uint64_t> values;
  std::set<std::string_view> names;
  for (const metric& each : metrics_of(std::bit_cast<endpoint_stats>(numbers))) {
    values.push_back(each.value);
    names.insert(each.name);
  }
  std::ranges::sort(values);
  CHECK_MESSAGE(std::ranges::equal(values, numbers), "list each member of endpoint_stats in src/base/metrics.cpp");
  CHECK(names.size() == numbers.size());
}

TEST_CASE("format: handles, states and statistics print as people would write them") {
  const address where = address::parse("[::1]:7");
  CHECK(fmt::format("{:>9}|{}|{}", where, peer{}, backend::automatic) == "  [::1]:7|nobody|auto");
  CHECK(fmt::to_string(peer_notice{peer{where, 1}, peer_change::gone}) == "[::1]:7 gone");
  CHECK(fmt::to_string(peer_state{peer_status::connected, 0xab}) == "connected (incarnation 00000000000000ab)");
  CHECK(fmt::to_string(endpoint_stats{.messages_sent = 2, .peers = 1}) == "messages_sent=2 peers=1");
  CHECK(fmt::to_string(peer_stats{.round_trip = 5us}) == "round_trip=5000ns");
}

TEST_CASE("format: a Prometheus page has one heading for each metric, and escapes its labels") {
  prometheus_page page;
  page.add(endpoint_stats{.messages_sent = 2}, {{"core", "0"}});
  page.add(endpoint_stats{.messages_sent = 3}, {{"core", "1"}, {"name", "a\"b\\c\nd"}});
  page.add(peer_stats{.round_trip = 1500us});
  const std::string text = page.text();
  CHECK(mentions(text,
                 "# TYPE uet_messages_sent_total counter\n"
                 "uet_messages_sent_total{core=\"0\"} 2\n"
                 "uet_messages_sent_total{core=\"1\",name=\"a\\\"b\\\\c\\nd\"} 3\n"));
  CHECK(mentions(text, "gauge\nuet_peer_path_round_trip_seconds 0.0015\n"));
  CHECK_THROWS_AS(page.add(endpoint_stats{}, {{"core", "0"}}), std::system_error);
  CHECK_THROWS_AS(page.add(endpoint_stats{}, {{"two words", "0"}}), std::system_error);
}

}  // namespace
}  // namespace uet::test
