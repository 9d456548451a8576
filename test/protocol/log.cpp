// What an endpoint tells its log, and when.
#include <deque>
#include <filesystem>
#include <uet/format.hpp>

#include "protocol/bed.hpp"
#include "support/scratch_file.hpp"

namespace uet::test {
namespace {

struct logged_bed : bed {
  explicit logged_bed(const endpoint_options& options = {}) : bed(options) {
    a->set_log([this](const log_entry& entry) { lines.push_back(fmt::to_string(entry)); });
  }
  ~logged_bed() {
    if (a.running()) a->set_log({});
  }

  std::ptrdiff_t count(const std::string& phrase) const {
    return std::ranges::count_if(lines, [&](const std::string& line) { return mentions(line, phrase); });
  }
  void send_junk_to_a(int packets) {
    for (int i = 0; i < packets; ++i) net.inject({.from = b, .to = a, .bytes = bytes(20, std::byte{0xff})});
  }

  std::vector<std::string> lines;
};

TEST_CASE("log: it tells each turn of a peer's life once, and why the peer was given up") {
  logged_bed t;
  t.connect();
  t.b.restart();
  t.get(t.a.connect(t.b.name()));
  t.b.crash();
  CHECK(t.wait(t.a.send(t.b, message{8})) == errc::peer_unreachable);
  REQUIRE(t.lines.size() == 4);
  CHECK(t.lines[0].starts_with("uet " + t.a.name() + " info: open on "));
  CHECK(t.lines[1].ends_with("info: " + t.b.name() + " is connected"));
  CHECK(t.lines[2].ends_with("warning: " + t.b.name() + " has restarted"));
  CHECK(t.count("warning: " + t.b.name() + " is given up: peer unreachable: no answer") == 1);
}

TEST_CASE("log: a flood of bad packets is one line, and then the endpoint is idle again") {
  logged_bed t;
  t.send_junk_to_a(5000);
  t.net.run_for(3s);
  CHECK(t.lines.size() == 2);
  CHECK(t.count("warning: dropped_malformed +5000") == 1);
  CHECK(t.net.quiet());
}

TEST_CASE("log: closing reports what has not been reported yet") {
  logged_bed t;
  t.send_junk_to_a(3);
  t.net.run_for(1ms);
  t.get(t.a.close());
  CHECK(t.count("dropped_malformed +3") == 1);
}

TEST_CASE("log: a crowd of peers is limited, and what was left out is counted") {
  logged_bed t;
  std::deque<node> crowd;
  for (int i = 0; i < 150; ++i) {
    node& one = crowd.emplace_back(t.net, fmt::format("10.0.9.{}:4793", i + 1));
    t.get(one.send(t.a, message{1}));
  }
  t.net.run_for(1500ms);
  CHECK(t.count("is connected") == 99);
  CHECK(t.count("51 more entries were left out") == 1);
}

TEST_CASE("log: the sink may use, silence or destroy its endpoint") {
  bed t;
  int calls = 0;
  std::function<void()> action;
  SUBCASE("silence") {
    action = [&t] { t.a->set_log({}); };
  }
  SUBCASE("destroy") {
    action = [&t] { t.a.destroy(); };
  }
  t.a->set_log([&, kept = std::string(40, 'x')](const log_entry& entry) {
    if (++calls == 1) return void(t.a.send(t.b, message{"from the sink"}));
    action();
    CHECK(entry.text.ends_with("is connected"));
    CHECK(kept.back() == 'x');
  });
  CHECK(t.get(t.b.recv()).text() == "from the sink");
  t.net.run_for(1ms);
  t.b.destroy();
  t.net.run_for(3s);
  CHECK(calls == 2);
}

TEST_CASE("capture: it ends at its limit, says so, and the traffic carries on") {
  const scratch_file file;
  logged_bed t;
  t.a.options = {.capture_file = file.name(), .capture_limit = 30 * kib};
  t.a.restart();
  t.a->set_log([&t](const log_entry& entry) { t.lines.emplace_back(entry.text); });
  t.transfer(t.a, t.b, 100 * kib);
  const std::uintmax_t size = std::filesystem::file_size(file.name());
  CHECK(size <= 30 * kib);
  CHECK(size > 20 * kib);
  CHECK(t.count("has ended: it has reached capture_limit") == 1);
}

}  // namespace
}  // namespace uet::test
