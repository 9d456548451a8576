#include "rma/initiator.hpp"

#include "rma/atomic_operation.hpp"
#include "rma/atomics.hpp"
#include "rma/notified_write.hpp"
#include "rma/read_operation.hpp"
#include "rma/stateless_operation.hpp"
#include "rma/write_operation.hpp"

namespace uet::rma {
namespace {

std::error_code check_access(const remote_region& memory, access wanted, remote_layout& where, std::size_t size) {
  if (memory.key == 0) return failure(errc::bad_key, "the descriptor is empty");
  if (size > max_message_size) return too_large_error(size);
  if (!allows(memory.access, wanted)) return failure(errc::access_denied);
  return where.fit(size, memory.size);
}

}  // namespace

bool initiator::suits_rudi(ses::correspondent& peer, const remote_region& memory, const remote_layout& where,
                           std::size_t size) const {
  return allows(memory.access, access::idempotent) && where.pieces() == 1 && size <= peer.max_payload() &&
         stateless_.size() < max_stateless;
}

void initiator::write(ses::correspondent& to, const remote_region& target, remote_layout&& where, ses::cargo&& load,
                      const write_options& options, detail::completion<>& caller) {
  std::error_code error = check_access(target, access::write, where, load.bytes.size());
  if (!error) error = ses::outgoing::check(to, load);
  if (!error && options.immediate && !options.notify)
    error = failure(errc::invalid_option, "`immediate` needs `notify`");
  if (error) return env_.ready.push(caller, error);

  detail::completion<>& written = options.notify ? notified_write::begin(to, options, caller) : caller;
  const time_limit timeout = options.notify ? std::nullopt : options.timeout;
  if (suits_rudi(to, target, where, load.bytes.size())) {
    (new stateless_operation{*this, to, {target, where.at(0).offset}, std::move(load), written, timeout})->start();
  } else {
    (new write_operation{to, target.key, std::move(where), std::move(load), written, timeout})->start();
  }
}

void initiator::read(ses::correspondent& from, const remote_region& source, remote_layout&& where,
                     detail::mutable_ranges&& buffers, time_limit timeout, detail::completion<>& caller) {
  if (const std::error_code error = check_access(source, access::read, where, buffers.size())) {
    env_.ready.push(caller, error);
  } else if (suits_rudi(from, source, where, buffers.size())) {
    (new stateless_operation{*this, from, {source, where.at(0).offset}, std::move(buffers), caller, timeout})->start();
  } else {
    (new read_operation{from, source.key, std::move(where), std::move(buffers), caller, timeout})->start();
  }
}

void initiator::atomic(ses::correspondent& on, const placement& where, const detail::atomic_request& request,
                       time_limit timeout, std::span<std::byte> old_value, detail::pending& caller) {
  remote_layout cell{where.offset};
  std::error_code error = check_access(where.region, access::atomic, cell, request.width);
  if (!error && !defined_for(wire::atomic_opcode{request.operation}, datatype_of(request))) {
    error = failure(errc::unsupported_atomic);
  }
  if (error) return env_.ready.push(caller, error);
  (new atomic_operation{on, where, request, old_value, caller, timeout})->start();
}

void initiator::on_stateless_response(const wire::packet& whole, const path& from) {
  const auto asker = stateless_.find(std::get<wire::rudi>(whole.pds).pkt_id);
  if (asker == stateless_.end() || !asker->second->on_response(*whole.as_response(), whole.data, from)) {
    ++env_.stats.dropped_stray;
  }
}

}  // namespace uet::rma
