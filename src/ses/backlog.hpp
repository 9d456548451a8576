#pragma once

#include "base/containers.hpp"
#include "base/list.hpp"
#include "task/timer.hpp"

namespace uet::ses {

class correspondent;
class send_operation;

/// The messages that one peer had no room for, to be offered again.
///
/// If one message is refused, so would be the others with its tag; but one with another tag may be just what the peer
/// is waiting for. So they wait in a line for each tag. A timer offers the first of each line, and every message that
/// gets in lets two more try.
class backlog : public cached {
 public:
  struct line_name {
    std::uint64_t tag = 0;
    std::uint16_t resource_index = 0;
    bool relayed = false;

    std::size_t hash() const { return mix(tag, resource_index); }
    friend bool operator==(const line_name&, const line_name&) = default;
  };

  struct line : cached, list_node<line> {
    line_name name;
    list<send_operation, backlog> messages;
    send_operation* next = nullptr;  ///< The first not yet offered.
    std::size_t offered = 0;
    bool blocked = false;
  };

  /// What a message in a line needs to carry.
  struct ticket : list_node<backlog> {
    line* waiting_in = nullptr;
    bool offered = false;
  };

  backlog(const correspondent& peer, task::timer_queue& timers);

  bool empty() const { return lines_.empty(); }
  /// Takes a new message if others like it are waiting.
  bool defer(send_operation& message);
  void refused(send_operation& message);
  void remove(send_operation& message, bool accepted);

 private:
  static void join(line& home, send_operation& message);
  static std::size_t offer(line& home, std::size_t count);
  static std::size_t retry(line& home);
  static void retry_from(line*& cursor, std::size_t count);
  void restart_timer();
  void on_timer();

  const correspondent& peer_;
  task::timer_queue& timers_;
  hash_map<line_name, std::unique_ptr<line>> by_name_;
  list<line> lines_;  ///< Oldest first.
  line* oldest_untried_ = nullptr;
  line* sweep_ = nullptr;
  duration delay_{};
  task::member_timer<backlog, &backlog::on_timer> timer_;
};

}  // namespace uet::ses
