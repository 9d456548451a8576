#pragma once

#include <fuzzer/FuzzedDataProvider.h>

#include <deque>
#include <random>
#include <set>

#include "channel/end.hpp"
#include "engine/engine.hpp"
#include "fuzz/require.hpp"
#include "support/pattern.hpp"

namespace uet::test {

/// The fuzzer's input, read as a series of choices.
class script : public FuzzedDataProvider {
 public:
  using FuzzedDataProvider::FuzzedDataProvider;

  std::size_t below(std::size_t count) { return ConsumeIntegralInRange<std::size_t>(0, count - 1); }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }
  std::size_t length() { return one_of<std::size_t>({0, 8, 100, 1024, 1025, 3000, 9000, 17'000, 40'000}); }
  time_limit timeout() { return one_of<time_limit>({{}, {}, {}, 0s, 100us, 50ms}); }
};

struct flight {
  address from;
  address to;
  bytes content;
  bool marked = false;
};

/// What the two players have in common.
struct world {
  struct parcel {
    std::size_t length = 0;
    unsigned receivers_life = 0;
    bool acknowledged = false;
    bool delivered = false;
  };

  /// Without a key, a forged packet may pass for a true one, and then nothing can be promised of the data.
  bool honest() const { return !keys.empty() || !forged; }

  endpoint_options options;
  tss::shared_keys keys;
  time_point now{1h};
  std::size_t mtu = 9000;
  std::deque<flight> flights;
  std::mt19937_64 random;
  std::vector<parcel> parcels;  ///< Each message's immediate data is its index here, and seeds its bytes.
  bool forged = false;
};

/// One life of an endpoint, and an application that does what the script says.
class player final : private packet_sink {
 public:
  player(world& shared, const address& own, const address& other, unsigned life)
      : world_(shared), own_(own), other_(other), life_(life) {
    engine_.set_time(world_.now);
    engine_.dispatcher().set_handler(0, [this](message request, std::uint64_t ticket) {
      engine_.dispatcher().answer(ticket, {request.arguments(), std::move(request)});
    });
    engine_.dispatcher().set_handler(1, [this](message /*request*/, std::uint64_t ticket) { owed_.push_back(ticket); });
    expose(access::all);
  }
  player(const player&) = delete;
  player& operator=(const player&) = delete;
  ~player() {
    engine_.abort();
    run_handlers();
    require(pending_.empty(), "every operation completes");
  }

  core::engine& engine() { return engine_; }
  unsigned life() const { return life_; }

  void hear(const flight& packet, std::uint16_t side_port) {
    const path way{.remote = packet.from, .local = own_.ip, .entropy = side_port};
    engine_.receive({.path = way,
                     .bytes = packet.content,
                     .segment_size = packet.content.size(),
                     .congestion_mark = packet.marked});
  }
  void turn() {
    engine_.set_time(world_.now);
    engine_.fire_timers(world_.now);
    run_handlers();
    engine_.transmit();
  }

  void act(script& next, const player& other) {
    switch (next.below(16)) {
      case 0:
      case 1: return start_send(next, other);
      case 2:
        return start_recv({next.below(3), next.one_of({std::uint64_t{0}, any_tag}), next.ConsumeBool() ? to() : peer{},
                           next.timeout()});
      case 3: return start_recv_into(next);
      case 4: return start_call(next, other);
      case 5: return start_remote_access(next, other);
      case 6: return use_channel(next);
      case 7: return engine_.send_datagram(to(), payload(next.length()), {}, done());
      case 8: return engine_.recv_datagram({.timeout = next.timeout()}, done<message>());
      case 9: return start_connect(next);
      case 10: return cancel(next);
      case 11: return finish_call(next);
      case 12: return expose(next.one_of({access::all, access::read, access::all | access::idempotent}));
      case 13: return engine_.peer_event(done<peer_notice>(), next.timeout());
      case 14: return echo();
      default: return next.below(8) == 0 ? engine_.close(done(), next.timeout()) : void();
    }
  }

  /// Takes every message that the endpoint holds.
  void drain() {
    for (std::size_t before = received_ + 1; std::exchange(before, received_) != received_;) {
      start_recv({.ignore = any_tag, .timeout = 0s});
      turn();
    }
  }

