// Stories of messages alone, in every way of sending and receiving them, checked against what the library promises.
#include <deque>

#include "protocol/story.hpp"

namespace uet::test {
namespace {

constexpr std::size_t largest_message = 80 * kib;
constexpr std::uint64_t tags = 3;

class message_story final : public story {
 public:
  message_story(std::uint64_t seed, troubles allowed) : story(seed, allowed, draw_options) {}

  void tell() {
    play(10 + below(30));
    bed_.net.run_for(5s);
    for (const auto& readers : cancel_reader_) {
      for (const std::function<void()>& cancel : readers) cancel();
    }
    bed_.settle();
    for (std::size_t number = 0; number < letters_.size(); ++number) judge(number);
  }

 private:
  struct letter {
    side& to;
    int receiver_life;
    std::size_t size;
    std::uint64_t tag;
    std::error_code result;
    int deliveries = 0;
  };

  static endpoint_options draw_options(dice& roll) {
    endpoint_options options;
    options.idle_timeout = roll.one_of({1ms, 2000ms, 2000ms});
    options.peer_budget = roll.one_of({std::size_t{0}, 20 * kib, 200 * kib, options.peer_budget});
    options.eager_limit = roll.one_of({std::size_t{100}, 20 * kib, options.eager_limit});
    options.crc = roll.one_in(4);
    return options;
  }

  void begin_life(side& self) override {
    const bool by_tag = one_in(2);
    for (std::uint64_t reader = 0; reader < tags; ++reader) {
      const recv_options which{.tag = reader, .ignore = by_tag ? 0 : any_tag};
      later(moment(), [this, &self, reader, which, life = self.life] { read(self, life, reader, which); });
    }
  }

  void act(side& from) override {
    const std::size_t number = letters_.size();
    const std::size_t size = below(one_of<std::size_t>({1, 100, 3000, 20 * kib, largest_message}));
    side& to = other(from);
    letters_.push_back({to, to.life, size, below(tags)});
    const send_options how{.tag = letters_.back().tag, .immediate = number, .timeout = draw_timeout()};
    const auto borrowed = one_in(2) ? std::make_shared<scattered>(patterned(size, number), 1 + below(4)) : nullptr;
    const operation<> sending = borrowed ? from.host.send(to.host, *borrowed, how)
                                         : from.host.send(to.host, patterned_message(size, number), how);
    follow(sending,
           [this, number, borrowed](std::error_code error, std::monostate&) { letters_[number].result = error; });
  }

  void read(side& self, int life, std::size_t reader, recv_options which) {
    if (self.life != life) return;
    which.timeout = draw_timeout();
    const auto carry_on = [this, &self, life, reader, which](std::error_code error) {
      if (error == errc::cancelled && played()) return;
      if (error != errc::truncated) check_cause(error);
      bed_.net.after(one_in(3) ? moment() : 0ns, [=, this, &self] { read(self, life, reader, which); });
    };
    std::function<void()>& cancel = cancel_reader_[self.index][reader];
    cancel = one_in(2) ? read_owned(self, which, carry_on) : read_in_place(self, which, carry_on);
    if (!interrupt()) return;
    bed_.net.after(moment(), [this, cancel] {
      if (!played()) cancel();
    });
  }

  using sequel = std::function<void(std::error_code)>;

  std::function<void()> read_owned(side& self, const recv_options& which, const sequel& carry_on) {
    const operation<message> reading = self.host.recv(which);
    reading.then([this, &self, which, carry_on](std::error_code error, message& arrived) {
      if (!error) CHECK(same(arrived.bytes(), note_delivery(self, which, arrived.info())));
      carry_on(error);
    });
    return [reading] { reading.cancel(); };
  }

  std::function<void()> read_in_place(side& self, const recv_options& which, const sequel& carry_on) {
    const std::size_t room = one_in(4) ? below(one_of({std::size_t{1}, largest_message})) : largest_message;
    const auto into = std::make_shared<scattered>(room, 1 + below(4));
    const operation<message_info> reading = self.host.recv(*into, which);
    reading.then([this, &self, which, carry_on, into, room](std::error_code error, message_info& info) {
      if (!error || error == errc::truncated) {
        const bytes expected = note_delivery(self, which, info);
        CHECK(into->starts_with(std::span{expected}.first(std::min(room, expected.size()))));
        CHECK(!error == (info.length <= room));
      }
      carry_on(error);
    });
    return [reading] { reading.cancel(); };
  }

  /// Gives the bytes that were sent.
  bytes note_delivery(side& self, const recv_options& which, const message_info& info) {
    const std::size_t number = info.immediate.value();
    letter& sent = letters_.at(number);
    ++sent.deliveries;
    CHECK(&sent.to == &self);
    CHECK(info.length == sent.size);
    CHECK(info.tag == sent.tag);
    CHECK(((info.tag ^ which.tag) & ~which.ignore) == 0);
    return patterned(sent.size, number);
  }

  void check_cause(std::error_code error) const {
    const bool explained = !error ||
                           (allowed_.interruptions && (error == errc::cancelled || error == errc::timed_out)) ||
                           (allowed_.crashes && error == errc::peer_restarted);
    CHECK_MESSAGE(explained, error.message());
  }

  void judge(std::size_t number) const {
    const letter& sent = letters_[number];
    INFO("message ", number, " of ", sent.size, " bytes: ", sent.result.message());
    check_cause(sent.result);
    CHECK(sent.deliveries <= 1);
    if (!sent.result && sent.to.life == sent.receiver_life) CHECK(sent.deliveries == 1);
    if (!may_have_arrived(sent.result)) CHECK(sent.deliveries == 0);
  }

  std::array<std::array<std::function<void()>, tags>, 2> cancel_reader_;  ///< For each side.
  std::deque<letter> letters_;
};

}  // namespace

TEST_CASE("seeds: every message arrives once and intact through loss, duplication and reordering") {
  const endpoint_stats total = tell_stories<message_story>(1000, {});
  CHECK(total.retransmissions > 0);
  CHECK(total.duplicates > 0);
  CHECK(total.rendezvous_sent > 0);
  CHECK(total.refusals_received > 0);
  CHECK(total.peer_restarts == 0);
}

TEST_CASE("seeds: cancellation and tiny deadlines lose nothing and repeat nothing") {
  CHECK(tell_stories<message_story>(300, {.interruptions = true}).peer_restarts == 0);
}

TEST_CASE("seeds: across crashes no message arrives twice, in part, or against its sender's word") {
  CHECK(tell_stories<message_story>(300, {.interruptions = true, .crashes = true}).peer_restarts > 0);
}

}  // namespace uet::test
