#pragma once

#include <asio/any_io_executor.hpp>
#include <memory>

#include "engine/engine.hpp"
#include "link/capture.hpp"
#include "link/fault_injector.hpp"
#include "runtime/host.hpp"
#include "runtime/poll_policy.hpp"
#include "runtime/reporter.hpp"

namespace uet::runtime {

class driver_registry;

/// Runs one engine's turns on an Asio executor. It outlives its endpoint until the last handler has run.
class driver final : public std::enable_shared_from_this<driver>, private packet_sink {
  struct private_key {};

 public:
  /// Throws errc::invalid_option, naming the option.
  static void check(const endpoint_options& options);
  static std::shared_ptr<driver> open(const asio::any_io_executor& executor, std::unique_ptr<host> world,
                                      const endpoint_options& options);
  driver(private_key /*key*/, asio::any_io_executor executor, std::unique_ptr<host> world,
         const endpoint_options& options);
  driver(const driver&) = delete;
  driver& operator=(const driver&) = delete;
  ~driver();

  const asio::any_io_executor& executor() const { return executor_; }
  core::engine& engine() { return engine_; }
  /// Null once the endpoint has closed.
  host* world() const { return host_.get(); }
  const address& local_address() const { return local_; }
  const link_info& link() const { return link_info_; }
  endpoint_stats stats() const;

  void set_log(log_sink sink);
  void inject_faults(const faults& chosen) { faults_.configure(chosen); }

  /// Lets `action` change the engine, and sees that a turn follows. A timeout is counted from this moment.
  template <class Action>
  void with_engine(time_limit timeout, Action action) {
    if (timeout) read_clock();
    action(engine_);
    if (!running_ && !posted_) post_turn();
  }

  /// Runs turns now. For the host, when a sleep ends.
  void wake();
  /// The endpoint is going away.
  void abandon();
  /// The execution context is going away: handlers are destroyed without being called.
  void shut_down();

 private:
  struct posted_turn;

  void send(std::span<outgoing_batch> batches) override;
  route find_route(const address& to) override;
  std::span<const std::uint16_t> side_ports(std::size_t count) override;
  fabric* fast_path() override { return host_ && !engine_.closed() ? host_->link().fast_path() : nullptr; }

  void read_clock();
  void post_turn();
  void run();
  bool turn();
  std::size_t receive();
  std::size_t take_unread();
  void run_handlers();
  void report();
  void release_host();

  asio::any_io_executor executor_;
  asio::any_io_executor work_;  ///< Keeps the context running while the endpoint is open.
  std::unique_ptr<host> host_;
  address local_;
  link_info link_info_;
  link_stats link_counters_;  ///< As they stood when the link went.
  link::fault_injector faults_;
  core::engine engine_;
  poll_policy policy_;
  std::shared_ptr<reporter> reporter_;      ///< Null without a log sink.
  std::unique_ptr<link::capture> capture_;  ///< Null without a capture file.
  driver_registry* registry_ = nullptr;
  std::span<const incoming_batch> unread_;  ///< The rest of the last read. It outlasts a turn if a handler throws.
  time_point now_;
  time_point next_read_;
  std::size_t handlers_left_ = 0;  ///< Of this turn.
  bool running_ = false;
  bool posted_ = false;
  bool polling_ = false;
};

}  // namespace uet::runtime
