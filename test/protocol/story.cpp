#include "protocol/story.hpp"

namespace uet::test {

// The braces fix the order of the draws.
story::story(std::uint64_t seed, troubles allowed, endpoint_options (*draw_options)(dice&))
    : dice(seed), allowed_(allowed), bed_{draw_options(*this), draw_conditions(), seed} {}

void story::add_counts(endpoint_stats& total) const {
  for (const side& each : sides_) {
    const endpoint_stats own = each.host.stats();
    for (const auto counter :
         {&endpoint_stats::retransmissions, &endpoint_stats::duplicates, &endpoint_stats::rendezvous_sent,
          &endpoint_stats::refusals_received, &endpoint_stats::calls_served, &endpoint_stats::rudi_sent,
          &endpoint_stats::peer_restarts}) {
      total.*counter += own.*counter;
    }
  }
}

void story::play(std::size_t deeds) {
  for (side& each : sides_) start(each);
  const duration span = one_of({20us, 500us, 20'000us});
  for (; deeds != 0; --deeds) {
    side& from = sides_[below(2)];
    later(within(span), [this, &from] { act_when_ready(from); });
  }
  for (std::size_t count = allowed_.crashes ? 1 + below(3) : 0; count != 0; --count) {
    side& victim = sides_[below(2)];
    later(within(span + 300us), [this, &victim] { crash(victim); });
  }
  bed_.run_until([this] { return unfinished_ == 0; }, 5min);
  played_ = true;
}

void story::later(duration time, std::function<void()> action) {
  ++unfinished_;
  bed_.net.after(time, [this, action = std::move(action)] {
    action();
    --unfinished_;
  });
}

sim::conditions story::draw_conditions() {
  return {.loss = static_cast<double>(below(21)) / 100,
          .duplication = static_cast<double>(below(11)) / 100,
          .reordering = static_cast<double>(below(31)) / 100,
          .mtu = one_of<std::size_t>({1500, 9000, 9000}),
          // It leaves so few starting numbers that two lives of an endpoint would share them.
          .start_near_wrap = !allowed_.crashes && one_in(3)};
}

// Only peers that have met can tell a restart, so where there are crashes each life begins by connecting.
void story::start(side& self) {
  begin_life(self);
  self.ready = !allowed_.crashes && one_in(2);
  if (self.ready) return;
  ++unfinished_;
  self.host.connect(other(self).host.name()).then([this, &self, life = self.life](std::error_code error, peer&) {
    --unfinished_;
    if (self.life != life) return;
    CHECK_MESSAGE(!error, error);
    self.ready = true;
    for (; self.deeds_waiting != 0; --self.deeds_waiting) act(self);
  });
}

void story::act_when_ready(side& from) {
  if (from.ready) return act(from);
  ++from.deeds_waiting;
}

void story::crash(side& victim) {
  if (!victim.host.running()) return;
  victim.host.crash();
  ++victim.life;
  victim.ready = false;
  later(bed_.net.faults.detour + 20us + moment(), [this, &victim] {
    victim.host.start();
    start(victim);
  });
}

}  // namespace uet::test
