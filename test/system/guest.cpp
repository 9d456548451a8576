// The library is a guest in its user's process, and leaves no mark on it.
#include <fcntl.h>
#include <sys/mman.h>

#include <csignal>

#include "system/loopback.hpp"

namespace uet::test {
namespace {

TEST_CASE_FIXTURE(loopback, "guest: no descriptor of an endpoint is passed on to a child program") {
  const auto before = entries_of("/proc/self/fd");
  endpoint only = open();
  transfer(only, only, 10);
  for (const std::string& name : entries_of("/proc/self/fd")) {
    if (!before.contains(name)) CHECK((fcntl(std::stoi(name), F_GETFD) & FD_CLOEXEC) != 0);
  }
}

/// What a library has no business changing.
std::vector<std::string> process_state() {
  std::vector<std::string> facts;
  for (int number = 1; number < NSIG; ++number) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    facts.push_back(fmt::format("signal {} {}", number, reinterpret_cast<void*>(action.sa_handler)));
  }
  for (char** each = environ; *each != nullptr; ++each) facts.emplace_back(*each);
  facts.push_back(fmt::format("{} threads", entries_of("/proc/self/task").size()));
  return facts;
}

/// How many bytes `action` writes to the standard output and error.
long bytes_printed_by(const std::function<void()>& action) {
  struct redirection {
    redirection(int stream, int to) : number(stream), saved(dup(stream)) { dup2(to, stream); }
    ~redirection() {
      static_cast<void>(std::fflush(nullptr));
      dup2(saved.get(), number);
    }
    int number;
    link::descriptor saved;
  };
  static_cast<void>(std::fflush(nullptr));
  const link::descriptor file{memfd_create("output", MFD_CLOEXEC)};
  {
    const redirection output{STDOUT_FILENO, file.get()};
    const redirection errors{STDERR_FILENO, file.get()};
    action();
  }
  return lseek(file.get(), 0, SEEK_END);
}

TEST_CASE("guest: opening, losing a peer and closing change nothing in the process, and print nothing") {
  backend_under_test();
  const auto state = process_state();
  const auto descriptors = entries_of("/proc/self/fd");
  CHECK(bytes_printed_by([&state] {
          loopback rig;
          const plain_socket silent;
          endpoint client = rig.open(":0", {.peer_timeout = 200ms});
          rig.transfer(client, client, 2 << 20);
          const outcome<peer> connected;
          client.connect(silent.local().to_string(), connected);
          CHECK(rig.wait(connected) == errc::peer_unreachable);
          CHECK(process_state() == state);
          client.close(outcome<>{});
          rig.run_out();
        }) == 0);
  CHECK(process_state() == state);
  CHECK(entries_of("/proc/self/fd") == descriptors);
}

}  // namespace
}  // namespace uet::test
