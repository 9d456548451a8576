#pragma once

#include "base/ring.hpp"
#include "pds/outbound.hpp"
#include "ses/correspondent.hpp"

namespace uet::ses {

/// Memory that a peer has exposed.
struct remote_memory {
  std::uint64_t key = 0;
  std::uint16_t pid_on_fep = 0;
  std::uint16_t resource_index = 0;
  std::uint8_t generation = 0;
};

/// Something that wants bytes of a peer's memory.
class read_job : public list_node<read_job> {
 public:
  struct range {
    std::uint64_t remote_offset = 0;
    std::uint64_t local_offset = 0;
    std::uint32_t length = 0;
  };

  /// The next bytes to ask for, `most` at most. Empty when all have been.
  virtual std::optional<range> next_range(std::uint32_t most) = 0;
  virtual void on_data(std::uint64_t local_offset, std::span<const std::byte> data) = 0;
  /// The job has been dropped, because of the peer's answer or because the PDC failed.
  virtual void on_refused(wire::return_code code) = 0;
  virtual void on_failed(std::error_code reason) = 0;

  remote_memory source;

 protected:
  ~read_job() = default;

 private:
  friend class reader;
  std::size_t requests_ = 0;
};

/// Reads from one peer, job after job. Each request is a message of one packet, so it states its own size and neither
/// side needs the other's Payload MTU.
class reader final : public cached, public pds::outbound {
 public:
  reader(correspondent& peer, pds::lane kind, task::timer_queue& timers)
      : peer_(peer), lane_(kind), timers_(timers), retry_(timers, *this) {}

  void add(read_job& job);
  /// Afterwards the job hears nothing more.
  void drop(read_job& job);
  /// An empty read at the end of a rendezvous message tells its sender that the rest is not wanted.
  void decline_rest(const remote_memory& source, std::uint64_t end);
  /// Asks for one byte of a rendezvous message only to refuse it, which fails its send.
  void turn_down(const remote_memory& source, std::uint64_t start);
  bool idle() const { return carrier() == nullptr && held_ == nullptr && jobs_.empty() && repeats_.empty(); }

  /// Takes read data, and returns the answer to give.
  wire::return_code on_response(const pds::context& on, const wire::ses_response& header,
                                std::span<const std::byte> data);
  void context_ended(const pds::context& ended, std::error_code reason);

 private:
  struct request {
    read_job* job = nullptr;  ///< Null once it wants no more of this request.
    remote_memory source;
    read_job::range range;
    bool notice = false;  ///< It never had a job, and is sent only to tell the peer something.
    bool acknowledged = false;
    bool resolved = false;
  };

  static constexpr std::int64_t max_requests = 2048;
  static constexpr std::size_t max_bytes = std::size_t{4} << 20;

  pds::piece next_piece(pds::context& on) override;
  void write(const pds::piece& part, pds::framer& frame) override;
  void answered(const pds::piece& part, const wire::packet* ack) override;
  void settled(std::error_code error) override;
  bool movable() const override { return held_ == nullptr; }

  bool has_room() const { return requests_.size() < max_requests && bytes_ < max_bytes; }
  void wake();
  std::optional<request> next_request();
  request* find(std::uint16_t id);
  wire::return_code resolve(request& asked, const wire::ses_response& header, std::span<const std::byte> data);
  void advance();
  void fail_all(std::error_code reason);

  correspondent& peer_;
  pds::lane lane_;
  task::timer_queue& timers_;
  task::member_timer<reader, &reader::wake> retry_;
  pds::context* held_ = nullptr;  ///< The PDC on which answers are due.
  list<read_job> jobs_;
  ring<request> requests_;  ///< By message identifier.
  ring<request> repeats_;   ///< To ask before any job's next range.
  std::size_t bytes_ = 0;
};

}  // namespace uet::ses
