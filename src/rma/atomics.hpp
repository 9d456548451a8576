#pragma once

#include <span>
#include <uet/remote_memory.hpp>

#include "base/big_endian.hpp"
#include "wire/ses_headers.hpp"

namespace uet::rma {

/// The bytes in one value, or 0 for a type that we do not serve.
std::size_t width_of(wire::atomic_datatype type);
wire::atomic_datatype datatype_of(const detail::atomic_request& request);
/// Bit operations are for integers only.
bool defined_for(wire::atomic_opcode operation, wire::atomic_datatype type);

/// Applies an operation to the aligned value at `target`, and returns what it was. Values are bit patterns.
std::uint64_t apply(wire::atomic_opcode operation, wire::atomic_datatype type, std::byte* target, std::uint64_t operand,
                    std::uint64_t compare);

}  // namespace uet::rma
