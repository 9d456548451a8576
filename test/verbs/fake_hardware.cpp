#include "verbs/fake_hardware.hpp"

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <netinet/ip.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <bit>
#include <deque>
#include <list>
#include <mutex>
#include <span>
#include <thread>

namespace uet::test {

constexpr std::size_t routing_header_size = 40;

struct fake_context : ibv_context {
  std::deque<ibv_async_event> events;
  int unacknowledged = 0;
};

struct fake_handle : ibv_ah {
  ibv_global_route route;
  int sends = 0;
};

struct fake_pair;

struct fake_completions : ibv_cq {
  std::deque<ibv_wc> entries;
  fake_pair* pair = nullptr;
  bool armed = false;
  unsigned unacknowledged = 0;
};

struct fake_channel : ibv_comp_channel {
  fake_completions* source = nullptr;
};

struct fake_pair : ibv_qp {
  struct send {
    ibv_send_wr request;
    std::span<const std::byte> bytes;
  };
  struct receive {
    std::uint64_t id;
    std::span<std::byte> buffer;
  };

  ibv_qp_cap limits;
  std::uint32_t key = 0;
  std::deque<receive> receives;
  std::deque<send> sends;  ///< A slot is free only once a completion at or after it has been polled.
  std::size_t executed = 0;
  unsigned offered = 0;
};

struct fake_hardware::world {
  std::deque<fake_card> cards;
  std::list<fake_context> contexts;
  std::list<ibv_pd> domains;
  std::list<ibv_mr> registrations;
  std::list<fake_channel> channels;
  std::list<fake_completions> completions;
  std::list<fake_pair> pairs;
  std::uint32_t last_number = 16;
  std::mutex handles_mutex;
  std::list<fake_handle> handles;
  std::thread::id test_thread = std::this_thread::get_id();
};

namespace {

fake_hardware::world* here = nullptr;

fake_card& card_of(const ibv_context* context) { return static_cast<fake_card&>(*context->device); }

template <class Object, class Base>
int destroy(std::list<Object>& all, const Base* one) {
  CHECK(all.remove_if([one](const Object& each) { return &each == one; }) == 1);
  return 0;
}

template <class Object>
Object* refuse(int error) {
  errno = error;
  return nullptr;
}

// Blocking and inherited, as the worst that a provider may hand over.
int open_counter() { return eventfd(0, EFD_SEMAPHORE); }

bool take_one(int counter) {
  eventfd_t unused = 0;
  return eventfd_read(counter, &unused) == 0;
}

std::span<std::byte> bytes_of(const ibv_sge& entry) {
  auto* const start = std::bit_cast<std::byte*>(static_cast<std::uintptr_t>(entry.addr));
  const bool registered = std::ranges::any_of(here->registrations, [&](const ibv_mr& each) {
    auto* const first = static_cast<std::byte*>(each.addr);
    return each.lkey == entry.lkey && start >= first && start + entry.length <= first + each.length;
  });
  if (!registered) FAIL_CHECK("a buffer lies outside its registration");
  return {start, entry.length};
}

void complete(ibv_cq* queue, const ibv_wc& done) {
  auto& own = static_cast<fake_completions&>(*queue);
  if (std::ssize(own.entries) == own.cqe) FAIL_CHECK("a completion queue has overflowed");
  own.entries.push_back(done);
  if (std::exchange(own.armed, false)) eventfd_write(own.channel->fd, 1);
}

void deliver(const fake_card& from, const fake_pair::send& packet) {
  const auto& to = packet.request.wr.ud;
  const ibv_global_route& route = static_cast<fake_handle*>(to.ah)->route;
  const auto target = std::ranges::find(here->pairs, to.remote_qpn, &ibv_qp::qp_num);
  const bool has_source = route.sgid_index < from.gids.size() && from.gids[route.sgid_index];
  if (from.cut || !from.port_active || !has_source || target == here->pairs.end()) return;
  const fake_card& card = card_of(target->context);
  const auto gid = std::bit_cast<ip_address>(route.dgid);
  if (!card.port_active || std::ranges::count(card.gids, gid) == 0 || target->key != to.remote_qkey) return;
  if (target->receives.empty()) return;

  const fake_pair::receive slot = target->receives.front();
  target->receives.pop_front();
  if (routing_header_size + packet.bytes.size() > slot.buffer.size()) {
    return complete(target->recv_cq, {.wr_id = slot.id, .status = IBV_WC_LOC_LEN_ERR});
  }
  // The junk would read as a congestion mark of either family.
  std::ranges::fill(slot.buffer, std::byte{0xff});
  const auto traffic_class = static_cast<std::byte>(route.traffic_class | (from.marks ? IPTOS_ECN_CE : 0));
  gid.is_v4() ? slot.buffer[21] = traffic_class : slot.buffer[1] = traffic_class << 4;
  std::ranges::copy(packet.bytes, slot.buffer.begin() + routing_header_size);
  ibv_wc done{.wr_id = slot.id,
              .opcode = IBV_WC_RECV,
              .byte_len = static_cast<std::uint32_t>(routing_header_size + packet.bytes.size())};
  done.wc_flags = IBV_WC_GRH | IBV_WC_WITH_IMM;
  done.imm_data = packet.request.imm_data;
  complete(target->recv_cq, done);
}

void execute_next(fake_pair& pair) {
  const fake_pair::send& next = pair.sends[pair.executed++];
  fake_card& card = card_of(pair.context);
  if (std::exchange(card.fails_send, false) || pair.state == IBV_QPS_ERR) {
    const bool first = std::exchange(pair.state, IBV_QPS_ERR) != IBV_QPS_ERR;
    return complete(pair.send_cq, {next.request.wr_id, first ? IBV_WC_LOC_QP_OP_ERR : IBV_WC_WR_FLUSH_ERR});
  }
  deliver(card, next);
  if ((next.request.send_flags & IBV_SEND_SIGNALED) != 0) complete(pair.send_cq, {.wr_id = next.request.wr_id});
}

void retire_oldest(fake_pair& pair) {
  --static_cast<fake_handle*>(pair.sends.front().request.wr.ud.ah)->sends;
  pair.sends.pop_front();
}

int post_send(ibv_qp* base, ibv_send_wr* request, ibv_send_wr** refused) {
  auto& pair = static_cast<fake_pair&>(*base);
  fake_card& card = card_of(pair.context);
  ++card.posts;
  for (; request != nullptr; request = request->next) {
    *refused = request;
    if (pair.sends.size() == pair.limits.max_send_wr) FAIL_CHECK("more sends were posted than were granted");
    if (card.refusals != 0 && ++pair.offered % card.refusals == 0) return ENOMEM;
    const auto bytes = request->num_sge != 0 ? bytes_of(*request->sg_list) : std::span<std::byte>{};
    const bool is_inline = (request->send_flags & IBV_SEND_INLINE) != 0;
    if (bytes.size() > (is_inline ? pair.limits.max_inline_data : 128U << card.mtu)) FAIL_CHECK("a send is too long");
    if (request->wr.ud.remote_qpn == 0) FAIL_CHECK("a send names the management queue pair");
    ++card.sends;
    card.inline_sends += is_inline ? 1 : 0;
    card.signalled_sends += (request->send_flags & IBV_SEND_SIGNALED) != 0 ? 1 : 0;
    ++static_cast<fake_handle*>(request->wr.ud.ah)->sends;
    pair.sends.push_back({*request, bytes});
    if (!card.slow) execute_next(pair);
  }
  return 0;
}

int post_recv(ibv_qp* base, ibv_recv_wr* request, ibv_recv_wr** /*refused*/) {
  auto& pair = static_cast<fake_pair&>(*base);
  for (; request != nullptr; request = request->next) {
    if (pair.receives.size() == pair.limits.max_recv_wr) FAIL_CHECK("more receives were posted than were granted");
    pair.receives.push_back({request->wr_id, bytes_of(*request->sg_list)});
  }
  return 0;
}

int poll_cq(ibv_cq* base, int most, ibv_wc* out) {
  auto& queue = static_cast<fake_completions&>(*base);
  fake_pair& pair = *queue.pair;
  if (pair.executed != pair.sends.size()) execute_next(pair);
  int count = 0;
  for (; count < most && !queue.entries.empty(); queue.entries.pop_front()) {
    const ibv_wc& done = out[count++] = queue.entries.front();
    for (bool reached = done.status != IBV_WC_SUCCESS || done.opcode != IBV_WC_SEND; !reached; --pair.executed) {
      reached = pair.sends.front().request.wr_id == done.wr_id;
      retire_oldest(pair);
    }
  }
  return count;
}

int req_notify_cq(ibv_cq* queue, int /*solicited_only*/) {
  if (const auto action = std::exchange(card_of(queue->context).before_arming, {})) action();
  static_cast<fake_completions*>(queue)->armed = true;
  return 0;
}

void fake_devices(verbs::calls& api) {
  api.get_device_list = [](int* count) {
    auto** const list = new ibv_device* [here->cards.size() + 1] {};
    *count = 0;
    for (fake_card& each : here->cards) {
      if (each.present) list[(*count)++] = &each;
    }
    return list;
  };
  api.free_device_list = [](ibv_device** list) { delete[] list; };
  api.open_device = [](ibv_device* device) -> ibv_context* {
    if (const int error = static_cast<fake_card*>(device)->open_error) return refuse<ibv_context>(error);
    fake_context& made = here->contexts.emplace_back();
    made.device = device;
    made.async_fd = open_counter();
    made.ops.post_send = post_send;
    made.ops.post_recv = post_recv;
    made.ops.poll_cq = poll_cq;
    made.ops.req_notify_cq = req_notify_cq;
    return &made;
  };
  api.close_device = [](ibv_context* context) {
    CHECK(static_cast<fake_context*>(context)->unacknowledged == 0);
    close(context->async_fd);
    return destroy(here->contexts, context);
  };
  api.query_device = [](ibv_context* context, ibv_device_attr* limits) {
    limits->max_qp_wr = card_of(context).queue_depth;
    limits->max_cqe = 2 * card_of(context).queue_depth;
    limits->phys_port_cnt = 1;
    return 0;
  };
  api.query_port = [](ibv_context* context, std::uint8_t /*port*/, ibv_port_attr* state) {
    state->state = card_of(context).port_active ? IBV_PORT_ACTIVE : IBV_PORT_DOWN;
    state->active_mtu = card_of(context).mtu;
    state->gid_tbl_len = 16;
    return 0;
  };
  api.query_gid_table = [](ibv_context* context, ibv_gid_entry* table, std::size_t /*room*/, std::uint32_t /*flags*/) {
    ssize_t count = 0;
    for (std::uint32_t index = 0; const std::optional<ip_address>& gid : card_of(context).gids) {
      if (gid) table[count++] = {std::bit_cast<ibv_gid>(*gid), index, 1, IBV_GID_TYPE_ROCE_V2};
      ++index;
    }
    return count;
  };
  api.get_async_event = [](ibv_context* context, ibv_async_event* event) {
    auto& own = static_cast<fake_context&>(*context);
    if (!take_one(own.async_fd)) return -1;
    *event = own.events.front();
    own.events.pop_front();
    ++own.unacknowledged;
    return 0;
  };
  api.ack_async_event = [](ibv_async_event* /*event*/) {
    for (fake_context& each : here->contexts) each.unacknowledged = std::max(each.unacknowledged - 1, 0);
  };
}

void fake_memory(verbs::calls& api) {
  api.is_fork_initialized = [] { return IBV_FORK_DISABLED; };
  api.alloc_pd = [](ibv_context* context) { return &here->domains.emplace_back(ibv_pd{.context = context}); };
  api.dealloc_pd = [](ibv_pd* domain) {
    const std::scoped_lock lock{here->handles_mutex};
    CHECK(std::ranges::count(here->handles, domain, &ibv_ah::pd) == 0);
    CHECK(std::ranges::count(here->registrations, domain, &ibv_mr::pd) == 0);
    return destroy(here->domains, domain);
  };
  api.reg_mr = [](ibv_pd* domain, void* start, std::size_t size, int /*access*/) {
    fake_card& card = card_of(domain->context);
    if (size > card.lockable_bytes - card.locked_bytes) return refuse<ibv_mr>(ENOMEM);
    CHECK(std::bit_cast<std::uintptr_t>(start) % 4096 == 0);
    card.locked_bytes += size;
    return &here->registrations.emplace_back(ibv_mr{domain->context, domain, start, size, 0, ++here->last_number});
  };
  api.dereg_mr = [](ibv_mr* registration) {
    card_of(registration->context).locked_bytes -= registration->length;
    return destroy(here->registrations, registration);
  };
}

void fake_completion_queues(verbs::calls& api) {
  api.create_comp_channel = [](ibv_context* context) -> ibv_comp_channel* {
    return &here->channels.emplace_back(fake_channel{{.context = context, .fd = open_counter()}});
  };
  api.destroy_comp_channel = [](ibv_comp_channel* channel) {
    close(channel->fd);
    return destroy(here->channels, channel);
  };
  api.create_cq = [](ibv_context* context, int size, void* /*tag*/, ibv_comp_channel* channel,
                     int /*vector*/) -> ibv_cq* {
    if (size > 2 * card_of(context).queue_depth) return refuse<ibv_cq>(EINVAL);
    return static_cast<fake_channel*>(channel)->source =
               &here->completions.emplace_back(fake_completions{{.context = context, .channel = channel, .cqe = size}});
  };
  api.destroy_cq = [](ibv_cq* queue) {
    CHECK_MESSAGE(static_cast<fake_completions*>(queue)->unacknowledged == 0, "a real device would block for ever");
    return destroy(here->completions, queue);
  };
  api.get_cq_event = [](ibv_comp_channel* channel, ibv_cq** queue, void** /*tag*/) {
    if (!take_one(channel->fd)) return -1;
    fake_completions* const source = static_cast<fake_channel*>(channel)->source;
    ++source->unacknowledged;
    ++card_of(channel->context).events;
    *queue = source;
    return 0;
  };
  api.ack_cq_events = [](ibv_cq* queue, unsigned count) {
    static_cast<fake_completions*>(queue)->unacknowledged -= count;
  };
}

void fake_queue_pairs(verbs::calls& api) {
  api.create_qp = [](ibv_pd* domain, ibv_qp_init_attr* wanted) -> ibv_qp* {
    const fake_card& card = card_of(domain->context);
    const auto depth = static_cast<int>(std::max(wanted->cap.max_send_wr, wanted->cap.max_recv_wr));
    if (wanted->cap.max_inline_data > card.inline_space || depth > card.queue_depth) return refuse<ibv_qp>(EINVAL);
    return static_cast<fake_completions*>(wanted->send_cq)->pair =
               &here->pairs.emplace_back(fake_pair{{.context = domain->context,
                                                    .send_cq = wanted->send_cq,
                                                    .recv_cq = wanted->recv_cq,
                                                    .qp_num = ++here->last_number},
                                                   wanted->cap});
  };
  api.modify_qp = [](ibv_qp* pair, ibv_qp_attr* attributes, int mask) {
    if (attributes->qp_state != pair->state + 1) return EINVAL;
    pair->state = attributes->qp_state;
    if ((mask & IBV_QP_QKEY) != 0) static_cast<fake_pair*>(pair)->key = attributes->qkey;
    return 0;
  };
  api.destroy_qp = [](ibv_qp* base) {
    for (auto& pair = static_cast<fake_pair&>(*base); !pair.sends.empty();) retire_oldest(pair);
    return destroy(here->pairs, base);
  };
  api.create_ah = [](ibv_pd* domain, ibv_ah_attr* attributes) -> ibv_ah* {
    if (std::this_thread::get_id() == here->test_thread) FAIL_CHECK("a handle is made on the packet path");
    fake_card& target = here->cards.at(attributes->grh.dgid.raw[15] - 1);
    ++target.resolutions;
    target.resolution_stalls.wait(true);
    if (target.resolution_fails) return refuse<ibv_ah>(ETIMEDOUT);
    const std::scoped_lock lock{here->handles_mutex};
    return &here->handles.emplace_back(fake_handle{{.pd = domain}, attributes->grh});
  };
  api.destroy_ah = [](ibv_ah* handle) {
    CHECK_MESSAGE(static_cast<fake_handle*>(handle)->sends == 0, "a handle went before its sends completed");
    const std::scoped_lock lock{here->handles_mutex};
    return destroy(here->handles, handle);
  };
}

}  // namespace

fake_hardware::fake_hardware() : world_(std::make_unique<world>()) {
  here = world_.get();
  for (const auto part : {fake_devices, fake_memory, fake_completion_queues, fake_queue_pairs}) part(calls_);
}

fake_hardware::~fake_hardware() {
  const world& left = *world_;
  CHECK(left.contexts.size() + left.domains.size() + left.channels.size() + left.completions.size() == 0);
  CHECK(left.pairs.empty());
  here = nullptr;
}

fake_card& fake_hardware::add_card() {
  fake_card& card = world_->cards.emplace_back();
  const std::size_t number = world_->cards.size();
  card.transport_type = IBV_TRANSPORT_IB;
  *fmt::format_to(card.name, "fake{}", number - 1) = 0;
  card.gids = {address::parse(fmt::format("fe80::{}", number)).ip,
               address::parse(fmt::format("192.0.2.{}", number)).ip};
  return card;
}

void fake_hardware::raise(fake_card& card, ibv_event_type type, int port) {
  for (fake_context& each : world_->contexts) {
    if (each.device != &card) continue;
    each.events.push_back({.element = {.port_num = port}, .event_type = type});
    eventfd_write(each.async_fd, 1);
  }
}

int fake_hardware::times_open(const fake_card& card) const {
  return static_cast<int>(std::ranges::count(world_->contexts, &card, &ibv_context::device));
}

}  // namespace uet::test
