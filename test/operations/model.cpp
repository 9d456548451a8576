// Stories written by seeds, which mix every operation and are checked against a model of what each promises.
#include <deque>
#include <random>

#include "operations/rig.hpp"
#include "support/seeds.hpp"

namespace uet::test {
namespace {

constexpr handler_id prompt_handler = 1;
constexpr handler_id slow_handler = 2;
constexpr std::size_t most_deeds = 40;
// A region is a counter, and then a slot for each deed.
constexpr std::size_t slot_size = 24 * kib;
constexpr std::size_t region_size = 8 + most_deeds * slot_size;

struct troubles {
  bool interruptions = false;  ///< Cancellation and tiny deadlines.
  bool crashes = false;
};

class mixed_story {
 public:
  mixed_story(std::uint64_t seed, troubles allowed)
      : random_(seed), allowed_(allowed), bed_(draw_options(), draw_conditions(), seed) {}

  void tell() {
    for (side& each : sides_) begin_life(each);
    const duration span = one_of({50us, 1000us, 20'000us});
    for (std::size_t count = most_deeds; count != 0; --count) {
      later(within(span), [this, &from = sides_[below(2)]] { act(from); });
    }
    for (std::size_t count = allowed_.crashes ? 1 + below(2) : 0; count != 0; --count) {
      later(within(span + 300us), [this, &victim = sides_[below(2)]] { crash(victim); });
    }
    bed_.run_until([this] { return unfinished_ == 0; }, 5min);
    bed_.net.run_for(1min);
    for (side& each : sides_) each.host.close();
    bed_.settle();
    for (const deed& each : deeds_) judge(each);
    for (const life& each : lives_) judge(each);
  }

  void add_counts(endpoint_stats& total) const {
    for (const side& each : sides_) {
      for (const auto counter : {&endpoint_stats::retransmissions, &endpoint_stats::calls_served,
                                 &endpoint_stats::rudi_sent, &endpoint_stats::peer_restarts}) {
        total.*counter += each.host.stats().*counter;
      }
    }
  }

 private:
  enum class kind : std::uint8_t { send, call, long_call, write, notified_write, read, add, stream };

  struct life {
    region memory;
    bool ended = false;
  };

  struct side {
    node& host;
    life* now = nullptr;
    bool ready = false;
    std::size_t deeds_waiting = 0;
  };

  /// One operation, or one channel from opening to closing. Its number is its seed, its slot and its bit of the
  /// counter.
  struct deed {
    std::uint64_t number;
    kind what;
    life& target;
    bytes content;
    std::error_code result;
    int arrivals = 0;  ///< Deliveries, handler runs or notices; for a channel, messages received.

    channel out;
    channel in;
    std::uint64_t admitted = 0;
    std::uint64_t acknowledged = 0;
    bool closed = false;
    std::error_code ending;

    std::uint64_t offset() const { return 8 + number * slot_size; }
    std::span<std::byte> slot() const { return target.memory.bytes().subspan(offset(), content.size()); }
    bytes piece(std::uint64_t index) const { return patterned(content.size() / index, number + index); }
  };

  std::size_t below(std::size_t limit) { return random_() % limit; }
  duration within(duration limit) { return duration{below(static_cast<std::size_t>(limit.count()))}; }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }
  duration moment() { return within(one_of({15us, 100us, 2000us})); }
  bool interrupt() { return allowed_.interruptions && below(6) == 0; }
  time_limit draw_timeout() { return interrupt() ? time_limit{moment()} : std::nullopt; }
  side& other(const side& one) { return sides_[&one == sides_.data() ? 1 : 0]; }

  endpoint_options draw_options() {
    endpoint_options options;
    options.idle_timeout = one_of({5ms, 2000ms, 2000ms});
    options.peer_budget = one_of({20 * kib, 200 * kib, options.peer_budget});
    options.eager_limit = one_of({std::size_t{100}, options.eager_limit});
    options.max_handlers_per_peer = one_of({std::size_t{1}, options.max_handlers_per_peer});
    return options;
  }

  sim::conditions draw_conditions() {
    return {.loss = static_cast<double>(below(21)) / 100,
            .duplication = static_cast<double>(below(11)) / 100,
            .reordering = static_cast<double>(below(31)) / 100,
            .mtu = one_of<std::size_t>({1500, 9000, 9000})};
  }

  void later(duration time, std::function<void()> action) {
    ++unfinished_;
    bed_.net.after(time, [this, action = std::move(action)] {
      action();
      --unfinished_;
    });
  }

  /// Awaits an operation, and perhaps cancels it.
  template <class Result>
  void follow(const operation<Result>& pending, const typename operation<Result>::sequel& next) {
    ++unfinished_;
    pending.then([this, next](std::error_code error, Result& result) {
      --unfinished_;
      check_cause(error);
      next(error, result);
    });
    if (interrupt()) bed_.net.after(moment(), [pending] { pending.cancel(); });
  }

  void crash(side& victim) {
    if (!victim.host.running()) return;
    victim.host.crash();
    victim.now->ended = true;
    victim.ready = false;
    later(bed_.net.faults.detour + 20us + moment(), [this, &victim] {
      victim.host.start();
      begin_life(victim);
    });
  }

  // Only peers that have met can tell a restart, so each life begins by connecting.
  void begin_life(side& self) {
    const access rights = below(2) == 0 ? access::all : access::all | access::idempotent;
    life& born = lives_.emplace_back(self.host->register_memory(message{region_size}, rights));
    self.now = &born;
    self.host.keep_receiving([this](message& arrived) { note_arrival(arrived.immediate().value(), arrived); });
    serve(self.host, prompt_handler, [this](message request) { return handle(std::move(request)); });
    serve_later(self.host, slow_handler, [this](message request) { return handle_slowly(std::move(request)); });
    keep_accepting(self.host);
    ++unfinished_;
    self.host.connect(other(self).host.name()).then([this, &self, &born](std::error_code error, peer&) {
      --unfinished_;
      if (born.ended) return;
      CHECK_MESSAGE(!error, error);
      self.ready = true;
      for (; self.deeds_waiting != 0; --self.deeds_waiting) act(self);
    });
  }

  void note_arrival(std::uint64_t number, const message& arrived) {
    deed& done = deeds_.at(number);
    ++done.arrivals;
    const bool in_region = done.what == kind::long_call || done.what == kind::notified_write;
    CHECK(same(in_region ? done.slot() : arrived.bytes(), done.content));
  }

  reply handle(message request) {
    note_arrival(request.arguments()[0], request);
    return mirror(std::move(request));
  }

  asio::awaitable<reply> handle_slowly(message request) {
    reply answer = handle(std::move(request));
    co_await bed_.net.sleep(moment());
    co_return answer;
  }

  void act(side& from) {
    if (!from.ready) {
      ++from.deeds_waiting;
      return;
    }
    node& self = from.host;
    const address to = other(from).host;
    const std::uint64_t number = deeds_.size();
    deed& it = deeds_.emplace_back(number, static_cast<kind>(below(8)), *other(from).now,
                                   patterned(below(one_of<std::size_t>({100, 3000, slot_size})), number));
    const remote_region target = it.target.memory.descriptor();
    const time_limit timeout = draw_timeout();
    // The buffer is freed on completion, so that a sanitizer sees any later use.
    const auto buffer = std::make_shared<bytes>(it.content);
    const auto note = [&it, buffer](std::error_code error, auto& /*result*/) { it.result = error; };
    switch (it.what) {
      case kind::send:
        return follow(self.send(to, message{it.content}, {.immediate = number, .timeout = timeout}), note);
      case kind::call:
      case kind::long_call: return start_call(self, to, it, timeout);
      case kind::write: return follow(write(self, to, target, it.offset(), *buffer, {.timeout = timeout}), note);
      case kind::notified_write: {
        const std::size_t half = buffer->size() / 2;
        const std::array halves{extent{it.offset(), half}, extent{it.offset() + half, buffer->size() - half}};
        return follow(write(self, to, target, halves, *buffer, {0, number, timeout}), note);
      }
      case kind::read:
        std::ranges::copy(it.content, it.slot().begin());
        std::ranges::fill(*buffer, std::byte{});
        return follow(read(self, to, target, it.offset(), *buffer, {timeout}),
                      [&it, buffer](std::error_code error, std::monostate&) {
                        if (!error) CHECK(same(*buffer, it.content));
                      });
      case kind::add:
        return follow(fetch_add(self, to, target, 0, std::uint64_t{1} << number, {timeout}),
                      [&it](std::error_code error, std::uint64_t& old) {
                        it.result = error;
                        CHECK((old >> it.number & 1) == 0);
                      });
      case kind::stream: return start_stream(self, to, it);
    }
  }

  void start_call(node& self, const address& to, deed& it, time_limit timeout) {
    call_options how{.arguments = {it.number}, .wait_for_room = below(4) != 0, .timeout = timeout};
    if (it.what == kind::long_call) how.into = placement{it.target.memory.descriptor(), it.offset()};
    follow(call(self, to, one_of({prompt_handler, slow_handler}), message{it.content}, how),
           [&it, how](std::error_code error, message& answer) {
             it.result = error;
             if (how.wait_for_room) CHECK(error != errc::overloaded);
             if (!error) CHECK(answer.arguments() == how.arguments);
             if (!error && !how.into) CHECK(same(answer.bytes(), it.content));
           });
  }

  // A channel's first message is the number of its deed.
  void start_stream(node& self, const address& to, deed& it) {
    follow(open_channel(self, to, 1, {.window = 1 + below(4)}), [this, &it](std::error_code error, channel& opened) {
      if (error) return;
      it.out = std::move(opened);
      if (it.out.try_send(std::to_string(it.number))) it.admitted = 1;
      feed(it);
    });
  }

  void feed(deed& it) {
    if (it.admitted == 0 || (allowed_.interruptions && below(20) == 0)) {
      it.out = {};
    } else if (below(6) != 0) {
      follow(put(it.out, message{it.piece(it.admitted)}, {draw_timeout()}),
             [this, &it](std::error_code error, std::uint64_t& number) {
               if (!error) CHECK(number == ++it.admitted);
               feed(it);
             });
    } else {
      it.closed = true;
      follow(close(it.out), [&it](std::error_code error, std::uint64_t& count) {
        it.result = error;
        it.acknowledged = count;
        if (!error) CHECK(count == it.admitted);
        it.out = {};
      });
    }
  }

  void keep_accepting(node& host) {
    accept_channel(host, 1).then([this, &host](std::error_code failed, channel& accepted) {
      if (failed) return;
      const auto in = std::make_shared<channel>(std::move(accepted));
      take(*in).then([this, in](std::error_code error, message& first) {
        if (error) return;
        deed& it = deeds_.at(std::stoul(std::string{first.text()}));
        CHECK(++it.arrivals == 1);
        it.in = std::move(*in);
        drain(it);
      });
      if (host.running()) keep_accepting(host);
    });
  }

  void drain(deed& it) {
    const time_limit timeout = draw_timeout();
    take(it.in, {timeout}).then([this, &it](std::error_code error, message& arrived) {
      if (!error) CHECK(same(arrived.bytes(), it.piece(static_cast<std::uint64_t>(it.arrivals++))));
      if (!error || error == errc::timed_out) return bed_.net.after(moment(), [this, &it] { drain(it); });
      it.ending = error;
      it.in = {};
    });
  }

  void check_cause(std::error_code error) const {
    const bool interrupted = error == errc::cancelled || error == errc::timed_out;
    const bool crashed = error == errc::cancelled || error == errc::closed || error == errc::peer_restarted ||
                         error == errc::bad_key || error == errc::channel_broken;
    const bool explained =
        !error || error == errc::overloaded || (allowed_.interruptions && interrupted) || (allowed_.crashes && crashed);
    CHECK_MESSAGE(explained, error);
  }

  void judge(const deed& it) const {
    INFO("deed ", it.number, " of kind ", static_cast<int>(it.what), ", ", it.content.size(), " bytes: ", it.result);
    if (it.what == kind::stream) return judge_stream(it);
    CHECK(it.arrivals <= 1);
    const bool writes = it.what == kind::write || it.what == kind::notified_write;
    if (!may_have_arrived(it.result)) {
      CHECK(it.arrivals == 0);
      if (writes) CHECK(all_zero(it.slot()));
    } else if (!it.result) {
      if (writes) CHECK(same(it.slot(), it.content));
      const bool is_call = it.what == kind::call || it.what == kind::long_call;
      const bool is_received = it.what == kind::send || it.what == kind::notified_write;
      if (is_call || (is_received && !it.target.ended)) CHECK(it.arrivals == 1);
    }
  }

  static void judge_stream(const deed& it) {
    const auto received = static_cast<std::uint64_t>(it.arrivals);
    CHECK(received <= it.admitted);
    if (it.ending == errc::end_of_channel) CHECK((it.closed && received == it.admitted));
    if (it.target.ended) return;
    CHECK(received >= it.acknowledged);
    if (received != 0) CHECK(it.ending);
    if (it.closed && !it.result) CHECK(it.ending == errc::end_of_channel);
  }

  // Each add has a bit of its own, so one applied twice shows as a bit missing and another that nobody set.
  void judge(const life& lived) const {
    std::uint64_t certain = 0;
    std::uint64_t possible = 0;
    for (const deed& each : deeds_) {
      if (each.what != kind::add || &each.target != &lived) continue;
      if (!each.result) certain |= std::uint64_t{1} << each.number;
      if (may_have_arrived(each.result)) possible |= std::uint64_t{1} << each.number;
    }
    std::uint64_t counter = 0;
    std::memcpy(&counter, lived.memory.bytes().data(), sizeof counter);
    CHECK((counter & certain) == certain);
    CHECK((counter | possible) == possible);
  }

  std::mt19937_64 random_;
  troubles allowed_;
  bed bed_;
  std::array<side, 2> sides_{{{bed_.a}, {bed_.b}}};
  std::deque<life> lives_;
  std::deque<deed> deeds_;
  std::size_t unfinished_ = 0;
};

endpoint_stats tell_mixed_stories(troubles allowed) {
  endpoint_stats total;
  for_each_seed(200, [&](std::uint64_t seed) {
    mixed_story each{seed, allowed};
    each.tell();
    each.add_counts(total);
  });
  return total;
}

TEST_CASE("model: every operation keeps its promise through loss, duplication and reordering") {
  const endpoint_stats total = tell_mixed_stories({});
  CHECK(total.retransmissions > 0);
  CHECK(total.calls_served > 0);
  CHECK(total.rudi_sent > 0);
}

TEST_CASE("model: and through cancellation and tiny deadlines") {
  CHECK(tell_mixed_stories({.interruptions = true}).peer_restarts == 0);
}

TEST_CASE("model: and across restarts") {
  CHECK(tell_mixed_stories({.interruptions = true, .crashes = true}).peer_restarts > 0);
}

}  // namespace
}  // namespace uet::test
