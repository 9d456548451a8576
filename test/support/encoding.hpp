#pragma once

#include "support/pattern.hpp"
#include "wire/packet.hpp"

namespace uet::test {

template <class Header>
void append_encoded(bytes& out, const Header& header) {
  out.resize(out.size() + header.size());
  wire::encode(header, &out[out.size() - header.size()]);
}

inline bytes encoded(const wire::packet& whole) {
  bytes out;
  wire::for_each_header(whole, [&out](std::string_view /*layer*/, const auto& header) { append_encoded(out, header); });
  out.insert(out.end(), whole.data.begin(), whole.data.end());
  return out;
}

}  // namespace uet::test
