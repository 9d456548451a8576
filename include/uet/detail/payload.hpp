#pragma once

#include <uet/detail/byte_ranges.hpp>
#include <uet/message.hpp>

namespace uet::detail {

/// The bytes of a sending operation: borrowed, or kept alive by `owner`.
struct payload {
  const_ranges bytes;
  message owner;
};

template <class Bytes>
payload payload_of(Bytes&& bytes) {
  if constexpr (std::is_same_v<Bytes, message>) {
    return {const_ranges{std::as_const(bytes).bytes()}, std::forward<Bytes>(bytes)};
  } else if constexpr (std::is_same_v<std::remove_cvref_t<Bytes>, message>) {
    return {const_ranges{bytes.bytes()}, bytes.share()};
  } else if constexpr (!std::is_reference_v<Bytes> && owns_bytes<std::remove_const_t<Bytes>>) {
    return payload_of(message{ranges_of<const std::byte>(bytes)});  // A temporary could die before the send does.
  } else {
    return {ranges_of<const std::byte>(bytes), {}};
  }
}

}  // namespace uet::detail
