#include <fmt/format.h>

#include "commands.hpp"
#include "running.hpp"

namespace uet::cli {

int info() {
  fmt::print("uet {}\n", version());
  asio::io_context io;
  const auto yes_no = [](bool answer) { return answer ? "yes" : "no"; };
  for (const backend kind : {backend::uring, backend::socket}) {
    try {
      const link_info link = endpoint{io, "127.0.0.1:0", {.backend = kind}}.link();
      fmt::print("{:<7} available; GSO {}, GRO {}\n", to_string(kind), yes_no(link.gso), yes_no(link.gro));
    } catch (const std::system_error& error) {
      fmt::print("{:<7} {}\n", to_string(kind), error.what());
    }
  }
  const link_info chosen = endpoint{io}.link();
  fmt::print("{:<7} {}; {}\n", to_string(backend::verbs), chosen.has_verbs ? "available" : "unavailable", chosen.verbs);
  fmt::print("{:<7} uses {}{}\n", to_string(backend::automatic), chosen.backend,
             chosen.has_verbs ? ", and verbs for the data of peers that have it too" : "");
  fmt::print("receive buffer: {} KiB", chosen.receive_buffer >> 10);
  if (const std::size_t wanted = endpoint_options{}.socket_buffer; chosen.receive_buffer < 2 * wanted) {
    fmt::print("; large transfers gain from `sysctl net.core.rmem_max={}`", wanted);
  }
  fmt::print("\n");
  return 0;
}

}  // namespace uet::cli
