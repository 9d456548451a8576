#pragma once

#include <uet/detail/byte_ranges.hpp>

#include "base/network.hpp"
#include "wire/padding.hpp"

namespace uet::wire {

/// Part of an operation's bytes, as the data of one packet.
struct data_view {
  const detail::const_ranges* ranges = nullptr;
  std::size_t offset = 0;
  std::size_t size = 0;
  bool fleeting = false;  ///< It may be gone before the flush, so it is copied whatever its size.
  std::uint16_t padding = 0;

  std::size_t padded_size() const { return size + padding; }

  template <class Visit>
  void for_each(Visit&& visit) const {
    if (size != 0) ranges->for_each(offset, size, visit);
    if (padding != 0) visit(std::span{longest_padding}.first(padding));
  }
};

/// Decides whether each packet may leave yet. It runs in the middle of `outbox::add`, so it must not add packets.
class gate {
 public:
  virtual bool admits(const path& to, std::size_t size) = 0;
  /// Takes the packet that was just turned back.
  virtual void hold(const path& to, std::span<const std::byte> packet) = 0;

 protected:
  ~gate() = default;
};

/// A gate that admits the packets for which it has a key, and encrypts them.
class sealer : public gate {
 public:
  /// Completes the packet that was just admitted. `datagram` has room for a TSS header, then `written` bytes that are
  /// in place, then room for `rest` and the tag.
  virtual void seal(std::span<std::byte> datagram, std::size_t written, const data_view& rest) = 0;

 protected:
  ~sealer() = default;
};

}  // namespace uet::wire
