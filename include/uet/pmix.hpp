// For programs that `mpirun` or `srun --mpi=pmix` starts. Link with uet::pmix.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <uet/endpoint.hpp>
#include <unordered_map>
#include <vector>

namespace uet::pmix {

struct job_options {
  /// Where the ranks reach each other: an interface such as "eth1", or a subnet such as "10.1.0.0/16". If empty, a job
  /// on one host uses loopback, and any other each host's first interface that is up.
  std::string_view network{};
  endpoint_options endpoint{};
};

/// This process's part in a job: its rank, an endpoint, and a peer for every rank. A process makes one.
class job {
 public:
  /// Opens the endpoint and exchanges addresses through the launcher, so it blocks until every rank has come here.
  /// Throws std::system_error naming the step that failed. PMIx runs a thread of its own while the job exists.
  explicit job(const asio::any_io_executor& executor, const job_options& options = {});
  explicit job(asio::io_context& io, const job_options& options = {}) : job(io.get_executor(), options) {}
  job(const job&) = delete;
  job& operator=(const job&) = delete;
  ~job();

  std::size_t rank() const noexcept;
  std::size_t size() const noexcept { return peers_.size(); }
  uet::endpoint& endpoint() noexcept { return endpoint_; }

  /// This process's own rank too. Throws std::out_of_range.
  uet::peer peer(std::size_t rank) const { return peers_.at(rank); }
  std::span<const uet::peer> peers() const noexcept { return peers_; }
  /// Empty for a peer outside the job.
  std::optional<std::size_t> rank_of(const uet::peer& whom) const;

 private:
  class launcher;

  std::unique_ptr<launcher> launcher_;
  uet::endpoint endpoint_;
  std::vector<uet::peer> peers_;
  std::unordered_map<uet::peer, std::size_t> ranks_;
};

}  // namespace uet::pmix
