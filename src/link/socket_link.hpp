#pragma once

#include <tsl/robin_set.h>

#include <functional>
#include <memory>
#include <vector>

#include "base/containers.hpp"
#include "link/express_lane.hpp"
#include "link/link.hpp"
#include "link/port_pool.hpp"
#include "link/udp_socket.hpp"

namespace uet::verbs {
struct calls;
}

namespace uet::link {

/// Sizes that users need not choose, and the places where tests stand in for the kernel.
struct tuning {
  unsigned receive_buffers = 8;  ///< A power of two.
  /// The most that GRO hands over, with room for what io_uring puts in front of it.
  std::size_t buffer_size = (std::size_t{64} << 10) + 256;
  /// Each returns an errno to take the place of the call, or 0 to let it happen.
  std::function<int(const outgoing_batch&)> send_fault;
  std::function<int()> ring_fault;
  const verbs::calls* verbs_calls = nullptr;  ///< Null for libibverbs itself.
};

/// The link on plain system calls: `sendmmsg` and `recvmmsg`, with GSO and GRO.
class socket_link : public link {
 public:
  socket_link(udp_socket socket, tuning sizes, std::string note = {});

  void send(std::span<outgoing_batch> batches) final;
  route find_route(const address& to) final { return socket_.find_route(to); }
  std::span<const std::uint16_t> side_ports(std::size_t count) final;
  std::span<const incoming_batch> receive() override;
  bool backlogged() const final { return backlogged_; }
  void begin_polling() override { polling_ = true; }
  bool prepare_to_sleep() override;

  address local_address() const final { return socket_.local(); }
  link_info info() const override;
  void explain_lack_of_verbs(std::string reason) { why_no_verbs_ = std::move(reason); }
  void report(link_stats& stats) const final;
  int wait_descriptor() const override { return socket_.get(); }
  int side_descriptor() const final { return pool_ ? pool_->wait_descriptor() : -1; }

 protected:
  const udp_socket& socket() const { return socket_; }
  const tuning& sizes() const { return sizes_; }
  std::span<std::byte> buffer(std::size_t index) const {
    return {&buffers_[index * sizes_.buffer_size], sizes_.buffer_size};
  }
  void take(const udp_socket& source, const msghdr& header, std::span<const std::byte> bytes);

  /// Adds what has come to the side ports to `received_`.
  void read_side_ports();

  std::vector<incoming_batch> received_;
  bool backlogged_ = false;

 private:
  struct submission {
    outgoing_batch* batch;
    envelope storage;
  };

  static constexpr std::size_t max_submissions = 64;
  /// They follow the main socket's buffers, which io_uring may have lent to the kernel.
  static constexpr std::size_t side_buffers = 8;
  static constexpr std::size_t max_routes_without_gso = 4096;

  const udp_socket& socket_for(const path& to);
  /// Fills at most `most` buffers from `first` on, and returns how many.
  std::size_t read_from(const udp_socket& source, std::size_t first, std::size_t most);
  void send_whole(std::span<outgoing_batch> batches);
  /// Hands the first `count` of `outgoing_` to the kernel, and sets the error of each batch that it refuses.
  void submit(const udp_socket& through, std::size_t count);
  void send_singly(outgoing_batch& batch);
  void try_other_ways(outgoing_batch& batch);
  bool may_segment(const outgoing_batch& batch) const;
  bool must_split(const outgoing_batch& batch) const { return batch.packets > 1 && !may_segment(batch); }
  void offer_buffer(std::size_t index);

  udp_socket socket_;
  express_lane express_;
  std::optional<port_pool> pool_;
  bool polling_ = false;
  bool last_read_found_data_ = false;
  tuning sizes_;
  std::string note_;
  std::string why_no_verbs_;

  std::vector<mmsghdr> outgoing_;
  std::vector<submission> submissions_;
  tsl::robin_set<address, hasher> routes_without_gso_;
  std::vector<slice> single_slices_;
  std::vector<outgoing_batch> singles_;

  std::vector<mmsghdr> incoming_;
  std::unique_ptr<std::byte[]> buffers_;  // NOLINT(*-avoid-c-arrays): left untouched until used
  std::vector<iovec> incoming_data_;
  std::vector<envelope> incoming_envelopes_;

  std::uint64_t gso_fallbacks_ = 0;
  std::uint64_t truncated_ = 0;
};

}  // namespace uet::link
