// Runs one congestion scenario on the simulated fabric, and prints what happened as JSON.
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <deque>
#include <numeric>
#include <uet/sim.hpp>
#include <uet/uet.hpp>

#include "scenarios.hpp"

namespace {

using namespace std::chrono_literals;
using flow_list = std::vector<std::pair<std::size_t, std::size_t>>;

struct settings {
  int number = 1;
  std::uint64_t seed = 13;
  bool default_spraying = false;
  bool drop = false;
};

constexpr std::size_t packet_on_wire = 4096 + 56 + 42;

flow_list flows_of(scenario::traffic matrix, std::size_t hosts, std::uint64_t seed) {
  flow_list flows;
  switch (matrix) {
    case scenario::traffic::one_flow: return {{0, 13}};
    case scenario::traffic::fixed_permutation:
      return {{13, 6}, {1, 4},  {6, 0},   {2, 13}, {10, 5}, {15, 1}, {8, 14}, {14, 2},
              {5, 15}, {4, 12}, {12, 11}, {0, 8},  {9, 7},  {7, 9},  {3, 10}, {11, 3}};
    case scenario::traffic::incast:
      for (std::size_t sender = 1; sender < hosts; ++sender) flows.emplace_back(sender, 0);
      break;
    case scenario::traffic::random_permutation:
      std::vector<std::size_t> ring(hosts);
      std::iota(ring.begin(), ring.end(), 0);
      std::ranges::shuffle(ring, std::mt19937_64{seed});
      for (std::size_t i = 0; i < hosts; ++i) flows.emplace_back(ring[i], ring[(i + 1) % hosts]);
  }
  return flows;
}

// Queues hold one bandwidth-delay product if they trim, and two if they drop. Marks rise from 0.2 of one to 0.8.
uet::sim::cable cable_for(const settings& chosen) {
  const std::size_t products = chosen.drop ? 2 : 1;
  return {.queue_bytes = products * 43 * packet_on_wire,
          .mark_from = 0.2 / static_cast<double>(products),
          .mark_to = 0.8 / static_cast<double>(products),
          .trims = !chosen.drop,
          .priority_below = 256};
}

class experiment {
 public:
  experiment(const scenario& plan, const settings& chosen)
      : net_(chosen.seed),
        tree_(net_, plan.switch_ports, cable_for(chosen)),
        flows_(flows_of(plan.matrix, tree_.hosts.size(), chosen.seed)),
        watched_(plan.matrix == scenario::traffic::incast ? tree_.host_cables.front() : tree_.core_cables.front()) {
    if (plan.slow_core_link) {
      watched_->bytes_per_second /= 4;
      watched_->queue_bytes /= 4;
    }
    uet::endpoint_options options{.max_payload = 4096};
    if (!chosen.default_spraying) {
      options.source_ports = plan.source_ports;
      options.spray_batch = 1;
    }
    for (const uet::ip_address& ip : tree_.hosts) {
      hosts_.push_back(net_.open(uet::address{.ip = ip, .port = uet::default_port}.to_string(), options));
      regions_.push_back(hosts_.back().register_memory(std::span{target_}, uet::access::write));
    }
  }

  void run() {
    for (const auto& [from, to] : flows_) net_.run(connect(from, to));
    net_.run_for(1ms);
    start_ = net_.now();
    for (const auto& [from, to] : flows_) {
      hosts_[from].write(peer_of(from, to), regions_[to].descriptor(), 0, asio::buffer(source_),
                         [this](std::error_code error) {
                           if (error) throw std::system_error{error};
                           finish_us_.push_back(elapsed_us());
                         });
    }
    while (!net_.run_until([this] { return finish_us_.size() == flows_.size(); }, 2us)) {
      if (net_.now() - start_ > 1s) throw std::runtime_error{"the flows did not finish"};
      sample();
    }
  }

  void print(const scenario& plan) const {
    std::uint64_t packets = 0;
    std::uint64_t resends = 0;
    for (const auto& [from, to] : flows_) {
      packets += (flow_bytes + 4095) / 4096;
      resends += hosts_[from].stats().retransmissions;
    }
    fmt::print(R"({{"title": "{}", "published_us": {}, "slowest_us": {:.1f}, "packets": {}, "resends": {}, )"
               R"("finish_us": {}, "sample_us": {}, "queue_bytes": {}, "window_bytes": {}}})"
               "\n",
               plan.title, plan.published_us, finish_us_.back(), packets, resends, finish_us_, sample_us_, queue_,
               windows_);
  }

 private:
  uet::peer peer_of(std::size_t from, std::size_t to) const { return hosts_[from].peer_at(hosts_[to].local_address()); }
  double elapsed_us() const { return std::chrono::duration<double, std::micro>{net_.now() - start_}.count(); }

  asio::awaitable<void> connect(std::size_t from, std::size_t to) {
    const std::string name = hosts_[to].local_address().to_string();
    co_await hosts_[from].connect(name);
  }

  void sample() {
    constexpr std::size_t flows_shown = 4;
    sample_us_.push_back(elapsed_us());
    queue_.push_back(watched_->queued_bytes);
    windows_.resize(std::min(flows_.size(), flows_shown));
    for (std::size_t i = 0; i < windows_.size(); ++i) {
      const auto [from, to] = flows_[i * flows_.size() / windows_.size()];
      windows_[i].push_back(hosts_[from].stats(peer_of(from, to)).window);
    }
  }

  std::vector<std::byte> source_ = std::vector<std::byte>(flow_bytes);
  std::vector<std::byte> target_ = std::vector<std::byte>(flow_bytes);
  uet::sim::network net_;
  uet::sim::fat_tree tree_;
  flow_list flows_;
  uet::sim::cable* watched_;
  std::deque<uet::endpoint> hosts_;
  std::deque<uet::region> regions_;

  uet::sim::time_point start_;
  std::vector<double> finish_us_;
  std::vector<double> sample_us_;
  std::vector<std::size_t> queue_;
  std::vector<std::vector<std::size_t>> windows_;
};

}  // namespace

int main(int argc, char** argv) try {
  settings chosen;
  CLI::App app{"Runs one congestion scenario on the simulated fabric"};
  app.add_option("scenario", chosen.number)->required();
  app.add_option("--seed", chosen.seed);
  app.add_flag("--default-spraying", chosen.default_spraying, "Use the default ports and batch length");
  app.add_flag("--drop", chosen.drop, "Full queues drop, and do not trim");
  CLI11_PARSE(app, argc, argv);

  const auto* const plan = std::ranges::find(scenarios, chosen.number, &scenario::number);
  if (plan == scenarios.end()) throw std::invalid_argument{"there is no such scenario"};
  experiment trial{*plan, chosen};
  trial.run();
  trial.print(*plan);
} catch (const std::exception& error) {
  fmt::print(stderr, "congestion: {}\n", error.what());
  return 1;
}
