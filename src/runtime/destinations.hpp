#pragma once

#include <string_view>
#include <uet/address.hpp>
#include <vector>

namespace uet::runtime {

/// Why no endpoint, ours or a peer's, can have this address; empty if one can.
std::string_view unfit_for_endpoint(const address& where);

/// Those of `candidates` that an endpoint bound to `local` can send to, in the form their answers will come from.
/// Throws errc::invalid_address, quoting `text`, if there is none.
std::vector<address> destinations(const address& local, const std::vector<address>& candidates, std::string_view text);

}  // namespace uet::runtime
