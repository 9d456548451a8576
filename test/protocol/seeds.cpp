// Stories written by seeds, and checked against a model of what the library promises.
#include <deque>
#include <random>

#include "protocol/bed.hpp"
#include "support/seeds.hpp"

namespace uet::test {
namespace {

constexpr std::size_t largest_message = 80 * kib;
constexpr std::uint64_t tags = 3;

struct mischief {
  bool interruptions = false;  ///< Cancellation and tiny deadlines.
  bool crashes = false;
};

class story {
 public:
  story(std::uint64_t seed, mischief allowed)
      : random_(seed), allowed_(allowed), bed_(draw_options(), draw_conditions(), seed) {}

  void tell() {
    for (side& each : sides_) begin_life(each);
    const duration span = one_of({20us, 500us, 20'000us});
    for (std::size_t count = 10 + below(30); count != 0; --count) {
      side& from = sides_[below(2)];
      later(within(span), [this, &from] { send(from); });
    }
    for (std::size_t count = allowed_.crashes ? 1 + below(3) : 0; count != 0; --count) {
      side& victim = sides_[below(2)];
      later(within(span + 300us), [this, &victim] { crash(victim); });
    }
    bed_.run_until([this] { return unfinished_ == 0; });

    stopping_ = true;
    bed_.net.run_for(5s);
    for (side& each : sides_) {
      for (const std::function<void()>& cancel : each.cancel_reader) cancel();
    }
    bed_.settle();
    for (std::size_t number = 0; number < letters_.size(); ++number) judge(number);
  }

  void add_counts(endpoint_stats& total) const {
    for (const side& each : sides_) {
      const endpoint_stats own = each.host.stats();
      for (const auto counter :
           {&endpoint_stats::retransmissions, &endpoint_stats::duplicates, &endpoint_stats::rendezvous_sent,
            &endpoint_stats::refusals_received, &endpoint_stats::peer_restarts}) {
        total.*counter += own.*counter;
      }
    }
  }

 private:
  struct side {
    node& host;
    int life = 0;
    bool may_send = false;
    std::size_t sends_waiting = 0;
    std::array<std::function<void()>, tags> cancel_reader;
  };

  struct letter {
    side& to;
    int receiver_life;
    std::size_t size;
    std::uint64_t tag;
    std::error_code result;
    int deliveries = 0;
  };

  std::size_t below(std::size_t limit) { return random_() % limit; }
  bool one_in(std::size_t chances) { return below(chances) == 0; }
  duration within(duration limit) { return duration{below(static_cast<std::size_t>(limit.count()))}; }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }
  side& other(const side& one) { return sides_[&one == sides_.data() ? 1 : 0]; }
  bool interrupt() { return allowed_.interruptions && !stopping_ && one_in(5); }
  duration moment() { return within(one_of({15us, 100us, 2000us})); }
  time_limit draw_timeout() { return interrupt() ? time_limit{moment()} : std::nullopt; }

  endpoint_options draw_options() {
    endpoint_options options;
    options.idle_timeout = one_of({1ms, 2000ms, 2000ms});
    options.peer_budget = one_of({std::size_t{0}, 20 * kib, 200 * kib, options.peer_budget});
    options.eager_limit = one_of({std::size_t{100}, 20 * kib, options.eager_limit});
    options.crc = one_in(4);
    return options;
  }

  sim::conditions draw_conditions() {
    return {.loss = static_cast<double>(below(21)) / 100,
            .duplication = static_cast<double>(below(11)) / 100,
            .reordering = static_cast<double>(below(31)) / 100,
            .mtu = one_of<std::size_t>({1500, 9000, 9000}),
            // It leaves so few starting numbers that two lives of an endpoint would share them.
            .start_near_wrap = !allowed_.crashes && one_in(3)};
  }

  void later(duration time, std::function<void()> action) {
    ++unfinished_;
    bed_.net.after(time, [this, action = std::move(action)] {
      action();
      --unfinished_;
    });
  }

  void crash(side& victim) {
    if (!victim.host.running()) return;
    victim.host.crash();
    ++victim.life;
    victim.may_send = false;
    later(bed_.net.faults.detour + 20us + moment(), [this, &victim] {
      victim.host.start();
      begin_life(victim);
    });
  }

  // Only peers that have met can tell a restart, so where there are crashes each life begins by connecting.
  void begin_life(side& self) {
    const bool by_tag = one_in(2);
    for (std::uint64_t reader = 0; reader < tags; ++reader) {
      const recv_options which{.tag = reader, .ignore = by_tag ? 0 : any_tag};
      later(moment(), [this, &self, reader, which, life = self.life] { read(self, life, reader, which); });
    }
    self.may_send = !allowed_.crashes;
    if (self.may_send) return;
    ++unfinished_;
    self.host.connect(other(self).host.name()).then([this, &self, life = self.life](std::error_code error, peer&) {
      --unfinished_;
      if (self.life != life) return;
      CHECK_MESSAGE(!error, error.message());
      self.may_send = true;
      for (; self.sends_waiting != 0; --self.sends_waiting) send(self);
    });
  }

  void send(side& from) {
    if (!from.may_send) {
      ++from.sends_waiting;
      return;
    }
    const std::size_t number = letters_.size();
    const std::size_t size = below(one_of<std::size_t>({1, 100, 3000, 20 * kib, largest_message}));
    side& to = other(from);
    letters_.push_back({to, to.life, size, below(tags)});
    const send_options how{.tag = letters_.back().tag, .immediate = number, .timeout = draw_timeout()};
    const auto borrowed = one_in(2) ? std::make_shared<scattered>(patterned(size, number), 1 + below(4)) : nullptr;
    const operation<> sending = borrowed ? from.host.send(to.host, *borrowed, how)
                                         : from.host.send(to.host, patterned_message(size, number), how);
    ++unfinished_;
    sending.then([this, number, borrowed](std::error_code error, std::monostate&) {
      letters_[number].result = error;
      --unfinished_;
    });
    if (interrupt()) bed_.net.after(moment(), [sending] { sending.cancel(); });
  }

  void read(side& self, int life, std::size_t reader, recv_options which) {
    if (self.life != life) return;
    which.timeout = draw_timeout();
    const auto carry_on = [this, &self, life, reader, which](std::error_code error) {
      if (error == errc::cancelled && stopping_) return;
      if (error != errc::truncated) check_cause(error);
      bed_.net.after(one_in(3) ? moment() : 0ns, [=, this, &self] { read(self, life, reader, which); });
    };
    self.cancel_reader[reader] = one_in(2) ? read_owned(self, which, carry_on) : read_in_place(self, which, carry_on);
    if (!interrupt()) return;
    bed_.net.after(moment(), [this, cancel = self.cancel_reader[reader]] {
      if (!stopping_) cancel();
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

  std::mt19937_64 random_;
  mischief allowed_;
  bed bed_;
  std::array<side, 2> sides_{{{bed_.a}, {bed_.b}}};
  std::deque<letter> letters_;
  std::size_t unfinished_ = 0;
  bool stopping_ = false;
};

endpoint_stats tell_stories(std::uint64_t count, mischief allowed) {
  endpoint_stats total;
  for_each_seed(count, [&](std::uint64_t seed) {
    story each{seed, allowed};
    each.tell();
    each.add_counts(total);
  });
  return total;
}

}  // namespace

TEST_CASE("seeds: every message arrives once and intact through loss, duplication and reordering") {
  const endpoint_stats total = tell_stories(1000, {});
  CHECK(total.retransmissions > 0);
  CHECK(total.duplicates > 0);
  CHECK(total.rendezvous_sent > 0);
  CHECK(total.refusals_received > 0);
  CHECK(total.peer_restarts == 0);
}

TEST_CASE("seeds: cancellation and tiny deadlines lose nothing and repeat nothing") {
  CHECK(tell_stories(300, {.interruptions = true}).peer_restarts == 0);
}

TEST_CASE("seeds: across crashes no message arrives twice, in part, or against its sender's word") {
  CHECK(tell_stories(300, {.interruptions = true, .crashes = true}).peer_restarts > 0);
}

}  // namespace uet::test
