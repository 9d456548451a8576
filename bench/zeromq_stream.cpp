// The rate of ordered messages through ZeroMQ over TCP. It reports in the JSON keys of `uet perf`.
#include <fmt/core.h>

#include <chrono>
#include <string>
#include <vector>
#include <zmq.hpp>

namespace {

using std::chrono::steady_clock;
using fractional_seconds = std::chrono::duration<double>;

/// As many as a channel's window holds by default.
constexpr int queued_messages = 16384;
constexpr int sends_per_clock_reading = 1024;

// An empty message ends the stream, and is answered with the count.
void count_messages(zmq::socket_t& socket) {
  std::uint64_t count = 0;
  for (zmq::message_t each; socket.recv(each) && !each.empty();) ++count;
  socket.send(zmq::buffer(std::to_string(count)));
}

std::uint64_t finish_stream(zmq::socket_t& socket) {
  zmq::message_t count;
  if (!socket.send(zmq::const_buffer{}) || !socket.recv(count)) throw std::runtime_error{"the server did not answer"};
  return std::stoull(count.to_string());
}

void stream(zmq::socket_t& socket, std::size_t size, fractional_seconds length) {
  const std::vector<char> bytes(size);
  const steady_clock::time_point began = steady_clock::now();
  while (steady_clock::now() - began < length) {
    for (int i = 0; i < sends_per_clock_reading; ++i) socket.send(zmq::buffer(bytes));
  }
  const auto received = static_cast<double>(finish_stream(socket));
  const double rate = received / fractional_seconds{steady_clock::now() - began}.count();
  fmt::print("{{\"ops_per_s\":{:.1f},\"bytes_per_s\":{:.1f}}}\n", rate, rate * static_cast<double>(size));
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> args(argv + 1, argv + argc);
  const bool is_server = args.size() == 2 && args[0] == "listen";
  if (!is_server && !(args.size() == 4 && args[0] == "connect" && std::stoul(args[2]) != 0)) {
    fmt::print(stderr, "usage: zeromq_stream listen ADDR:PORT | connect ADDR:PORT BYTES SECONDS\n");
    return 2;
  }
  zmq::context_t context;
  zmq::socket_t socket{context, zmq::socket_type::pair};
  socket.set(zmq::sockopt::sndhwm, queued_messages);
  socket.set(zmq::sockopt::rcvhwm, queued_messages);
  if (is_server) {
    socket.bind("tcp://" + args[1]);
    count_messages(socket);
  } else {
    socket.connect("tcp://" + args[1]);
    stream(socket, std::stoul(args[2]), fractional_seconds{std::stod(args[3])});
  }
} catch (const std::exception& failure) {
  fmt::print(stderr, "zeromq_stream: {}\n", failure.what());
  return 1;
}
