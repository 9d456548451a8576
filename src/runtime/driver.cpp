#include "runtime/driver.hpp"

#include <asio/error.hpp>
#include <asio/io_context.hpp>
#include <asio/post.hpp>
#include <bit>

#include "runtime/driver_registry.hpp"
#include "runtime/key_file.hpp"

namespace uet::runtime {
namespace {

constexpr int reads_per_turn = 8;
constexpr std::size_t packets_per_turn = 256;
/// ACKs leave at the end of the turn. One for a sender's whole window would have the two sides work by turns.
constexpr duration reading_per_turn = 100us;
/// What they send leaves at the end of the turn, so a long turn would leave the peer idle.
constexpr std::size_t handlers_per_turn = 256;
constexpr std::size_t bulky_batch = std::size_t{32} << 10;
/// A packet that comes while we are going round through Asio waits for it, so we poll for a while between rounds.
constexpr duration polling_slice = 12us;

}  // namespace

struct driver::posted_turn {
  using allocator_type = detail::cached_allocator<std::byte>;
  static allocator_type get_allocator() { return {}; }

  void operator()() const {
    self->posted_ = false;
    self->wake();
  }

  std::shared_ptr<driver> self;
};

void driver::check(const endpoint_options& options) {
  const auto require = [](bool holds, const char* rule) {
    if (!holds) throw std::system_error{failure(errc::invalid_option, rule)};
  };
  require(std::has_single_bit(options.max_payload) && options.max_payload >= 1024 &&
              options.max_payload <= wire::max_payload,
          "max_payload must be 1024, 2048, 4096 or 8192");
  require(options.source_ports >= 1 && options.source_ports <= 256, "source_ports must be from 1 to 256");
  require(options.spray_batch >= 1 && options.spray_batch <= 64, "spray_batch must be from 1 to 64");
  require(options.dscp < 64, "dscp must be below 64");
  require(options.job < 1U << 24, "job must be below 2^24");
  require(options.pid_on_fep < 1U << 12, "pid_on_fep must be below 4096");
  require(options.resource_index < ses::first_reserved_index, "resource_index must be below 4080");
  require(options.peer_timeout.value_or(1ms) >= 1ms, "peer_timeout must be at least 1 ms, or empty for never");
  require(options.idle_timeout >= 1ms, "idle_timeout must be at least 1 ms");
  require(options.max_peers != 0 && options.max_operations != 0, "max_peers and max_operations must not be 0");
  require(options.max_handlers != 0 && options.max_handlers_per_peer != 0, "the limits on handlers must not be 0");
}

std::shared_ptr<driver> driver::open(const asio::any_io_executor& executor, std::unique_ptr<host> world,
                                     const endpoint_options& options) {
  auto opened = std::make_shared<driver>(private_key{}, executor, std::move(world), options);
  opened->registry_ = &asio::use_service<driver_registry>(asio::query(executor, asio::execution::context));
  opened->registry_->add(opened);
  opened->post_turn();
  return opened;
}

driver::driver(private_key /*key*/, asio::any_io_executor executor, std::unique_ptr<host> world,
               const endpoint_options& options)
    : executor_(std::move(executor)),
      work_(asio::prefer(executor_, asio::execution::outstanding_work.tracked)),
      host_(std::move(world)),
      local_(host_->link().local_address()),
      link_info_(host_->link().info()),
      engine_(
          options, read_keys(options), *this, {local_, link_info_.receive_buffer}, [this] { return host_->random(); },
          asio::error::operation_aborted),
      policy_(options.polling) {
  read_clock();
  if (options.capture_file)
    capture_ = std::make_unique<link::capture>(options.capture_file->view(), options.capture_limit, local_, now_,
                                               engine_.log());
}

driver::~driver() {
  if (registry_ != nullptr) registry_->remove(*this);
  engine_.abort();
}

void driver::send(std::span<outgoing_batch> batches) {
  if (host_) faults_.active() ? faults_.send(batches, host_->link()) : host_->link().send(batches);
  if (host_ && capture_) capture_->record_sent(batches, *this, host_->now());
}

route driver::find_route(const address& to) { return host_ ? host_->link().find_route(to) : route{}; }

std::span<const std::uint16_t> driver::side_ports(std::size_t count) {
  return host_ ? host_->link().side_ports(count) : std::span<const std::uint16_t>{};
}

endpoint_stats driver::stats() const {
  endpoint_stats all = engine_.stats();
  host_ ? host_->link().report(all) : void(static_cast<link_stats&>(all) = link_counters_);
  all.injected_faults = faults_.count();
  return all;
}

void driver::set_log(log_sink sink) {
  with_engine(std::nullopt, [&](core::engine& engine) {
    engine.log().set_wanted(sink != nullptr);
    reporter_ = sink ? std::make_shared<reporter>(std::move(sink), local_, stats()) : nullptr;
    engine.log().note(log_level::info, "open on " + to_string(link_info_));
  });
}

void driver::read_clock() {
  if (host_) engine_.set_time(now_ = host_->now());
}

// With the context gone there is nowhere to run a handler, so they are destroyed as that would have done.
void driver::post_turn() {
  if (registry_ == nullptr) {
    while (detail::pending* const handler = engine_.pop_ready()) handler->discard();
    return;
  }
  posted_ = true;
  // A type-erased executor ignores our allocator, and Asio's own forgets its spare memory between calls of `run_one`.
  using plain = asio::io_context::executor_type;
  if (executor_.target_type() == typeid(plain)) {
    asio::post(*executor_.target<plain>(), posted_turn{shared_from_this()});
  } else {
    asio::post(executor_, posted_turn{shared_from_this()});
  }
}

void driver::wake() {
  if (std::exchange(running_, true)) return;  // A handler is running the context from inside our turn.
  try {
    run();
  } catch (...) {  // From a handler. It goes to the caller of `run`, who may carry on, or never come back.
    running_ = false;
    engine_.transmit();
    if (!posted_) post_turn();
    throw;
  }
  running_ = false;
}

void driver::run() {
  read_clock();
  const bool alone =
      registry_ != nullptr && registry_->size() == 1;  // Or we might be waiting for the very next handler.
  const time_point slice_end = alone && !policy_.core_is_shared() ? now_ + polling_slice : now_;
  bool active = turn();
  while (!active && polling_ && now_ < slice_end) {
    read_clock();
    active = turn();
  }
  if (engine_.closed()) release_host();
  if (capture_) capture_->flush();
  if (reporter_) report();

  bool again = engine_.has_work() || (host_ && host_->link().backlogged());
  if (host_ && policy_.keep_polling(now_)) {
    if (!std::exchange(polling_, true)) {
      host_->stay_awake();
      host_->link().begin_polling();
    }
    if (alone && !again && policy_.should_yield(now_)) {
      const time_point before = host_->now();
      host_->yield();
      policy_.on_yield(before, host_->now());
    }
    again = true;
  } else {
    polling_ = false;
  }
  if (posted_) return;
  if (again || (host_ && !host_->link().prepare_to_sleep())) {
    post_turn();
  } else if (host_) {
    host_->sleep(*this, std::min(engine_.next_deadline(), reporter_ ? reporter_->next_review() : never));
  }
}

// Packets come before timers, so that a pause of our own is not taken for the peer's silence.
bool driver::turn() {
  const time_point started = now_;
  handlers_left_ = handlers_per_turn;
  std::size_t events = receive();
  events += engine_.fire_timers(started);
  run_handlers();
  events += handlers_per_turn - handlers_left_;
  if (events == 0 && !engine_.has_work()) return false;
  read_clock();
  engine_.transmit();
  read_clock();
  policy_.on_activity(started, now_);
  if (reporter_) reporter_->on_activity(now_);
  engine_.turn_took(now_ - started);
  return true;
}

std::size_t driver::receive() {
  if (polling_ && unread_.empty() && now_ < std::min(next_read_, engine_.next_deadline())) return 0;
  const time_point started = now_;
  std::size_t packets = take_unread();
  for (int reads = 0; host_ && reads < reads_per_turn && packets < packets_per_turn; ++reads) {
    if (reads != 0) read_clock();  // Or a round trip would seem shorter than it was.
    if (now_ - started > reading_per_turn && engine_.next_deadline() > started) break;
    unread_ = host_->link().receive();
    packets += take_unread();
    if (host_ && !host_->link().backlogged()) break;
  }
  if (packets == 0 || !polling_) return packets;
  const duration pause = engine_.take_pause();
  // A verbs device drops what its posted receives cannot hold.
  next_read_ = fast_path() == nullptr && !host_->link().backlogged() ? now_ + pause : now_;
  return packets;
}

std::size_t driver::take_unread() {
  std::size_t packets = 0;
  while (!unread_.empty()) {
    const incoming_batch& batch = std::exchange(unread_, unread_.subspan(1)).front();
    if (capture_) capture_->record_received(batch, host_->now());
    packets += engine_.receive(batch);
    // A loop of receives then has its next one posted, and the message that follows is not copied twice.
    if (batch.bytes.size() >= bulky_batch) run_handlers();
  }
  return packets;
}

void driver::run_handlers() {
  if (engine_.closed()) release_host();  // The port is free by the time `close` completes.
  if (reporter_) report();               // First, since a handler that learns of a failure may end the program.
  for (; handlers_left_ != 0; --handlers_left_) {
    detail::pending* const handler = engine_.pop_ready();
    if (handler == nullptr) break;
    handler->invoke();
  }
}

void driver::report() {
  if (!host_ || reporter_->next_review() <= now_) reporter_->review(stats(), engine_.log());
  // The sink may replace itself or destroy the endpoint, so it is looked up and held anew for each line.
  while (const std::optional<task::journal::line> line = engine_.log().take()) {
    if (const std::shared_ptr<reporter> held = reporter_) held->deliver(*line);
  }
}

void driver::release_host() {
  if (!host_) return;
  host_->link().report(link_counters_);
  unread_ = {};
  host_.reset();
  capture_.reset();
  polling_ = false;
  if (!running_ && !posted_) post_turn();  // Before the work is given up, or the context might stop first.
  work_ = {};
}

void driver::abandon() {
  reporter_.reset();
  with_engine(std::nullopt, [](core::engine& engine) { engine.abort(); });
  release_host();
}

void driver::shut_down() {
  registry_ = nullptr;
  posted_ = false;
  abandon();
  executor_ = {};
}

}  // namespace uet::runtime
