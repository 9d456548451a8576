#include "verbs/workload.hpp"

#include <asio/co_spawn.hpp>
#include <asio/detached.hpp>
#include <set>

#include "support/pattern.hpp"

namespace uet::test {
namespace {

enum : handler_id { echo_call, view_call, region_call };
constexpr channel_id echo_channel = 1;
constexpr std::size_t region_size = std::size_t{2} << 20;

asio::awaitable<void> echo_messages(endpoint& server) {
  for (;;) {
    message request = co_await server.recv({.ignore = any_tag});
    const message_info about = request.info();
    server.send(about.source, std::move(request), {.tag = about.tag}, asio::detached);
  }
}

asio::awaitable<void> echo_channels(endpoint& server) {
  for (;;) {
    channel in = co_await server.accept_channel(echo_channel);
    channel out = co_await server.open_channel(in.peer(), echo_channel);
    for (message next = co_await in.recv(); !next.empty(); next = co_await in.recv()) {
      co_await out.send(std::move(next));
    }
    co_await out.close();
  }
}

/// Makes item number `index`, of a size around those at which packets fill and sending changes its method.
auto items(std::size_t payload, std::size_t largest) {
  return [payload, largest](std::size_t index) {
    const std::array<std::size_t, 8> sizes{1, 64, payload - 1, payload, payload + 1, 3 * payload, 40'000, 200};
    return patterned(index % 32 == 15 ? largest : sizes.at(index % sizes.size()), index);
  };
}

}  // namespace

void start_serving(endpoint& server) {
  auto memory = std::make_shared<region>(server.register_memory(message{region_size}, access::all));
  server.serve(region_call, [memory](const message& /*request*/) { return memory->descriptor().encode(); });
  server.serve(echo_call, [](message request) { return request; });
  server.serve(view_call, [&server](const message& request) {
    const client::server_view view{server.stats(), server.stats(request.source()).on_verbs};
    return message{std::as_bytes(std::span{&view, 1})};
  });
  asio::co_spawn(server.get_executor(), echo_messages(server), asio::detached);
  asio::co_spawn(server.get_executor(), echo_channels(server), asio::detached);
}

std::error_code client::try_connect(const address& server) {
  const outcome<peer> connected;
  own_.connect(server.to_string(), connected);
  aim_at(server);
  return wait(connected);
}

message client::call(handler_id id) {
  const outcome<message> answer;
  own_.call(server_, id, message{}, answer);
  return std::move(require(answer));
}

client::server_view client::ask_server() {
  server_view view;
  std::ranges::copy(call(view_call).bytes(), std::as_writable_bytes(std::span{&view, 1}).begin());
  return view;
}

void client::await_verbs() {
  for (const time_point deadline = std::chrono::steady_clock::now() + patience;
       !ask_server().on_verbs || !path().on_verbs;) {
    if (std::chrono::steady_clock::now() > deadline) FAIL("data is not on verbs: ", path().path_reason);
    io_.run_for(20ms);
  }
}

void client::interrupt(const interruption& midway) {
  const std::uint64_t before = own_.stats().packets_sent;
  run_until(io_, [&] { return own_.stats().packets_sent > before + 24 && path().in_flight != 0; });
  midway();
}

void client::messages(const interruption& midway) {
  constexpr std::size_t count = 64;
  const auto item = items(path().payload_mtu, endpoint_options{}.eager_limit + 5);
  const std::uint64_t before = ask_server().stats.messages_received;
  std::vector<outcome<>> sent(count);
  for (std::size_t index = 0; index < count; ++index) {
    if (index == count / 2) interrupt(midway);
    own_.send(server_, message{item(index)}, {.tag = index}, sent[index]);
  }
  std::set<std::uint64_t> echoed;
  for (const outcome<>& each : sent) {
    require(each);
    const outcome<message> echo;
    own_.recv({.ignore = any_tag}, echo);
    CHECK(echoed.insert(require(echo).tag()).second);
    CHECK(same(echo->bytes(), item(echo->tag())));
  }
  const std::uint64_t after = ask_server().stats.messages_received;
  const std::uint64_t for_asking = ask_server().stats.messages_received - after;
  CHECK(after - before - for_asking == count);
}

void client::calls(const interruption& midway) {
  constexpr std::size_t count = 64;
  const auto item = items(path().payload_mtu, 300'000);
  const std::uint64_t before = ask_server().stats.calls_served;
  std::vector<outcome<message>> answers(count);
  for (std::size_t index = 0; index < count; ++index) {
    if (index == count / 2) interrupt(midway);
    own_.call(server_, echo_call, message{item(index)}, answers[index]);
  }
  for (std::size_t index = 0; index < count; ++index) CHECK(same(require(answers[index]).bytes(), item(index)));
  CHECK(ask_server().stats.calls_served - before == count + 1);
}

void client::channels(const interruption& midway) {
  constexpr std::size_t count = 128;
  const auto item = items(path().payload_mtu, 200'000);
  const outcome<channel> out;
  const outcome<channel> in;
  own_.open_channel(server_, echo_channel, out);
  own_.accept_channel(echo_channel, in);
  require(out);
  require(in);
  for (std::size_t index = 0; index <= count; ++index) {
    if (index == count / 2) interrupt(midway);
    out->send(index < count ? message{item(index)} : message{}, outcome<std::uint64_t>{});
  }
  for (std::size_t index = 0; index <= count; ++index) {
    const outcome<message> next;
    in->recv(next);
    if (index == count) {
      CHECK(wait(next) == errc::end_of_channel);
    } else {
      CHECK(same(require(next).bytes(), item(index)));
    }
  }
}

void client::remote_memory(const interruption& midway) {
  const remote_region memory = remote_region::decode(call(region_call).bytes());
  const outcome<std::uint64_t> start;
  own_.fetch_add(server_, memory, 0, std::uint64_t{0}, start);
  const bytes data = patterned(region_size - 8, require(start));

  const outcome<> written;
  own_.write(server_, memory, 8, data, written);
  std::vector<outcome<std::uint64_t>> additions(64);
  for (const auto& each : additions) {
    if (&each == &additions[additions.size() / 2]) interrupt(midway);
    own_.fetch_add(server_, memory, 0, std::uint64_t{1}, each);
  }
  std::set<std::uint64_t> seen;
  for (const auto& each : additions) seen.insert(require(each));
  require(written);

  bytes back(region_size);
  const outcome<> read;
  own_.read(server_, memory, 0, back, read);
  require(read);
  std::uint64_t total = 0;
  std::memcpy(&total, back.data(), sizeof total);
  CHECK(seen.size() == additions.size());
  CHECK(total == *start + additions.size());
  CHECK(same(std::span{back}.subspan(8), data));
}

void client::work_over_verbs_alone() {
  for (const work kind : every_kind) {
    const endpoint_stats before = own_.stats();
    (this->*kind)([] {});
    const std::uint64_t fewest_packets = 500'000 / path().payload_mtu;
    CHECK(own_.stats().verbs_packets_sent - before.verbs_packets_sent > fewest_packets);
    CHECK(own_.stats().verbs_packets_received - before.verbs_packets_received > fewest_packets);
  }
  // Each side's count of hellos is taken after the count of packets that it must cover.
  const endpoint_stats ours = own_.stats();
  const endpoint_stats theirs = ask_server().stats;
  const std::uint64_t hellos = ask_server().stats.hellos_sent + own_.stats().hellos_sent;
  for (const endpoint_stats& side : {ours, theirs}) {
    CHECK(side.packets_sent - side.verbs_packets_sent <= hellos);
    CHECK(side.verbs_fallbacks + side.verbs_rebuilds + side.verbs_strangers + side.mtu_reductions == 0);
    CHECK(side.dropped_malformed + side.dropped_crc == 0);
  }
}

void client::fail_over(work kind, const interruption& cut, const interruption& heal) {
  await_verbs();
  const endpoint_stats before = own_.stats();
  (this->*kind)(cut);
  // If only the server's way is cut, it may fall back first, and the work end while our own test is still running.
  run_until(io_, [this] { return !path().on_verbs; });
  CHECK(path().path_reason != "the verbs path is proven");
  CHECK(own_.stats().verbs_fallbacks > before.verbs_fallbacks);
  CHECK(own_.stats().mtu_reductions == 0);

  heal();
  await_verbs();
  const endpoint_stats healed = own_.stats();
  calls([] {});
  CHECK(own_.stats().verbs_packets_sent - healed.verbs_packets_sent > 64);
  CHECK(own_.stats().peer_restarts + own_.stats().peer_timeouts == 0);
}

std::string refusal_of_verbs(const std::function<endpoint(backend)>& open) {
  const endpoint fallback = open(backend::automatic);
  const link_info link = fallback.link();
  CHECK(!link.has_verbs);
  CHECK(fallback.stats(fallback.peer_at("127.0.0.1:1")).path_reason == link.verbs);
  std::string complaint = complaint_of(errc::backend_unavailable, [&] { open(backend::verbs); });
  CHECK(mentions(complaint, "verbs: " + link.verbs));
  return complaint;
}

}  // namespace uet::test