 private:
  static constexpr std::size_t region_size = 20'000;

  void send(std::span<outgoing_batch> batches) override {
    for (outgoing_batch& batch : batches) {
      if (batch.segment_size > world_.mtu) {
        batch.error = make_error_code(std::errc::message_size);
        continue;
      }
      const address source{.ip = own_.ip, .port = batch.path.entropy != 0 ? batch.path.entropy : own_.port};
      batch.for_each_packet(scratch_, [&](std::span<const std::byte> packet) {
        if (world_.flights.size() < 256)
          world_.flights.push_back({source, batch.path.remote, {packet.begin(), packet.end()}});
      });
    }
  }
  std::span<const std::uint16_t> side_ports(std::size_t /*count*/) override {
    static constexpr std::array<std::uint16_t, 3> ports{1, 2, 3};
    return ports;
  }
  route find_route(const address& /*to*/) override { return {own_.ip, world_.mtu}; }

  peer to() const { return engine_.handle_for(other_); }
  static detail::payload payload(std::size_t size, std::uint64_t seed = 0) {
    return detail::payload_of(patterned(size, seed));
  }

  void run_handlers() {
    while (detail::pending* const handler = engine_.pop_ready()) {
      std::erase(pending_, handler);
      handler->invoke();
    }
  }

  /// `sequel` goes with the operation, so a sanitizer sees any later use of the buffers that it holds.
  template <class... Results, class Sequel>
  detail::completion<Results...>& done(Sequel sequel) {
    detail::completion<Results...>& made = task::then<Results...>(std::move(sequel));
    made.internal = false;
    pending_.push_back(&made);
    return made;
  }
  template <class... Results>
  detail::completion<Results...>& done() {
    return done<Results...>([](std::error_code /*error*/, const Results&... /*results*/) {});
  }

  void cancel(script& next) {
    detail::cancellable* const chosen = pending_.empty() ? nullptr : pending_[next.below(pending_.size())]->operation;
    if (chosen != nullptr) chosen->cancel(next.ConsumeBool());
  }

  void start_send(script& next, const player& other) {
    const std::uint64_t serial = world_.parcels.size();
    world_.parcels.push_back({next.length(), other.life_});
    const auto content = std::make_shared<bytes>(patterned(world_.parcels.back().length, serial));
    engine_.send(to(), next.ConsumeBool() ? detail::payload_of(*content) : detail::payload_of(bytes{*content}),
                 {next.below(3), serial, next.timeout()}, done([this, content, serial](std::error_code error) {
                   world::parcel& sent = world_.parcels[serial];
                   sent.acknowledged = !error;
                   require(!world_.honest() || !sent.delivered || may_have_arrived(error),
                           "what arrived is not said not to have");
                 }));
  }

  void check_arrival(const message_info& info, std::span<const std::byte> content) {
    ++received_;
    if (!world_.honest() || !info.immediate) return;
    world::parcel& sent = world_.parcels.at(*info.immediate);
    require(seen_.insert(*info.immediate).second, "a message arrives once");
    require(info.length == sent.length && same(content, patterned(content.size(), *info.immediate)),
            "a message is intact");
    sent.delivered = true;
  }

  void start_recv(const recv_options& which) {
    engine_.recv(which, done<message>([this](std::error_code error, const message& got) {
                   if (!error) check_arrival(got.info(), got.bytes());
                 }));
  }

  void start_recv_into(script& next) {
    const auto room = std::make_shared<bytes>(next.length());
    engine_.recv(detail::mutable_ranges{*room}, {.tag = next.below(3), .timeout = next.timeout()},
                 done<message_info>([this, room](std::error_code error, const message_info& info) {
                   if (error && error != errc::truncated) return;
                   check_arrival(info, std::span{*room}.first(std::min(room->size(), info.length)));
                 }));
  }

  void echo() {
    engine_.recv({.ignore = any_tag}, done<message>([this](std::error_code error, message got) {
                   if (error) return;
                   check_arrival(got.info(), got.bytes());
                   const peer source = got.source();
                   engine_.send(source, detail::payload_of(std::move(got)), {}, done());
                 }));
  }

  void start_connect(script& next) {
    if (const auto begun = engine_.connect("other", "stream", done<peer>(), next.timeout()).lock()) {
      begun->try_addresses({other_});
    }
  }

