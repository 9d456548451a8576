#include "rma/atomics.hpp"

#include <atomic>

namespace uet::rma {
namespace {

using wire::atomic_datatype;
using wire::atomic_opcode;

static_assert(static_cast<int>(atomic_op::exchange) == static_cast<int>(atomic_opcode::write));

/// Calls `use` with a value of the type, and with the unsigned integer of its size.
template <class Use>
std::uint64_t with_type(atomic_datatype type, Use use) {
  switch (type) {
    case atomic_datatype::int8: return use(std::int8_t{}, std::uint8_t{});
    case atomic_datatype::uint8: return use(std::uint8_t{}, std::uint8_t{});
    case atomic_datatype::int16: return use(std::int16_t{}, std::uint16_t{});
    case atomic_datatype::uint16: return use(std::uint16_t{}, std::uint16_t{});
    case atomic_datatype::int32: return use(std::int32_t{}, std::uint32_t{});
    case atomic_datatype::uint32: return use(std::uint32_t{}, std::uint32_t{});
    case atomic_datatype::int64: return use(std::int64_t{}, std::uint64_t{});
    case atomic_datatype::uint64: return use(std::uint64_t{}, std::uint64_t{});
    case atomic_datatype::float32: return use(float{}, std::uint32_t{});
    case atomic_datatype::float64: return use(double{}, std::uint64_t{});
    default: return 0;
  }
}

template <class T, class Bits>
Bits combine(atomic_opcode operation, Bits old, Bits operand, Bits compare) {
  const auto current = std::bit_cast<T>(old);
  const auto given = std::bit_cast<T>(operand);
  const auto expected = std::bit_cast<T>(compare);
  // Integers wrap, so they are worked as unsigned.
  const auto arithmetic = [&](auto function) {
    if constexpr (std::floating_point<T>) {
      return std::bit_cast<Bits>(function(current, given));
    } else {
      return static_cast<Bits>(function(std::uint64_t{old}, std::uint64_t{operand}));
    }
  };
  const auto truth = [](bool value) { return std::bit_cast<Bits>(static_cast<T>(value)); };
  const auto store_if = [&](bool condition) { return condition ? operand : old; };
  switch (operation) {
    case atomic_opcode::min: return store_if(given < current);
    case atomic_opcode::max: return store_if(given > current);
    case atomic_opcode::sum: return arithmetic(std::plus{});
    case atomic_opcode::difference: return arithmetic(std::minus{});
    case atomic_opcode::product: return arithmetic(std::multiplies{});
    case atomic_opcode::logical_or: return truth(current != 0 || given != 0);
    case atomic_opcode::logical_and: return truth(current != 0 && given != 0);
    case atomic_opcode::logical_xor: return truth((current != 0) != (given != 0));
    case atomic_opcode::bit_or: return old | operand;
    case atomic_opcode::bit_and: return old & operand;
    case atomic_opcode::bit_xor: return old ^ operand;
    case atomic_opcode::write: return operand;
    case atomic_opcode::swap_if_equal: return store_if(expected == current);
    case atomic_opcode::swap_if_not_equal: return store_if(expected != current);
    case atomic_opcode::swap_if_less_or_equal: return store_if(expected <= current);
    case atomic_opcode::swap_if_less: return store_if(expected < current);
    case atomic_opcode::swap_if_greater_or_equal: return store_if(expected >= current);
    case atomic_opcode::swap_if_greater: return store_if(expected > current);
    case atomic_opcode::masked_swap: return static_cast<Bits>((old & compare) ^ operand);
    default: return old;
  }
}

}  // namespace

std::size_t width_of(atomic_datatype type) {
  return with_type(type, [](auto value, auto /*bits*/) { return sizeof value; });
}

atomic_datatype datatype_of(const detail::atomic_request& request) {
  using enum detail::atomic_request::kind;
  if (request.type == floating) return request.width == 4 ? atomic_datatype::float32 : atomic_datatype::float64;
  return static_cast<atomic_datatype>(2 * std::countr_zero(request.width) + (request.type == unsigned_integer ? 1 : 0));
}

bool defined_for(atomic_opcode operation, atomic_datatype type) {
  const bool on_bits = operation == atomic_opcode::bit_or || operation == atomic_opcode::bit_and ||
                       operation == atomic_opcode::bit_xor || operation == atomic_opcode::masked_swap;
  return operation <= atomic_opcode::masked_swap && !(on_bits && type >= atomic_datatype::float32);
}

std::uint64_t apply(atomic_opcode operation, atomic_datatype type, std::byte* target, std::uint64_t operand,
                    std::uint64_t compare) {
  return with_type(type, [&]<class T, class Bits>(T /*value*/, Bits /*bits*/) {
    const std::atomic_ref<Bits> cell{*reinterpret_cast<Bits*>(target)};
    Bits old = cell.load();
    for (;;) {
      const Bits next = combine<T>(operation, old, static_cast<Bits>(operand), static_cast<Bits>(compare));
      if (next == old || cell.compare_exchange_weak(old, next)) return std::uint64_t{old};
    }
  });
}

}  // namespace uet::rma
