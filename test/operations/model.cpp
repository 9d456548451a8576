// Stories written by seeds, which mix every operation and are checked against a model of what each promises.
#include <deque>

#include "operations/rig.hpp"
#include "protocol/story.hpp"

namespace uet::test {
namespace {

constexpr handler_id prompt_handler = 1;
constexpr handler_id slow_handler = 2;
constexpr std::size_t most_deeds = 40;
// A region is a counter, and then a slot for each deed.
constexpr std::size_t slot_size = 24 * kib;
constexpr std::size_t region_size = 8 + most_deeds * slot_size;

class mixed_story final : public story {
 public:
  mixed_story(std::uint64_t seed, troubles allowed) : story(seed, allowed, draw_options) {}

  void tell() {
    play(most_deeds);
    bed_.net.run_for(1min);
    for (side& each : sides_) each.host.close();
    bed_.settle();
    for (const deed& each : deeds_) judge(each);
    for (const life& each : lives_) judge(each);
  }

 private:
  enum class kind : std::uint8_t { send, call, long_call, write, notified_write, read, add, stream };

  struct life {
    const side& owner;
    int number;
    region memory;

    bool ended() const { return owner.life != number; }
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

  static endpoint_options draw_options(dice& roll) {
    endpoint_options options;
    options.idle_timeout = roll.one_of({5ms, 2000ms, 2000ms});
    options.peer_budget = roll.one_of({20 * kib, 200 * kib, options.peer_budget});
    options.eager_limit = roll.one_of({std::size_t{100}, options.eager_limit});
    options.max_handlers_per_peer = roll.one_of({std::size_t{1}, options.max_handlers_per_peer});
    return options;
  }

  /// Also checks that a failure has a cause that this story allows.
  template <class Result>
  void follow(const operation<Result>& pending, const typename operation<Result>::sequel& next) {
    story::follow(pending, [this, next](std::error_code error, Result& result) {
      check_cause(error);
      next(error, result);
    });
  }

  void begin_life(side& self) override {
    const access rights = one_in(2) ? access::all : access::all | access::idempotent;
    latest_[self.index] =
        &lives_.emplace_back(self, self.life, self.host->register_memory(message{region_size}, rights));
    self.host.keep_receiving([this](message& arrived) { note_arrival(arrived.immediate().value(), arrived); });
    serve(self.host, prompt_handler, [this](message request) { return handle(std::move(request)); });
    serve_later(self.host, slow_handler, [this](message request) { return handle_slowly(std::move(request)); });
    keep_accepting(self.host);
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

  void act(side& from) override {
    node& self = from.host;
    const address to = other(from).host;
    const std::uint64_t number = deeds_.size();
    const auto what = static_cast<kind>(below(8));
    deed& it = deeds_.emplace_back(number, what, *latest_[other(from).index],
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
    call_options how{.arguments = {it.number}, .wait_for_room = !one_in(4), .timeout = timeout};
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
    if (it.admitted == 0 || (allowed_.interruptions && one_in(20))) {
      it.out = {};
    } else if (!one_in(6)) {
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
      if (is_call || (is_received && !it.target.ended())) CHECK(it.arrivals == 1);
    }
  }

  static void judge_stream(const deed& it) {
    const auto received = static_cast<std::uint64_t>(it.arrivals);
    CHECK(received <= it.admitted);
    if (it.ending == errc::end_of_channel) CHECK((it.closed && received == it.admitted));
    if (it.target.ended()) return;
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

  std::deque<life> lives_;
  std::array<life*, 2> latest_{};  ///< Of each side.
  std::deque<deed> deeds_;
};

TEST_CASE("model: every operation keeps its promise through loss, duplication and reordering") {
  const endpoint_stats total = tell_stories<mixed_story>(200, {});
  CHECK(total.retransmissions > 0);
  CHECK(total.calls_served > 0);
  CHECK(total.rudi_sent > 0);
}

TEST_CASE("model: and through cancellation and tiny deadlines") {
  CHECK(tell_stories<mixed_story>(200, {.interruptions = true}).peer_restarts == 0);
}

TEST_CASE("model: and across restarts") {
  CHECK(tell_stories<mixed_story>(200, {.interruptions = true, .crashes = true}).peer_restarts > 0);
}

}  // namespace
}  // namespace uet::test
