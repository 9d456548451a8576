#include "protocol/bed.hpp"

namespace uet::test {

scattered::scattered(std::size_t size, std::size_t blocks) {
  blocks_.reserve(blocks);
  for (; blocks != 0; --blocks) {
    const std::size_t share = blocks == 1 ? size : size / (blocks + 1);
    spans_.emplace_back(blocks_.emplace_back(share));
    size -= share;
  }
}

scattered::scattered(const bytes& content, std::size_t blocks) : scattered(content.size(), blocks) {
  const std::byte* next = content.data();
  for (const std::span<std::byte> each : spans_) {
    if (!each.empty()) std::memcpy(each.data(), std::exchange(next, next + each.size()), each.size());
  }
}

bool scattered::starts_with(std::span<const std::byte> expected) const {
  for (const std::span<std::byte> each : spans_) {
    const std::size_t common = std::min(each.size(), expected.size());
    if (!same(each.first(common), expected.first(common))) return false;
    expected = expected.subspan(common);
  }
  return expected.empty();
}

node::node(sim::network& net, const std::string& where, const endpoint_options& chosen)
    : options(chosen), net_(net), where_(address::parse(where)) {
  start();
}

void node::start() { endpoint_.emplace(net_.open(name(), options)); }

void node::crash() {
  net_.crash(std::move(*endpoint_));
  endpoint_.reset();
}

void node::restart() {
  crash();
  start();
}

operation<> node::send(const address& to, message content, const send_options& how) {
  return begun([&](auto& done) { endpoint_->send(handle(to), std::move(content), how, done); });
}

operation<> node::send(const address& to, const scattered& content, const send_options& how) {
  return begun([&](auto& done) { endpoint_->send(handle(to), content.spans(), how, done); });
}

operation<message> node::recv(const recv_options& which) {
  return begun<message>([&](auto& done) { endpoint_->recv(which, done); });
}

operation<message_info> node::recv(const scattered& into, const recv_options& which) {
  return begun<message_info>([&](auto& done) { endpoint_->recv(into.spans(), which, done); });
}

operation<> node::send_datagram(const address& to, message content, const send_options& how) {
  return begun([&](auto& done) { endpoint_->send_datagram(handle(to), std::move(content), how, done); });
}

operation<message> node::recv_datagram(const recv_options& which) {
  return begun<message>([&](auto& done) { endpoint_->recv_datagram(which, done); });
}

operation<peer> node::connect(std::string_view name, const connect_options& how) {
  return begun<peer>([&](auto& done) { endpoint_->connect(name, how, done); });
}

operation<peer_state> node::state_change(const address& other, peer_state last_seen, const wait_options& how) {
  return begun<peer_state>([&](auto& done) { endpoint_->state_change(handle(other), last_seen, how, done); });
}

operation<peer_notice> node::peer_event(const wait_options& how) {
  return begun<peer_notice>([&](auto& done) { endpoint_->peer_event(how, done); });
}

operation<> node::close(const wait_options& how) {
  return begun([&](auto& done) { endpoint_->close(how, done); });
}

void node::keep_receiving(std::function<void(message&)> take, const recv_options& which) {
  recv(which).then([this, take = std::move(take), which](std::error_code error, message& arrived) {
    if (error) return;
    take(arrived);
    if (running()) keep_receiving(take, which);
  });
}

void node::echo() {
  keep_receiving([this](message& request) {
    const address client = request.source().address();
    send(client, std::move(request));
  });
}

bed::bed(const endpoint_options& options, const sim::conditions& faults, std::uint64_t seed)
    : net(seed, faults), a(net, "192.0.2.1", options), b(net, "192.0.2.2", options) {}

// The endpoints say goodbye as they go, when what a filter refers to has gone already.
bed::~bed() { net.filter = nullptr; }

void bed::require_success(std::error_code error) { REQUIRE_MESSAGE(!error, error.message()); }

void bed::get_all(const std::vector<operation<>>& pending) {
  for (const operation<>& each : pending) get(each);
}

void bed::run_until(const std::function<bool()>& done, duration limit) {
  const bool in_time = net.run_until(done, limit);
  REQUIRE(in_time);
}

duration bed::time(const std::function<void()>& action) {
  const time_point start = net.now();
  action();
  return net.now() - start;
}

void bed::connect() {
  get(a.connect(b.name()));
  net.run_for(1ms);
}

void bed::transfer(node& from, node& to, std::size_t size) {
  const auto seed = static_cast<std::uint64_t>(net.now().time_since_epoch().count());
  const operation<message> arrival = to.recv();
  get(from.send(to, patterned_message(size, seed)));
  CHECK(is_patterned(get(arrival), size, seed));
}

void bed::settle() {
  net.run_for(2min);
  CHECK(net.quiet());
  check_holds_nothing(a);
  check_holds_nothing(b);
}

message patterned_message(std::size_t size, std::uint64_t seed) { return message{patterned(size, seed)}; }

bool is_patterned(const message& content, std::size_t size, std::uint64_t seed) {
  return same(content.bytes(), patterned(size, seed));
}

std::size_t count_done(const std::vector<operation<>>& operations) {
  return static_cast<std::size_t>(std::ranges::count_if(operations, &operation<>::done));
}

void check_holds_nothing(const node& each) {
  if (!each.running()) return;
  INFO("at ", each.name());
  const endpoint_stats held = each.stats();
  CHECK(held.contexts == 0);
  CHECK(held.operations == 0);
  CHECK(held.unexpected_bytes == 0);
  CHECK(held.relayed_bytes == 0);
  CHECK(held.queued_bytes == 0);
}

}  // namespace uet::test
