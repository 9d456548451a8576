// Telling packets apart on the simulated network, and filters that single some out.
#pragma once

#include <functional>
#include <uet/sim.hpp>

#include "base/time.hpp"
#include "wire/packet.hpp"

namespace uet::test {

using packet_test = std::function<bool(const sim::datagram&)>;
using packet_filter = std::function<sim::fate(sim::datagram&)>;

inline constexpr sim::fate dropped{.copies = 0};

wire::packet decoded(const sim::datagram& packet);
std::size_t padding_of(const sim::datagram& packet);

bool any_packet(const sim::datagram& packet);
/// A packet of an application's message, or the head of one.
bool is_message(const sim::datagram& packet);
bool is_ack(const sim::datagram& packet);
bool is_greeting(const sim::datagram& packet);
packet_test sent_by(const address& source);
packet_test longer_than(std::size_t size);

/// Gives `chosen` to `count` of the packets that pass `test`, after letting `skip` of them through.
packet_filter treat(packet_test test, sim::fate chosen, std::size_t skip = 0, std::size_t count = 1);
packet_filter drop_all(packet_test test);
/// Copies the packets that pass `test` into `log`, and gives them `chosen`.
packet_filter record(packet_test test, std::vector<sim::datagram>& log, sim::fate chosen = {});

/// Runs `story` once undisturbed, and then again for each packet that took: with it dropped, duplicated, and
/// delayed. The story installs the filter at the point from which packets count.
void disturb_each_packet(const std::function<void(const packet_filter&)>& story);

template <class Header>
void overwrite(sim::datagram& packet, std::size_t offset, const Header& header) {
  packet.bytes.resize(std::max(packet.bytes.size(), offset + header.size()));
  std::array<std::byte, Header::max_size> encoded{};
  wire::encode(header, encoded.data());
  std::copy_n(encoded.data(), header.size(), packet.bytes.data() + offset);
}

}  // namespace uet::test
