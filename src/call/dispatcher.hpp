#pragma once

#include <functional>
#include <uet/reply.hpp>

#include "base/ring.hpp"
#include "call/parcel.hpp"
#include "peer/directory.hpp"

namespace uet::calls {

/// Serves calls. The transport delivers each request once, so each handler runs at most once.
///
/// A call has a place from the start of its handler until its reply is acknowledged, which bounds the replies that a
/// caller can make us hold. Requests without a place wait, charged to their sender.
class dispatcher {
 public:
  /// It must see to it that `answer` or `fail` is called with the ticket, at once or later.
  using handler = std::function<void(message request, std::uint64_t ticket)>;

  dispatcher(ses::semantics& layer, probe::directory& peers, const rma::regions& memory, rma::initiator& writes);
  dispatcher(const dispatcher&) = delete;
  dispatcher& operator=(const dispatcher&) = delete;
  ~dispatcher();

  void set_handler(handler_id id, handler function);
  void answer(std::uint64_t ticket, reply&& result);
  void fail(std::uint64_t ticket, std::string_view text);

  std::size_t calls() const { return served_.size() + waiting_count_; }
  bool handlers_running() const { return running_ != 0; }
  /// Until the mailbox has closed and every request taken from it has been answered.
  bool draining() const { return listening_.running() || calls() != 0; }
  /// Drops every call and handler.
  void shut_down();

 private:
  class served_call;

  struct waiting_line : cached, list_node<waiting_line> {
    explicit waiting_line(ses::correspondent& from) : caller(&from) {}
    ses::pin caller;
    ring<message> requests;
  };

  void listen();
  void on_request(std::error_code error, message request);
  bool has_place_for(const ses::correspondent& caller) const;
  void wait(ses::correspondent& caller, message request);
  message take_waiting(waiting_line& line);
  void serve(ses::correspondent& caller, message request);
  void refuse(ses::correspondent& caller, std::uint64_t number, status reason);
  void retire(std::uint64_t ticket);
  void serve_waiting(std::error_code /*unused*/);

  ses::semantics& layer_;
  task::environment& env_;
  probe::directory& peers_;
  const rma::regions& memory_;
  rma::initiator& writes_;

  hash_map<handler_id, std::shared_ptr<const handler>> handlers_;
  hash_map<std::uint64_t, std::unique_ptr<served_call>> served_;
  std::uint64_t last_ticket_ = 0;
  std::size_t running_ = 0;
  hash_map<address, std::unique_ptr<waiting_line>> lines_;
  list<waiting_line> runnable_;  ///< Lines held up only by the overall limit, which take turns.
  std::size_t waiting_count_ = 0;
  task::child<dispatcher, message> listening_;
  task::child<dispatcher> next_in_line_;
  bool shut_ = false;
};

}  // namespace uet::calls
