#pragma once

#include <string_view>
#include <uet/address.hpp>

namespace uet::pmix {

/// This host's address on `network`, as `job_options` describes it, with port 0. Throws errc::invalid_option.
address local_address(std::string_view network, bool job_is_on_one_host);

}  // namespace uet::pmix
