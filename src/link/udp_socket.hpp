#pragma once

#include <unistd.h>

#include <optional>
#include <uet/options.hpp>
#include <utility>

#include "base/network.hpp"
#include "link/socket_address.hpp"

namespace uet::link {

class descriptor {
 public:
  explicit descriptor(int number) : number_(number) {}
  descriptor(descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  descriptor& operator=(descriptor&&) = delete;
  ~descriptor() {
    if (number_ >= 0) ::close(number_);
  }
  int get() const { return number_; }

 private:
  int number_;
};

/// What the kernel reads or fills beside a datagram's bytes.
struct envelope {
  socket_address name;
  // Room for GRO's size, a traffic class and both families' packet information, with some to spare.
  alignas(cmsghdr) std::array<std::byte, 160> control;
};

/// As the kernel counts it: 0 for a lone packet.
inline std::size_t gso_size_of(const outgoing_batch& batch) { return batch.packets > 1 ? batch.segment_size : 0; }

/// A bound UDP socket with its options set, and the translation of batches to and from the kernel's messages.
class udp_socket {
 public:
  /// Throws std::system_error naming the step that failed.
  udp_socket(const address& local, const endpoint_options& options);

  /// A second socket on the same port that is connected to one path, or nothing if the kernel will not have it.
  /// Packets from that path go to the second socket for as long as it is open.
  std::optional<udp_socket> connect_twin(const path& to) const;
  /// For a twin: its path's packets go to the first socket again.
  void stop_arrivals() const;

  /// Batches of this segment size, or with 0 lone packets, then need no control message. None may be described yet
  /// unsent.
  void set_usual_segment(std::size_t size);

  /// A socket like this one on any free port, or nothing if the process or the host has run out of either.
  std::optional<udp_socket> open_side() const;

  int get() const { return socket_.get(); }
  const address& local() const { return local_; }
  bool gso() const { return gso_; }
  bool gro() const { return gro_; }
  std::size_t receive_buffer() const;
  std::uint64_t kernel_drops() const;

  route find_route(const address& to) const;
  /// The result points into `batch` and `storage`.
  msghdr describe(const outgoing_batch& batch, envelope& storage) const;
  /// Empty if the kernel cut the data or its description short. Only a twin can do without the source's name.
  std::optional<incoming_batch> interpret(const msghdr& header, std::span<const std::byte> bytes) const;

 private:
  udp_socket(const address& local, int buffer_size, int traffic_class, bool share_port);
  void configure();

  int family_;
  descriptor socket_;
  address local_;
  int buffer_size_;
  int traffic_class_;
  bool wildcard_;
  std::uint16_t entropy_ = 0;  ///< Its port, if it is a side socket.
  std::optional<address> connected_to_;
  std::size_t usual_segment_ = 0;
  bool gso_ = false;
  bool gro_ = false;
};

}  // namespace uet::link
