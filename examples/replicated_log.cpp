// A log kept in the memory of three processes. An entry is committed once the leader and one follower hold it, so
// either follower may stop, and it catches up when it is back. There is no election: the leader must stay up.
#include <unistd.h>

#include <asio/posix/stream_descriptor.hpp>
#include <asio/read_until.hpp>
#include <asio/redirect_error.hpp>
#include <asio/steady_timer.hpp>
#include <deque>

#include "common.hpp"

using namespace std::chrono_literals;

namespace {

constexpr uet::handler_id log_length = 1;
constexpr uet::channel_id entries = 1;

asio::awaitable<void> follow(uet::endpoint& ep) {
  std::uint64_t length = 0;
  ep.serve(log_length, [&length](const uet::message& /*request*/) { return uet::arguments{length}; });
  for (std::error_code error; error != uet::errc::end_of_channel;) {
    uet::channel from_leader = co_await ep.accept_channel(entries);
    // A channel starts by saying where in the log it begins, which may be before our end.
    const uet::message start = co_await from_leader.recv(asio::redirect_error(asio::use_awaitable, error));
    for (std::uint64_t index = error ? 0 : std::stoull(std::string{start.text()}); !error; ++index) {
      const uet::message entry = co_await from_leader.recv(asio::redirect_error(asio::use_awaitable, error));
      if (!error && index == length) std::cout << ++length << ' ' << printable(entry.text()) << '\n' << std::flush;
    }
  }
  ep.stop_serving(log_length);
  co_await ep.close();
}

class leader {
 public:
  explicit leader(uet::endpoint& ep) : ep_(ep), changed_(ep.get_executor(), asio::steady_timer::time_point::max()) {}

  asio::awaitable<void> append_input() {
    asio::posix::stream_descriptor input{ep_.get_executor(), dup(STDIN_FILENO)};
    std::string text;
    for (std::error_code error; !error;) {
      const std::size_t line = co_await asio::async_read_until(input, asio::dynamic_buffer(text), '\n',
                                                               asio::redirect_error(asio::use_awaitable, error));
      if (!error || !text.empty()) log_.emplace_back(std::string_view{text}.substr(0, line - 1));
      text.erase(0, line);
      changed_.cancel();
    }
    input.native_non_blocking(false);  // The shell shares it.
    while (committed_ < log_.size()) co_await change();
    finished_ = true;
    changed_.cancel();
    // Give a follower that is behind a moment, but do not wait for one that has stopped.
    changed_.expires_after(1s);
    while (feeding_ != 0 && changed_.expiry() > asio::steady_timer::clock_type::now()) co_await change();
    std::error_code left_one_behind;
    co_await ep_.close({.timeout = 100ms}, asio::redirect_error(asio::use_awaitable, left_one_behind));
  }

  /// Each follower is fed at its own pace, by a coroutine of its own.
  asio::awaitable<void> feed(std::string follower) {
    ++feeding_;
    for (bool again = true; again;) {
      try {
        co_await stream_to(follower);
        again = false;
      } catch (const std::system_error& error) {
        const std::error_code cause = error.code();
        if (cause == uet::errc::invalid_address || cause == uet::errc::name_not_found ||
            cause == uet::errc::no_such_handler)
          throw;
        again = !finished_;
        if (again) std::cerr << "replicated_log: " << error.what() << "; trying again\n";
      }
    }
    --feeding_;
    changed_.cancel();
  }

 private:
  asio::awaitable<void> change() {
    std::error_code cancelled;
    co_await changed_.async_wait(asio::redirect_error(asio::use_awaitable, cancelled));
  }

  asio::awaitable<void> stream_to(const std::string& name) {
    const uet::peer follower = co_await ep_.connect(name);
    const uet::message answer = co_await ep_.call(follower, log_length, uet::message{});
    std::uint64_t sent = std::min<std::uint64_t>(answer.arguments()[0], log_.size());
    commit(sent);
    uet::channel out = co_await ep_.open_channel(follower, entries);
    co_await out.send(std::to_string(sent));
    // No count reaches this one, so the wait ends only with the channel, even while there is nothing to send.
    const auto broken = std::make_shared<std::error_code>();
    out.acked(UINT64_MAX, [this, broken](std::error_code error, std::uint64_t /*count*/) {
      *broken = error;
      changed_.cancel();
    });
    while (!finished_ || sent < log_.size()) {
      if (*broken) throw std::system_error{*broken};
      if (sent == log_.size()) {
        co_await change();
        continue;
      }
      const std::uint64_t number = co_await out.send(log_[sent]);
      out.acked(number, [this, length = ++sent](std::error_code error, std::uint64_t /*count*/) {
        if (!error) commit(length);
      });
    }
    co_await out.close();
  }

  void commit(std::uint64_t length) {
    if (length <= committed_) return;
    committed_ = length;
    std::cout << "committed " << length << '\n' << std::flush;
    changed_.cancel();
  }

  uet::endpoint& ep_;
  asio::steady_timer changed_;  // Cancelling it wakes every waiter.
  std::deque<uet::message> log_;
  std::uint64_t committed_ = 0;
  int feeding_ = 0;
  bool finished_ = false;
};

}  // namespace

int main(int argc, char** argv) try {
  const std::string_view role = argc > 1 ? argv[1] : "";
  asio::io_context io;
  if (role == "follow" && argc == 3) {
    uet::endpoint ep(io, argv[2]);
    announce(ep);
    spawn(io.get_executor(), follow(ep));
    io.run();
  } else if (role == "lead" && argc == 4) {
    uet::endpoint ep(io);
    leader log{ep};
    spawn(io.get_executor(), log.feed(argv[2]));
    spawn(io.get_executor(), log.feed(argv[3]));
    spawn(io.get_executor(), log.append_input());
    io.run();
  } else {
    std::cerr << "usage: replicated_log follow ADDR:PORT\n"
                 "       replicated_log lead FOLLOWER FOLLOWER < entries, one to a line\n";
    return 2;
  }
} catch (const std::exception& error) {
  std::cerr << "replicated_log: " << error.what() << '\n';
  return 1;
}