  void start_call(script& next, const player& other) {
    const auto id = static_cast<handler_id>(next.below(3));
    const std::size_t size = next.length();
    call_options how{.arguments = {1, 2}, .wait_for_room = next.ConsumeBool(), .timeout = next.timeout()};
    if (next.below(4) == 0) how.into = placement{other.region_, next.length()};
    engine_.call(
        to(), id, payload(size), how,
        done<message>([this, size, echoed = id == 0 && !how.into](std::error_code error, const message& answer) {
          require(error || !echoed || !world_.honest() || same(answer.bytes(), patterned(size)), "a reply is intact");
        }));
  }

  void finish_call(script& next) {
    if (owed_.empty() || engine_.closed()) return;
    const std::uint64_t ticket = owed_.back();
    owed_.pop_back();
    next.ConsumeBool() ? engine_.dispatcher().answer(ticket, {.payload = message{next.length()}})
                       : engine_.dispatcher().fail(ticket, "no");
  }

  /// Revokes the last region, and frees its memory.
  void expose(access rights) {
    engine_.regions().revoke(region_.key);
    memory_ = bytes(region_size);
    region_ = {engine_.regions().add(memory_, rights), region_size, rights};
  }

  void start_remote_access(script& next, const player& other) {
    const std::uint64_t offset = next.length();
    const auto room = std::make_shared<bytes>(next.length());
    const auto keep = [room](std::error_code /*error*/) {};
    remote_layout where = next.ConsumeBool() ? remote_layout{offset} : strided{offset, room->size() / 4, 5000, 4};
    switch (next.below(3)) {
      case 0:
        return engine_.write(to(), other.region_, std::move(where), detail::payload_of(*room),
                             {.notify = next.one_of<std::optional<std::uint64_t>>({{}, 1}), .timeout = next.timeout()},
                             done(keep));
      case 1:
        return engine_.read(to(), other.region_, std::move(where), detail::mutable_ranges{*room}, next.timeout(),
                            done(keep));
      default:
        room->resize(sizeof(std::uint64_t));
        return engine_.atomic(
            to(), {other.region_, offset},
            detail::atomic_request::make<std::int64_t>(static_cast<std::uint8_t>(next.below(20)), 3, 0), next.timeout(),
            *room, done(keep));
    }
  }

  void use_channel(script& next) {
    const std::size_t action = next.below(8);
    if (action < 2) {
      const auto slot = std::make_shared<std::shared_ptr<channels::end>>();
      detail::completion<>& opened = done([this, slot](std::error_code /*error*/) {
        if (*slot) channels_.push_back(*slot);
      });
      return action == 0 ? engine_.open_channel(to(), 0, {4, next.timeout(), next.ConsumeBool()}, *slot, opened)
                         : engine_.accept_channel(0, next.timeout(), *slot, opened);
    }
    if (channels_.empty()) return;
    const auto chosen = channels_.begin() + static_cast<std::ptrdiff_t>(next.below(channels_.size()));
    channels::end& end = **chosen;
    switch (action) {
      case 2:
      case 3: return end.send(payload(next.length()), next.timeout(), done<std::uint64_t>());
      case 4:
        return end.recv(next.timeout(), done<message>([this](std::error_code error, const message& got) {
                          require(error || !world_.honest() || same(got.bytes(), patterned(got.size())),
                                  "a channel's message is intact");
                        }));
      case 5: return end.acked(std::nullopt, next.timeout(), done<std::uint64_t>());
      case 6: return end.close(next.timeout(), done<std::uint64_t>());
      default: end.drop(); channels_.erase(chosen);
    }
  }

  world& world_;
  address own_;
  address other_;
  unsigned life_;
  bytes scratch_;
  bytes memory_;
  remote_region region_;
  std::vector<detail::pending*> pending_;
  std::vector<std::uint64_t> owed_;
  std::set<std::uint64_t> seen_;
  std::size_t received_ = 0;
  core::engine engine_{world_.options,
                       world_.keys,
                       *this,
                       {own_, std::size_t{1} << 20},
                       std::ref(world_.random),
                       make_error_code(std::errc::operation_canceled)};
  std::vector<std::shared_ptr<channels::end>> channels_;
};

}  // namespace uet::test
