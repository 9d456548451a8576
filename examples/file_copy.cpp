// Copies one file over a channel, with a progress bar and a checksum.
#include <isa-l/crc64.h>
#include <unistd.h>

#include <asio/redirect_error.hpp>
#include <filesystem>
#include <fstream>

#include "common.hpp"

using namespace std::chrono_literals;

namespace {

constexpr uet::channel_id blocks = 1;
constexpr std::size_t block_size = std::size_t{1} << 20;
/// The sender gives its checksum as immediate data, and the receiver answers with its own.
constexpr std::uint64_t checksum_tag = 1;

std::uint64_t checksum(std::uint64_t so_far, const uet::message& block) {
  return crc64_ecma_refl(so_far, reinterpret_cast<const unsigned char*>(block.data()), block.size());
}

std::system_error file_error(const std::string& what) { return {errno, std::generic_category(), what}; }

void show_progress(std::uint64_t done, std::uint64_t total) {
  constexpr std::size_t width = 40;
  if (isatty(STDERR_FILENO) == 0) return;
  const std::size_t percent = done >= total ? 100 : 100 * done / total;
  const std::size_t filled = percent * width / 100;
  std::cerr << "\r[" << std::string(filled, '#') << std::string(width - filled, ' ') << "] " << percent << '%'
            << (done >= total ? "\n" : "");
}

asio::awaitable<void> send_file(uet::endpoint& ep, std::string where, std::string path) {
  const std::uint64_t size = std::filesystem::file_size(path);
  std::ifstream file{path, std::ios::binary};
  if (!file) throw file_error("cannot open " + path);
  const uet::peer receiver = co_await ep.connect(where, {.timeout = 5s});
  uet::channel out = co_await ep.open_channel(receiver, blocks, {.window = 8});

  std::uint64_t sum = 0;
  for (std::uint64_t done = 0; done < size;) {
    uet::message block{std::min<std::size_t>(block_size, size - done)};
    if (!file.read(reinterpret_cast<char*>(block.data()), static_cast<std::streamsize>(block.size()))) {
      throw std::runtime_error{"cannot read all of " + path};
    }
    sum = checksum(sum, block);
    done += block.size();
    const std::uint64_t number = co_await out.send(std::move(block));
    // The bar shows what the receiver holds, not what has merely been queued.
    out.acked(number, [done, size](std::error_code error, std::uint64_t /*count*/) {
      if (!error) show_progress(done, size);
    });
  }
  co_await out.close();
  co_await ep.send(receiver, uet::message{}, {.tag = checksum_tag, .immediate = sum});
  const uet::message verdict = co_await ep.recv({.tag = checksum_tag, .from = receiver});
  if (verdict.immediate() != sum) throw std::runtime_error{"the receiver's checksum differs"};
  std::cout << "copied " << size << " bytes, CRC-64 " << std::hex << sum << '\n';
  co_await ep.close();
}

// The file gets its name only once it is known to be whole.
asio::awaitable<void> receive_file(uet::endpoint& ep, std::string path) {
  const std::string partial = path + ".part";
  std::ofstream file{partial, std::ios::binary};
  if (!file) throw file_error("cannot create " + partial);
  announce(ep);
  uet::channel in = co_await ep.accept_channel(blocks);

  std::uint64_t sum = 0;
  std::error_code error;
  while (!error && file) {
    const uet::message block = co_await in.recv(asio::redirect_error(asio::use_awaitable, error));
    sum = checksum(sum, block);
    file << block.text();
  }
  if (!file.flush()) throw file_error("cannot write " + partial);
  if (error != uet::errc::end_of_channel) throw std::system_error{error, partial + " is incomplete"};

  const uet::message claim = co_await ep.recv({.tag = checksum_tag, .from = in.peer()});
  if (claim.immediate() == sum) std::filesystem::rename(partial, path);
  co_await ep.send(in.peer(), uet::message{}, {.tag = checksum_tag, .immediate = sum});
  if (claim.immediate() != sum) throw std::runtime_error{"the sender's checksum differs; see " + partial};
  std::cout << "received " << path << ", CRC-64 " << std::hex << sum << '\n';
  co_await ep.close();
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string_view role = argc == 4 ? argv[1] : "";
  if (role != "send" && role != "receive") {
    std::cerr << "usage: file_copy receive ADDR:PORT FILE\n       file_copy send ADDR:PORT FILE\n";
    return 2;
  }
  asio::io_context io;
  uet::endpoint ep(io, role == "receive" ? argv[2] : ":0");
  spawn(io.get_executor(), role == "send" ? send_file(ep, argv[2], argv[3]) : receive_file(ep, argv[3]));
  io.run();
} catch (const std::exception& error) {
  std::cerr << "file_copy: " << error.what() << '\n';
  return 1;
}
