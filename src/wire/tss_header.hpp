#pragma once

#include <optional>
#include <span>

#include "wire/bits.hpp"
#include "wire/codes.hpp"

namespace uet::wire {

/// The transport security header, in its long form, with a source identifier. All that follows it is encrypted.
struct tss {
  static constexpr std::size_t max_size = 16;
  /// The authentication tag that ends the packet.
  static constexpr std::size_t tag_size = 16;

  pds_type type = pds_type::tss;
  bool sp = true;
  bool an = false;
  std::uint32_t sdi = 0;
  std::uint32_t ssi = 0;
  std::uint16_t epoch = 0;
  std::uint64_t counter = 0;

  /// Empty unless `datagram` starts with one.
  static std::optional<tss> parse(std::span<const std::byte> datagram) {
    if (datagram.size() < size()) return std::nullopt;
    tss header;
    const bits::reader reader{datagram.data()};
    layout(header, reader);
    return header.type == pds_type::tss && header.sp ? std::optional{header} : std::nullopt;
  }

  static constexpr std::size_t size() { return max_size; }
  static void layout(auto& h, auto& visit) {
    visit(field<0, 5>{"type"}, h.type);
    visit(field<5, 1>{"sp"}, h.sp);
    visit(field<7, 1>{"an"}, h.an);
    visit(field<8, 24>{"sdi"}, h.sdi);
    visit(field<32, 32>{"ssi"}, h.ssi);
    visit(field<64, 16>{"epoch"}, h.epoch);
    visit(field<80, 48>{"counter"}, h.counter);
  }
};

}  // namespace uet::wire
