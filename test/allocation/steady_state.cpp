#include "allocation/counting.hpp"
#include "support/backends.hpp"
#include "support/scratch_file.hpp"

namespace uet::test {
namespace {

using namespace std::chrono_literals;

enum class exchange : std::uint8_t { messages, calls, channel, memory };

struct traffic {
  exchange by = exchange::messages;
  std::size_t size = 0;
  int in_flight = 1;
  int rounds = 0;  ///< In each measured stretch.
  bool scattered = false;
  bool crc = false;
  std::optional<file_name> key_file{};
};

/// Echoes messages between two endpoints for as long as its context runs.
class echo_loop {
  /// A handler that ends a round, and starts the next with `next`.
  auto then(void (echo_loop::*next)()) {
    return [this, next](std::error_code error, auto&&... /*results*/) {
      failures_ += error ? 1 : 0;
      count_round();
      (this->*next)();
    };
  }

 public:
  echo_loop(const traffic& shape, const endpoint_options& options)
      : shape_(shape),
        request_(shape.size),
        reply_(shape.size),
        client_(io_, "127.0.0.1:0", options),
        server_(io_, "127.0.0.1:0", options) {
    server_.serve(1, [](message request) { return request; });
    if (shape.by == exchange::channel) {
      client_.open_channel(to_server_, 1, [this](std::error_code /*error*/, channel opened) {
        out_ = std::move(opened);
        stream();
      });
      server_.accept_channel(1, [this](std::error_code /*error*/, channel accepted) { in_ = std::move(accepted); });
      return;
    }
    for (int i = 0; i < shape.in_flight; ++i) {
      serve();
      shape.by == exchange::calls ? call() : shape.by == exchange::memory ? write_read_and_add() : ask();
    }
  }

  /// A busy machine can take a queue to a new depth at any time, and growing it allocates once. Steady allocation would
  /// show in every stretch, so one clean stretch after the warm-up is the proof.
  std::uint64_t fewest_allocations_in_a_stretch() {
    std::uint64_t fewest = ~std::uint64_t{0};
    for (int stretch = 0; stretch < 10 && fewest != 0; ++stretch) {
      left_ = shape_.rounds;
      io_.restart();
      io_.run_for(120s);
      REQUIRE(left_ <= 0);
      fewest = std::min(fewest, allocated_);
    }
    CHECK(failures_ == 0);
    return fewest;
  }

 private:
  void serve() {
    server_.recv([this](std::error_code error, message request) {
      failures_ += error ? 1 : 0;
      const peer client = request.source();
      server_.send(client, std::move(request), asio::detached);
      serve();
    });
  }

  void ask() {
    const auto halves = [](std::vector<char>& whole) {
      return std::array<asio::mutable_buffer, 2>{asio::buffer(whole, whole.size() / 2),
                                                 asio::buffer(whole) + whole.size() / 2};
    };
    const auto answered = [this](std::error_code error, const message_info& /*reply*/) {
      failures_ += error ? 1 : 0;
      count_round();
      ask();
    };
    if (shape_.scattered) {
      client_.send(to_server_, halves(request_), asio::detached);
      client_.recv(halves(reply_), answered);
    } else {
      client_.send(to_server_, request_, {.timeout = 1h}, asio::detached);
      client_.recv(reply_, {.timeout = 1h}, answered);
    }
  }

  void call() { client_.call(to_server_, 1, request_, {.arguments = {1}, .timeout = 1h}, then(&echo_loop::call)); }

  void stream() {
    out_.send(request_, asio::detached);
    out_.flush(asio::detached);
    in_.recv(then(&echo_loop::stream));
  }

  void write_read_and_add() {
    const strided pieces{.length = 64, .stride = 64, .count = shape_.size / 64};
    client_.write(to_server_, memory_.descriptor(), pieces, request_, then(&echo_loop::read_and_add));
  }
  void read_and_add() { client_.read(to_server_, memory_.descriptor(), 0, reply_, then(&echo_loop::add)); }
  void add() { client_.fetch_add(to_server_, memory_.descriptor(), 0, 1, then(&echo_loop::write_read_and_add)); }

  // Asio keeps its spare memory for one call of `run`, so counting starts a little way into each.
  void count_round() {
    if (--left_ == shape_.rounds * 3 / 4) allocated_ = allocations();
    if (left_ != 0) return;
    allocated_ = allocations() - allocated_;
    io_.stop();
  }

  traffic shape_;
  std::vector<char> request_;
  std::vector<char> reply_;
  asio::io_context io_;
  endpoint client_;
  endpoint server_;
  peer to_server_ = client_.peer_at(server_.local_address());
  region memory_ = server_.register_memory(message{shape_.size}, access::all);
  channel out_;
  channel in_;
  int left_ = 0;
  int failures_ = 0;
  std::uint64_t allocated_ = 0;
};

void check_allocates_nothing(const traffic& shape) {
  allocations();
  for (const backend kind : available_backends()) {
    for (const polling mode : {polling::adaptive, polling::never, polling::always}) {
      INFO(std::string{to_string(kind)}, ", polling mode ", static_cast<int>(mode));
      echo_loop loop{shape, {.backend = kind, .polling = mode, .crc = shape.crc, .key_file = shape.key_file}};
      CHECK(loop.fewest_allocations_in_a_stretch() == 0);
    }
  }
}

TEST_CASE("allocation: the count sees both operator new and malloc") {
  const std::uint64_t before = allocations();
  void* volatile block = ::operator new(1);
  ::operator delete(block);
  block = std::malloc(1);  // NOLINT(*-no-malloc)
  std::free(block);        // NOLINT(*-no-malloc)
  const std::uint64_t after = allocations();
  CHECK(after - before == 2);
}

TEST_CASE("allocation: none in a steady ping-pong") { check_allocates_nothing({.size = 64, .rounds = 4000}); }

TEST_CASE("allocation: none in a steady stream of small messages") {
  check_allocates_nothing({.size = 64, .in_flight = 256, .rounds = 40'000});
}

TEST_CASE("allocation: none in steady bulk traffic, eager or by rendezvous") {
  check_allocates_nothing({.size = 256 << 10, .in_flight = 4, .rounds = 200});
  check_allocates_nothing({.size = 3 << 20, .in_flight = 2, .rounds = 24});
}

TEST_CASE("allocation: none in steady calls, channel messages, strided writes, reads and atomics") {
  for (const exchange by : {exchange::calls, exchange::channel, exchange::memory}) {
    CAPTURE(static_cast<int>(by));
    check_allocates_nothing({.by = by, .size = 6400, .rounds = 1000});
  }
}

TEST_CASE("allocation: none with buffer sequences and a CRC") {
  check_allocates_nothing({.size = 20'000, .rounds = 1000, .scattered = true, .crc = true});
}

TEST_CASE("allocation: none with a key" * doctest::skip(!UET_WITH_OPENSSL)) {
  const fresh_key key;
  check_allocates_nothing({.size = 20'000, .rounds = 1000, .scattered = true, .key_file = key.name()});
}

}  // namespace
}  // namespace uet::test
