#include "wire/padding.hpp"

#include <algorithm>
#include <cstring>

namespace uet::wire {

std::optional<std::size_t> unpadded_length(const packet& decoded) {
  if (!std::holds_alternative<request>(decoded.pds)) return std::nullopt;
  if (const ses_response* const response = decoded.as_response()) return response->payload_length;
  const ses_request* const header = decoded.as_request();
  if (header == nullptr || !header->eom || header->ie || !header->carries_its_data()) return std::nullopt;
  return header->som ? header->request_length : header->payload_length;
}

std::size_t padding_run(std::span<const std::byte> bytes) {
  return static_cast<std::size_t>(std::ranges::mismatch(bytes, longest_padding).in1 - bytes.begin());
}

std::size_t strip_padding(packet& decoded) {
  const std::optional<std::size_t> length = unpadded_length(decoded);
  if (!length || *length >= decoded.data.size()) return 0;
  const std::span<const std::byte> rest = decoded.data.subspan(*length);
  if (rest.size() > longest_padding.size() || std::memcmp(rest.data(), longest_padding.data(), rest.size()) != 0)
    return 0;
  decoded.data = decoded.data.first(*length);
  return rest.size();
}

}  // namespace uet::wire
