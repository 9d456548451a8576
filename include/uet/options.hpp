#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>
#include <uet/arguments.hpp>
#include <uet/key.hpp>
#include <uet/peer.hpp>
#include <uet/remote_memory.hpp>

namespace uet {

/// How long an operation may take. Empty means no deadline; zero means already expired.
using time_limit = std::optional<std::chrono::nanoseconds>;

inline constexpr std::size_t max_message_size = 0xffff'ffff;
inline constexpr std::size_t max_stream_name = 128;
/// As `recv_options::ignore`, matches every tag.
inline constexpr std::uint64_t any_tag = ~std::uint64_t{0};

using handler_id = std::uint32_t;
using channel_id = std::uint32_t;

enum class backend : std::uint8_t {
  automatic,  ///< Verbs where both sides have it and it works; otherwise UDP, on io_uring if that is allowed.
  uring,
  socket,
  verbs,  ///< Needs an RDMA device, and never falls back to UDP with a peer that has one too.
};

std::string_view to_string(backend kind) noexcept;

enum class polling : std::uint8_t {
  adaptive,  ///< Poll briefly while traffic is dense and polling pays; otherwise sleep.
  never,
  always,
};

/// What a view here refers to is read by the endpoint's constructor, and never afterwards.
struct endpoint_options {
  uet::backend backend = backend::automatic;
  uet::polling polling = polling::adaptive;

  /// A peer that stays silent this long, while we wait for it, is given up. Empty means never.
  time_limit peer_timeout = std::chrono::seconds{10};
  /// Delivery state for a peer is released after this long without a send, and rebuilt unseen.
  std::chrono::nanoseconds idle_timeout = std::chrono::seconds{2};

  /// Memory for messages that no `recv` has asked for yet, for each peer and for all together. Received messages that
  /// were passed on to `send` get as much again.
  std::size_t peer_budget = std::size_t{32} << 20;
  std::size_t total_budget = std::size_t{256} << 20;
  /// Memory in owned messages waiting to go to one peer.
  std::size_t send_queue_limit = std::size_t{256} << 20;
  std::size_t max_operations = std::size_t{1} << 22;
  std::size_t max_peers = 65536;
  /// Calls being served, from the start of the handler until the reply is acknowledged. Further ones wait their turn.
  std::size_t max_handlers = 16384;
  std::size_t max_handlers_per_peer = 1024;

  /// Larger messages send a head, and the receiver reads the rest.
  std::size_t eager_limit = std::size_t{1} << 20;
  /// The most data bytes in a packet: 1024, 2048, 4096 or 8192. Each route's MTU may lower it.
  std::uint32_t max_payload = 8192;
  /// Asked of the kernel for each direction; `endpoint::link` tells what it granted.
  std::size_t socket_buffer = std::size_t{4} << 20;
  /// UDP ports over which bulk data is spread, for switches to hash onto many paths. From 1, the endpoint's own, to
  /// 256.
  std::uint32_t source_ports = 16;
  /// The most packets that leave together by one port, from 1 to 64. Fewer spread load better, and cost more CPU.
  std::uint32_t spray_batch = 64;
  std::uint8_t dscp = 0;
  /// Ends each packet with a CRC-32C. Both sides must agree, and it does not survive NAT.
  bool crc = false;
  /// A file from `uet keygen`. With it every packet is encrypted, and only holders of the same key are heard.
  std::optional<file_name> key_file{};

  /// "mlx5_0" or "mlx5_0:1", and a GID index, in place of those that the local address suggests.
  std::string_view verbs_device{};
  std::optional<std::uint32_t> verbs_gid_index{};

  /// The UET address of this endpoint and of those it sends to.
  std::uint32_t job = 0;
  std::uint16_t pid_on_fep = 0;
  std::uint16_t resource_index = 0;

  /// Writes every packet to this pcap file, until it holds `capture_limit` bytes. It is slow: use it for debugging.
  std::optional<file_name> capture_file{};
  std::size_t capture_limit = std::size_t{1} << 30;
};

struct send_options {
  std::uint64_t tag = 0;
  std::optional<std::uint64_t> immediate{};  ///< Travels in the header, beside the bytes.
  time_limit timeout{};
};

struct recv_options {
  std::uint64_t tag = 0;
  std::uint64_t ignore = 0;  ///< Tag bits left out of the comparison.
  peer from{};               ///< Anyone, unless set.
  time_limit timeout{};
};

struct connect_options {
  time_limit timeout{};
  std::string_view stream{};  ///< A name for the server to see in `peer_details`.
};

/// A place in a peer's region.
struct placement {
  remote_region region{};
  std::uint64_t offset = 0;
};

struct call_options {
  uet::arguments arguments{};
  /// Puts the payload there before the handler runs, in place of handing it over in the request.
  std::optional<placement> into{};
  /// If false, a server with no room fails the call at once with errc::overloaded.
  bool wait_for_room = true;
  time_limit timeout{};
};

struct channel_options {
  /// Messages that may be unacknowledged at once.
  std::size_t window = 16384;
  /// How long opening may take, and how long the window may go without an acknowledgement.
  time_limit timeout{};
  /// Whether to keep trying after the window has timed out. If not, the channel fails.
  bool retry = true;
};

struct write_options {
  /// Once every byte is in place, the peer gets an empty message with this tag.
  std::optional<std::uint64_t> notify{};
  std::optional<std::uint64_t> immediate{};  ///< Goes with that message.
  time_limit timeout{};
};

struct swap_options {
  swap_if when = swap_if::equal;
  time_limit timeout{};
};

/// Faults to put in an endpoint's outgoing packets, for testing a program. Each is a probability.
struct faults {
  double drop = 0;
  double duplicate = 0;
  double reorder = 0;     ///< The packet is held back until after the next, however long that takes.
  double send_error = 0;  ///< The send fails on this host, as with ENOBUFS.
  std::uint64_t seed = 1;
};

/// For operations whose only option is how long they may take.
struct wait_options {
  time_limit timeout{};
};

namespace detail {

template <class... Options>
struct option_list {
  static_assert((std::is_trivially_copyable_v<Options> && ...),
                "g++ 12 destroys a non-trivial member of a braced temporary twice inside co_await");
  template <class T>
  static constexpr bool contains = (std::is_same_v<std::remove_cvref_t<T>, Options> || ...);
};

// Endpoints too are made beside a co_await: `endpoint ep{co_await asio::this_coro::executor, local}`.
using operation_options = option_list<endpoint_options, send_options, recv_options, connect_options, call_options,
                                      channel_options, write_options, swap_options, wait_options>;

}  // namespace detail
}  // namespace uet
