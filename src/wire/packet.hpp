#pragma once

#include <optional>
#include <span>
#include <variant>

#include "wire/pds_headers.hpp"
#include "wire/ses_headers.hpp"

namespace uet::wire {

/// Every header of one packet. `data` points into the bytes it was decoded from.
struct packet {
  std::variant<uud, request, ack, nack, control, rudi> pds;
  std::variant<std::monostate, ses_request, ses_response> ses;
  std::variant<std::monostate, rendezvous_extension, atomic_extension> extension;
  std::span<const std::byte> data;

  const ses_request* as_request() const { return std::get_if<ses_request>(&ses); }
  const ses_response* as_response() const { return std::get_if<ses_response>(&ses); }
};

/// False for bytes that are cut short or name a reserved type. Any trailer must have been removed.
[[nodiscard]] bool decode(std::span<const std::byte> bytes, packet& out);

/// The header of a request that a switch has cut short. Empty for any other packet.
std::optional<request> decode_trimmed(std::span<const std::byte> bytes);

/// Whether the headers belong together, and their lengths and offsets agree with the data.
[[nodiscard]] bool consistent(const packet& decoded);

/// Shows each header that is present to `visit`, after the prefix of its field names.
template <class Visit>
void for_each_header(const packet& whole, Visit visit) {
  const auto show = [&visit](std::string_view prefix, const auto& headers) {
    std::visit(
        [&]<class Header>(const Header& header) {
          if constexpr (!std::is_same_v<Header, std::monostate>) visit(prefix, header);
        },
        headers);
  };
  show("pds", whole.pds);
  show("ses", whole.ses);
  show(std::holds_alternative<atomic_extension>(whole.extension) ? "amo" : "rndv", whole.extension);
}

}  // namespace uet::wire
