#pragma once

#include <uet/remote_memory.hpp>

#include "base/message_access.hpp"
#include "ses/peer_operation.hpp"
#include "ses/reader.hpp"
#include "ses/semantics.hpp"

namespace uet::rma {

/// One `read`, as a job for the same reader that fetches rendezvous messages. It destroys itself when it completes.
class read_operation final : public ses::peer_operation, private ses::read_job {
 public:
  read_operation(ses::correspondent& from, std::uint64_t key, remote_layout&& where, detail::mutable_ranges&& buffers,
                 detail::pending& caller, time_limit timeout)
      : peer_operation(from.layer().env(), &from, caller, timeout),
        where_(std::move(where)),
        buffers_(std::move(buffers)) {
    source = {.key = key, .pid_on_fep = env().options.pid_on_fep, .resource_index = env().options.resource_index};
    from.layer().work_began();
  }

 private:
  ses::reader& reader() const {
    return peer().reads(buffers_.size() <= ses::small_size ? pds::lane::small_read : pds::lane::read);
  }

  void proceed() override {
    source.generation = peer().request_to(0, wire::opcode::read).ri_generation;
    reader().add(*this);
  }

  std::optional<range> next_range(std::uint32_t most) override {
    if (std::exchange(asked_any_, true) && asked_ == buffers_.size()) return std::nullopt;
    const remote_layout::piece run = where_.at(asked_);
    most = std::min(most, peer().mtu.stride_for(run.length));
    const auto length = static_cast<std::uint32_t>(std::min<std::size_t>(most, run.start + run.length - asked_));
    const std::size_t position = std::exchange(asked_, asked_ + length);
    return range{run.offset + (position - run.start), position, length};
  }

  void on_data(std::uint64_t local_offset, std::span<const std::byte> data) override {
    copy_in(buffers_, local_offset, data);
    received_ += data.size();
    if (received_ == buffers_.size()) interrupt({});
  }

  void on_refused(wire::return_code code) override { interrupt(peer().layer().explain(peer(), code)); }
  void on_failed(std::error_code reason) override { interrupt(reason); }

  void interrupt(std::error_code reason) override {
    reader().drop(*this);
    peer().layer().work_ended();
    conclude(reason);
    delete this;
  }

  remote_layout where_;
  detail::mutable_ranges buffers_;
  std::size_t asked_ = 0;
  std::size_t received_ = 0;
  bool asked_any_ = false;
};

}  // namespace uet::rma
