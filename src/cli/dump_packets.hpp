#pragma once

#include <string_view>
#include <vector>

#include "dump_frames.hpp"
#include "wire/packet.hpp"
#include "wire/tss_header.hpp"

namespace uet::cli {

/// What can be told of one packet in a capture.
struct dissection {
  captured_bytes bytes;
  /// Only those that were captured whole. Empty if the first was not, or if this is no UET packet.
  std::optional<wire::packet> headers;
  std::optional<wire::tss> security;  ///< In place of `headers`, which it hides.
  std::size_t header_size = 0;
  std::optional<captured_bytes> data;  ///< Empty unless every header was read.
  std::string_view note;
};

/// A capture on the sending or receiving host shows a whole GSO or GRO batch as one datagram, without its segment size.
/// This finds that size from the headers, and gives the packets of which anything was captured.
struct batch {
  batch(const captured_bytes& datagram, std::size_t trailer_size);

  std::vector<dissection> packets;
  std::size_t count = 1;  ///< Of packets that were sent.
};

}  // namespace uet::cli
