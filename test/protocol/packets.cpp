#include "protocol/packets.hpp"

#include <doctest/doctest.h>

#include "ses/addressing.hpp"
#include "wire/padding.hpp"

namespace uet::test {

wire::packet decoded(const sim::datagram& packet) {
  wire::packet whole;
  const bool well_formed = wire::decode(packet.bytes, whole);
  REQUIRE(well_formed);
  return whole;
}

std::size_t padding_of(const sim::datagram& packet) {
  wire::packet whole = decoded(packet);
  return wire::strip_padding(whole);
}

bool any_packet(const sim::datagram& /*packet*/) { return true; }

bool is_message(const sim::datagram& packet) {
  const wire::packet whole = decoded(packet);
  const wire::ses_request* const header = whole.as_request();
  return header != nullptr && header->resource_index != ses::probe_index && header->opcode != wire::opcode::read;
}

bool is_ack(const sim::datagram& packet) { return std::holds_alternative<wire::ack>(decoded(packet).pds); }

bool is_greeting(const sim::datagram& packet) {
  return std::holds_alternative<wire::uud>(decoded(packet).pds) && !is_message(packet);
}

packet_test sent_by(const address& source) {
  return [source](const sim::datagram& packet) { return packet.from == source; };
}

packet_test longer_than(std::size_t size) {
  return [size](const sim::datagram& packet) { return packet.bytes.size() > size; };
}

packet_filter treat(packet_test test, sim::fate chosen, std::size_t skip, std::size_t count) {
  return [test = std::move(test), chosen, skip, count, seen = std::size_t{0}](sim::datagram& packet) mutable {
    if (!test(packet)) return sim::fate{};
    ++seen;
    return seen > skip && seen - skip <= count ? chosen : sim::fate{};
  };
}

packet_filter drop_all(packet_test test) { return treat(std::move(test), dropped, 0, SIZE_MAX); }

packet_filter record(packet_test test, std::vector<sim::datagram>& log, sim::fate chosen) {
  return [test = std::move(test), &log, chosen](sim::datagram& packet) {
    if (!test(packet)) return sim::fate{};
    log.push_back(packet);
    return chosen;
  };
}

void disturb_each_packet(const std::function<void(const packet_filter&)>& story) {
  std::vector<sim::datagram> undisturbed;
  story(record(any_packet, undisturbed));
  REQUIRE(!undisturbed.empty());
  const std::initializer_list<sim::fate> fates = {dropped,
                                                  {.copies = 2},
                                                  {.copies = 2, .extra_delay = 3s},
                                                  {.extra_delay = 30us},
                                                  {.extra_delay = 5ms},
                                                  {.extra_delay = 3s}};
  for (std::size_t victim = 0; victim < undisturbed.size(); ++victim) {
    for (const sim::fate& chosen : fates) {
      INFO("packet ", victim, " in ", chosen.copies, " copies, ", chosen.extra_delay.count(), " ns late");
      story(treat(any_packet, chosen, victim));
    }
  }
}

}  // namespace uet::test
