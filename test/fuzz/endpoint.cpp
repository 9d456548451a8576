// Two whole endpoints. The input chooses their operations and what befalls each packet, forgery included.
#include <new>

#include "fuzz/player.hpp"
#include "support/encoding.hpp"

namespace uet::test {
namespace {

constexpr std::array<address, 3> places{{{ip_address::v4({192, 0, 2, 1}), 0, default_port},
                                         {ip_address::v4({192, 0, 2, 2}), 0, default_port},
                                         {ip_address::v4({192, 0, 2, 66}), 0, default_port}}};

/// Changes one field of a packet's headers, which gets further than changing any byte.
class field_changer {
 public:
  explicit field_changer(script& next) : next_(next), to_skip_(next.below(40)) {}

  template <unsigned Bit, unsigned Width, class T>
  void operator()(wire::field<Bit, Width> /*where*/, T& value) {
    if (to_skip_-- != 0) return;
    if constexpr (Width <= 64) {
      const std::uint64_t nearby = static_cast<std::uint64_t>(value) + next_.below(9) - 4;
      value = static_cast<T>(next_.ConsumeBool() ? nearby : next_.ConsumeIntegral<std::uint64_t>());
    }
  }

 private:
  script& next_;
  std::size_t to_skip_;
};

void change_field(bytes& datagram, script& next) {
  wire::packet whole;
  if (!wire::decode(datagram, whole)) return;
  field_changer change{next};
  bytes changed;
  wire::for_each_header(whole, [&]<class Header>(std::string_view /*layer*/, Header header) {
    Header::layout(header, change);
    append_encoded(changed, header);
  });
  changed.insert(changed.end(), whole.data.begin(), whole.data.end());
  datagram = changed;
}

class match {
 public:
  explicit match(script& next) : next_(next) {
    endpoint_options& options = world_.options;
    options.peer_timeout = 1s;
    options.idle_timeout = 200ms;
    options.peer_budget = next.one_of<std::size_t>({1 << 20, 20'000, 0});
    options.eager_limit = next.one_of<std::size_t>({20'000, 2000});
    options.max_payload = next.one_of<std::uint32_t>({8192, 1024});
    options.max_peers = options.max_handlers_per_peer = next.one_of<std::size_t>({100, 2});
    options.spray_batch = next.one_of<std::uint32_t>({64, 1});
    const std::size_t protection = next.below(8);
    options.crc = protection == 6;
    if (protection == 7) {
      options.key_file = "in memory";
      world_.keys.emplace_back();
    }
    for (std::size_t side = 0; side < 2; ++side) restart(side);
  }

  void play() {
    while (next_.remaining_bytes() != 0) step();
    for (const std::unique_ptr<player>& each : players_) each->drain();
    for (const world::parcel& each : world_.parcels) {
      const bool receiver_lives =
          each.receivers_life == players_[0]->life() || each.receivers_life == players_[1]->life();
      require(!world_.honest() || !each.acknowledged || !receiver_lives || each.delivered,
              "an acknowledged message is held");
    }
  }

 private:
  void step() {
    const std::size_t side = next_.below(2);
    switch (next_.below(8)) {
      case 0:
      case 1:
      case 2: return players_[side]->act(next_, *players_[1 - side]);
      case 3:
      case 4: return carry(1 + next_.below(16));
      case 5: return disturb();
      case 6: return wait(next_.one_of<duration>({10us, 1ms, 6ms, 100ms, 500ms}));
      default:
        switch (next_.below(16)) {
          case 0: return restart(side);
          case 1: world_.now += 1min; return;
          case 2: world_.mtu = next_.one_of<std::size_t>({9000, 1472, 600}); return;
          default: return forge();
        }
    }
  }

  void restart(std::size_t side) {
    std::deque<flight> before = world_.flights;
    players_[side].reset();
    if (next_.ConsumeBool()) world_.flights = std::move(before);  // A crash says no goodbye.
    players_[side] = std::make_unique<player>(world_, places[side], places[1 - side], ++lives_);
  }

  void turn() {
    for (const std::unique_ptr<player>& each : players_) each->turn();
  }

  void carry(std::size_t packets) {
    turn();
    for (; packets != 0 && !world_.flights.empty(); --packets) {
      const flight packet = std::move(world_.flights.front());
      world_.flights.pop_front();
      for (std::size_t side = 0; side < 2; ++side) {
        if (packet.to.ip == places[side].ip)
          players_[side]->hear(packet, packet.to.port != default_port ? packet.to.port : 0);
      }
    }
    world_.now += 5us;
    turn();
  }

  void wait(duration time) {
    const time_point end = world_.now + time;
    const bool lossless = next_.ConsumeBool();
    for (int turns = 0; turns < 16 && world_.now < end; ++turns) {
      lossless ? carry(64) : turn();
      if (lossless && !world_.flights.empty()) continue;
      const time_point due = std::min(players_[0]->engine().next_deadline(), players_[1]->engine().next_deadline());
      world_.now = std::max(world_.now, std::min(due, end));
    }
  }

  void disturb() {
    turn();
    if (world_.flights.empty()) return;
    flight& chosen = world_.flights[next_.below(std::min<std::size_t>(world_.flights.size(), 16))];
    switch (next_.below(5)) {
      case 0: chosen.to = {}; break;
      case 1: world_.flights.push_back(chosen); break;
      case 2: std::swap(chosen, world_.flights.back()); break;
      case 3: chosen.marked = true; break;
      default: std::swap(chosen, delayed_);
    }
  }

  void forge() {
    turn();
    flight forgery{places[0], places[1]};
    if (!world_.flights.empty())
      forgery = world_.flights[next_.below(std::min<std::size_t>(world_.flights.size(), 16))];
    bytes& content = forgery.content;
    for (std::size_t changes = 1 + next_.below(3); changes != 0; --changes) {
      switch (next_.below(8)) {
        case 0: content.resize(next_.below(content.size() + 40)); break;
        case 1: content = next_.ConsumeBytes<std::byte>(next_.below(140)); break;
        case 2:
          if (!content.empty())
            content[next_.below(std::min<std::size_t>(content.size(), 140))] ^=
                std::byte{next_.ConsumeIntegral<std::uint8_t>()};
          break;
        case 3: forgery.from = places[2]; break;
        default: change_field(content, next_);
      }
    }
    world_.forged = true;
    world_.flights.push_front(std::move(forgery));
  }

  script& next_;
  world world_;
  flight delayed_;
  unsigned lives_ = 0;
  std::array<std::unique_ptr<player>, 2> players_;
};

}  // namespace
}  // namespace uet::test

// NOLINTBEGIN(cppcoreguidelines-no-malloc, readability-identifier-naming)

// A peer may claim 4 GiB for a message that a receive awaits. Untouched, that costs nothing, except to a sanitizer.
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return size <= std::size_t{32} << 20 ? std::malloc(size) : nullptr;
}
void* operator new(std::size_t size) {
  void* const block = operator new(size, std::nothrow);
  return block != nullptr ? block : throw std::bad_alloc{};
}
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*size*/) noexcept { std::free(block); }

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  uet::test::script next{data, size};
  uet::test::match{next}.play();
  return 0;
}

// NOLINTEND(cppcoreguidelines-no-malloc, readability-identifier-naming)
