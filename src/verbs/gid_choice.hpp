#pragma once

#include <optional>
#include <span>
#include <string>
#include <uet/address.hpp>
#include <uet/options.hpp>

namespace uet::verbs {

/// One entry of one port's GID table. Each port has an empty one too, so that a port with no GID is still seen.
struct gid_entry {
  enum class kind : std::uint8_t { infiniband, roce_v1, roce_v2 };

  std::string device;
  std::uint8_t port = 0;
  std::uint32_t index = 0;
  ip_address gid;
  gid_entry::kind type{};
  bool port_active = false;
  std::uint16_t mtu = 0;
  std::uint16_t lid = 0;

  /// Such as "mlx5_0 port 1, GID 3 (RoCEv2 192.0.2.1), MTU 4096".
  std::string describe() const;
  friend bool operator==(const gid_entry&, const gid_entry&) = default;
};

/// The entry that the options name; else the RoCEv2 one for the local address; else a routable RoCEv2 one; else
/// InfiniBand. Throws errc::backend_unavailable, with the remedy.
gid_entry choose_gid(std::span<const gid_entry> table, const ip_address& local, const endpoint_options& options);
/// The same GID by its value, since it may be at another index after a link has flapped. Throws if it is of no use now.
gid_entry find_again(std::span<const gid_entry> table, const gid_entry& earlier);

std::string text_of(const ip_address& gid);

}  // namespace uet::verbs
