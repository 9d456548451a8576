#pragma once

#include <uet/options.hpp>

#include "tss/keys.hpp"

namespace uet::runtime {

/// The keys that `options` ask for, if any. Throws errc::invalid_option, naming the file and what is wrong with it.
tss::shared_keys read_keys(const endpoint_options& options);

}  // namespace uet::runtime
