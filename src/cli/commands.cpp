#include "commands.hpp"

#include <cerrno>
#include <cstdio>
#include <uet/format.hpp>

namespace uet::cli {

endpoint endpoint_settings::open(asio::io_context& io, std::string_view local) const {
  endpoint_options chosen = options;
  chosen.verbs_device = verbs_device;
  endpoint opened{io, local, chosen};
  if (verbose) opened.set_log([](const log_entry& entry) { fmt::print(stderr, "{}\n", entry); });
  return opened;
}

void flush_output() {
  if (std::fflush(stdout) != 0) throw std::system_error{errno, std::system_category(), "cannot write the output"};
}

}  // namespace uet::cli
