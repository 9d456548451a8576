#pragma once

#include <cstddef>
#include <span>
#include <system_error>
#include <uet/address.hpp>
#include <vector>

// What the core and a link exchange. Nothing here knows the protocol or the kernel.
namespace uet {

/// The two ends of a packet. `local` is a wildcard while the kernel is left to choose.
struct path {
  address remote;
  ip_address local;
  bool fabric = false;  ///< On the link's fast path, in place of UDP.
  /// One of the link's side ports, which switches will hash to a path of its own. 0 for the endpoint's port.
  std::uint16_t entropy = 0;
  /// The port that names the peer, if known, as `remote` may have another of its ports. It tells whose keys to use.
  std::uint16_t peer_port = 0;

  address peer() const { return peer_port != 0 ? remote.at_port(peer_port) : remote; }
  std::uint16_t own_port(std::uint16_t of_endpoint) const { return entropy != 0 ? entropy : of_endpoint; }

  /// Whether packets go the same way.
  friend bool operator==(const path& a, const path& b) {
    return a.remote == b.remote && a.local == b.local && a.fabric == b.fabric && a.entropy == b.entropy;
  }
};

/// A run of bytes to send. It has the layout of an iovec, so that a list of them goes to the kernel as it is.
struct slice {
  const std::byte* data;
  std::size_t size;
};

/// Packets for one path, each `segment_size` bytes but perhaps the last, which may be shorter.
struct outgoing_batch {
  static constexpr std::size_t max_packets = 64;
  static constexpr std::size_t max_bytes = 65487;

  uet::path path;
  std::span<const slice> slices;
  std::size_t segment_size = 0;
  std::size_t packets = 0;
  std::size_t bytes = 0;
  std::error_code error;  ///< Set by a link that could not send it.

  /// For links that need each packet in one piece. They are put together in `scratch`.
  template <class Visit>
  void for_each_packet(std::vector<std::byte>& scratch, Visit visit) const {
    scratch.clear();
    for (const slice& part : slices) scratch.insert(scratch.end(), part.data, part.data + part.size);
    for (std::size_t at = 0; at < bytes; at += segment_size) {
      visit(std::span<const std::byte>{scratch}.subspan(at, std::min(segment_size, bytes - at)));
    }
  }
};

/// Packets that arrived together, cut the same way.
struct incoming_batch {
  uet::path path;
  std::span<const std::byte> bytes;
  std::size_t segment_size = 0;
  bool congestion_mark = false;
  bool trimmed = false;  ///< A full switch cut it down to its first header.
};

struct route {
  ip_address source;
  std::size_t max_datagram = 0;  ///< UDP payload bytes; 0 when there is no route.
};

/// How to reach an endpoint on the fast path. An `mtu` of 0 means that it has none.
struct fabric_address {
  ip_address gid;
  std::uint32_t queue_pair = 0;  ///< 0 while its port is down.
  std::uint32_t token = 0;       ///< What its packets from us must carry, for it to know whose they are.
  std::uint16_t mtu = 0;
  std::uint16_t lid = 0;
  bool demanded = false;  ///< Its data will never go back to UDP.

  bool usable() const { return mtu != 0 && queue_pair != 0; }
  friend bool operator==(const fabric_address&, const fabric_address&) = default;
};

/// A fast path beside UDP, on which peers can be reached once addresses have been exchanged. Nothing here blocks.
class fabric {
 public:
  /// Our own address, for this peer.
  virtual fabric_address advertise(const path& to) = 0;
  /// Sets about becoming ready for a peer. Repeating it retries what has failed.
  virtual void meet(const path& to, const fabric_address& theirs) = 0;
  virtual bool ready_for(const address& peer) = 0;
  /// Nothing gets through, so the next `meet` looks for the peer afresh.
  virtual void distrust(const address& peer) = 0;
  virtual void forget(const address& peer) = 0;
  /// What is known to keep us from this peer, if anything.
  virtual std::string trouble(const address& peer) const = 0;

 protected:
  ~fabric() = default;
};

/// The core's way out to the network.
class packet_sink {
 public:
  /// Never blocks, and is done with the bytes when it returns.
  virtual void send(std::span<outgoing_batch> batches) = 0;
  virtual route find_route(const address& to) = 0;
  /// Further ports to send from and receive on. The first call opens up to `count`.
  virtual std::span<const std::uint16_t> side_ports(std::size_t /*count*/) { return {}; }
  /// Null if there is none.
  virtual fabric* fast_path() { return nullptr; }

 protected:
  ~packet_sink() = default;
};

}  // namespace uet
