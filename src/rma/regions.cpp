#include "rma/regions.hpp"

#include "base/copy_bytes.hpp"
#include "rma/atomics.hpp"
#include "ses/responses.hpp"

namespace uet::rma {

using wire::return_code;

std::uint64_t regions::add(std::span<std::byte> bytes, access rights) {
  auto fresh = std::make_unique<entry>(bytes, rights);
  const std::uint64_t key = layer_.exposed().add(*fresh);
  entries_.emplace(key, std::move(fresh));
  return key;
}

void regions::revoke(std::uint64_t key) {
  if (entries_.erase(key) != 0) layer_.exposed().erase(key);
}

regions::lookup regions::find(std::uint64_t key, std::uint64_t offset, std::uint64_t length, access wanted) const {
  const auto found = entries_.find(key);
  if (found == entries_.end()) return {return_code::bad_memory_key};
  const entry& memory = *found->second;
  if (!allows(memory.rights, wanted)) return {return_code::permission_violation};
  if (!lies_within(offset, length, memory.bytes.size())) return {return_code::bad_address};
  return {return_code::ok, memory.bytes.subspan(offset, length)};
}

return_code regions::write(const wire::ses_request& header, std::span<const std::byte> data, access wanted) const {
  const lookup target = find(header.match_bits, header.buffer_offset, header.request_length, wanted);
  if (target.code == return_code::ok) copy_bytes(data, target.bytes.data() + header.message_offset);
  return target.code;
}

pds::verdict regions::on_write(const wire::ses_request& header, std::span<const std::byte> data) {
  return ses::answer(header, write(header, data, access::write));
}

pds::verdict regions::on_atomic(const wire::ses_request& header, const wire::atomic_extension& what,
                                std::span<const std::byte> data) {
  const std::size_t width = width_of(what.datatype);
  const bool fetches = header.opcode == wire::opcode::fetching_atomic;
  if (width == 0) return ses::answer(header, return_code::atomic_unsupported_datatype);
  if (!defined_for(what.opcode, what.datatype)) return ses::answer(header, return_code::atomic_unsupported_operation);

  const std::span<const std::byte> operands = what.has_operands() ? std::span{what.swap}.last(width) : data;
  if (operands.size() % width != 0 || (fetches && operands.size() != width)) {
    return ses::answer(header, return_code::atomic_unsupported_size);
  }
  const lookup target =
      find(header.match_bits, header.buffer_offset, header.message_offset + operands.size(), access::atomic);
  if (target.code != return_code::ok) return ses::answer(header, target.code);
  std::byte* const first = target.bytes.data() + header.message_offset;
  if (reinterpret_cast<std::uintptr_t>(first) % width != 0) return ses::answer(header, return_code::atomic_unaligned);

  const std::uint64_t compare = load_big_endian(std::span{what.compare}.last(width));
  std::uint64_t old = 0;
  for (std::size_t at = 0; at < operands.size(); at += width) {
    old = apply(what.opcode, what.datatype, first + at, load_big_endian(operands.subspan(at, width)), compare);
  }
  if (!fetches) return ses::answer(header, return_code::ok);
  // Guaranteed, so that a duplicate gets this value and the operation is not done again.
  pds::verdict fetched{pds::verdict::kind::guaranteed, ses::data_response(header, width)};
  store_big_endian(old, std::span{fetched.data}.first(width));
  return fetched;
}

void regions::on_stateless(const wire::packet& whole, const path& from, bool marked) {
  const wire::ses_request& header = *whole.as_request();
  lookup result{layer_.check_address(header)};
  if (result.code == return_code::ok) {
    const bool plain = header.som && header.eom && !header.ie && header.request_length <= wire::max_payload;
    if (plain && header.opcode == wire::opcode::write) {
      result.code = write(header, whole.data, access::write | access::idempotent);
    } else if (plain && header.opcode == wire::opcode::read) {
      result = find(header.match_bits, header.buffer_offset, header.request_length, access::read | access::idempotent);
    } else {
      result.code = return_code::unsupported_operation;
    }
  }
  const wire::ses_response response = result.bytes.empty() ? *ses::answer(header, result.code).response
                                                           : ses::data_response(header, result.bytes.size());
  wire::rudi reply = std::get<wire::rudi>(whole.pds);
  reply.type = wire::pds_type::rudi_response;
  reply.m = marked;
  reply.next_hdr = response.format;
  const detail::const_ranges bytes{result.bytes};
  layer_.delivery().out().add(from, {.ranges = &bytes, .size = bytes.size(), .fleeting = true}, reply, response);
}

}  // namespace uet::rma
