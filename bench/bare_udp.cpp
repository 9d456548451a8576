// The ceiling: the same bytes through a bare UDP socket, polling, with GSO and GRO, and with no reliability at all.
#include <arpa/inet.h>
#include <fmt/core.h>
#include <netinet/udp.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <span>
#include <string>
#include <system_error>
#include <vector>

namespace {

using std::chrono::steady_clock;

constexpr std::size_t header_size = 56;
constexpr std::size_t largest_batch = 65487;
constexpr std::size_t stop_size = 1;

void check(long result, const char* call) {
  if (result < 0) throw std::system_error{errno, std::system_category(), call};
}

class bare_socket {
 public:
  bare_socket(bool listening, const std::string& ip, const std::string& port) {
    sockaddr_in name{.sin_family = AF_INET, .sin_port = htons(static_cast<std::uint16_t>(std::stoi(port)))};
    check(inet_pton(AF_INET, ip.c_str(), &name.sin_addr) - 1, "inet_pton");
    set(SOL_SOCKET, SO_RCVBUF, 4 << 20);
    set(SOL_UDP, UDP_GRO, 1);
    auto* const generic = reinterpret_cast<sockaddr*>(&name);
    if (socklen_t size = sizeof name; listening) {
      check(bind(socket_, generic, size), "bind");
      check(recvfrom(socket_, nullptr, 0, MSG_PEEK, generic, &size), "recvfrom");
    }
    check(connect(socket_, generic, sizeof name), "connect");
  }

  void set(int level, int name, int value) const {
    check(setsockopt(socket_, level, name, &value, sizeof value), "setsockopt");
  }
  void send(std::span<const std::byte> bytes) const { check(::send(socket_, bytes.data(), bytes.size(), 0), "send"); }
  void send(std::span<iovec> parts) const {
    const msghdr header{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
    check(sendmsg(socket_, &header, 0), "sendmsg");
  }
  std::span<const std::byte> poll() {
    return {buffer_.data(),
            static_cast<std::size_t>(std::max(recv(socket_, buffer_.data(), buffer_.size(), MSG_DONTWAIT), 0L))};
  }
  std::span<const std::byte> receive(steady_clock::duration pause = {}) {
    for (;;) {
      if (const auto bytes = poll(); !bytes.empty()) return bytes;
      if (pause == steady_clock::duration::zero()) continue;
      for (const auto end = steady_clock::now() + pause; steady_clock::now() < end;) {}
    }
  }

 private:
  int socket_ = socket(AF_INET, SOCK_DGRAM, 0);
  std::vector<std::byte> buffer_ = std::vector<std::byte>(65536);
};

template <class Step>
double repeat_for(double seconds, Step step) {
  const steady_clock::time_point start = steady_clock::now();
  for (double count = 1;; ++count) {
    step();
    const std::chrono::duration<double> elapsed = steady_clock::now() - start;
    if (elapsed.count() >= seconds) return count / elapsed.count();
  }
}

void ping(bare_socket& socket, std::size_t size, double seconds) {
  const std::vector<std::byte> packet(header_size + size);
  const auto round_trip = [&] {
    socket.send(packet);
    socket.receive();
  };
  fmt::print("{{\"ops_per_s\":{}}}\n", repeat_for(seconds, round_trip));
}

// Copies each payload out once, as any receiver must, and says at the end how much came.
void drain(bare_socket& socket, std::size_t size, std::size_t payload) {
  std::vector<std::byte> message(size);
  std::uint64_t total = 0;
  const std::chrono::microseconds pause{130};  // Reading each batch as it lands would slow the sender.
  for (auto batch = socket.receive(); batch.size() != stop_size; batch = socket.receive(pause)) {
    for (std::size_t at = header_size; at < batch.size(); at += header_size + payload, total += payload) {
      std::memcpy(&message[total % size], &batch[at], payload);
    }
  }
  for (;; socket.receive()) socket.send(std::as_bytes(std::span{&total, 1}));
}

void flood(bare_socket& socket, std::size_t size, std::size_t payload, double seconds) {
  const std::size_t segment = header_size + payload;
  const std::size_t segments = std::min<std::size_t>(largest_batch / segment, 64);
  socket.set(SOL_UDP, UDP_SEGMENT, static_cast<int>(segment));
  std::vector<std::byte> message(size, std::byte{1});
  std::vector<std::byte> packed(segments * segment);
  std::vector<iovec> parts;
  std::size_t offset = 0;
  repeat_for(seconds, [&] {
    parts.clear();
    for (std::size_t at = 0; at != packed.size(); at += segment, offset = (offset + payload) % size) {
      if (payload <= 1280) {
        std::memcpy(&packed[at + header_size], &message[offset], payload);
      } else {
        parts.insert(parts.end(), {{&packed[at], header_size}, {&message[offset], payload}});
      }
    }
    parts.empty() ? socket.send(packed) : socket.send(parts);
  });
  std::span<const std::byte> answer;
  while ((answer = socket.poll()).empty()) socket.send(std::span{packed}.first(stop_size));
  std::uint64_t total = 0;
  std::memcpy(&total, answer.data(), sizeof total);
  const double bytes_per_s = static_cast<double>(total) / seconds;
  fmt::print("{{\"ops_per_s\":{},\"bytes_per_s\":{}}}\n", bytes_per_s / static_cast<double>(size), bytes_per_s);
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> args(argv + 1, argv + argc);
  if (args.size() != 6)
    throw std::invalid_argument{"usage: bare_udp echo|ping|drain|flood IP PORT BYTES PAYLOAD SECONDS"};
  const std::string& role = args[0];
  const std::size_t payload = std::max(std::min(std::stoul(args[3]), std::stoul(args[4])), 1UL);
  const std::size_t size = std::stoul(args[3]) / payload * payload;
  bare_socket socket{role == "echo" || role == "drain", args[1], args[2]};
  while (role == "echo") socket.send(socket.receive());
  if (role == "ping") ping(socket, size, std::stod(args[5]));
  if (role == "drain") drain(socket, size, payload);
  if (role == "flood") flood(socket, size, payload, std::stod(args[5]));
} catch (const std::exception& failure) {
  fmt::print(stderr, "bare_udp: {}\n", failure.what());
  return 1;
}
