#include "call/parcel.hpp"

#include "base/big_endian.hpp"
#include "base/message_access.hpp"

namespace uet::calls {
namespace {

constexpr std::size_t word_size = sizeof(std::uint64_t);

status status_of(wire::return_code refusal) {
  if (refusal == wire::return_code::bad_memory_key) return status::bad_key;
  return refusal == wire::return_code::permission_violation ? status::access_denied : status::bad_range;
}

}  // namespace

std::uint64_t call_word::pack() const {
  return number << 16 | std::uint64_t{static_cast<std::uint8_t>(status)} << 8 | (impatient ? 0x20U : 0U) |
         (placed ? 0x10U : 0U) | argument_count;
}

call_word call_word::unpack(std::uint64_t bits) {
  return {.number = bits >> 16,
          .status = static_cast<calls::status>(bits >> 8),
          .argument_count = static_cast<std::uint8_t>(bits & 0xf),
          .placed = (bits & 0x10) != 0,
          .impatient = (bits & 0x20) != 0};
}

status unwrap(message& whole, const call_word& word, const rma::regions& memory) {
  const std::size_t trailer_size = (word.argument_count + (word.placed ? placement_words : 0)) * word_size;
  if (word.argument_count > arguments::capacity || trailer_size > whole.size()) return status::bad_range;
  const std::span<const std::byte> trailer = whole.bytes().last(trailer_size);
  const auto number_at = [trailer](std::size_t i) {
    return load_big_endian(trailer.subspan(i * word_size, word_size));
  };

  arguments numbers;
  while (numbers.size() < word.argument_count) numbers.push_back(number_at(numbers.size()));
  std::optional<std::span<std::byte>> placed;
  if (const std::size_t at = numbers.size(); word.placed) {
    const rma::regions::lookup found = memory.find(number_at(at), number_at(at + 1), number_at(at + 2), access::write);
    if (found.code != wire::return_code::ok) return status_of(found.code);
    placed = found.bytes;
  }
  message_access::turn_into_call(whole, trailer_size, numbers, placed);
  return status::ok;
}

void parcel::pack(contents&& inside) {
  trailer_words_ = 0;
  const auto append = [this](std::uint64_t number) { trailer_[trailer_words_++] = htobe64(number); };
  for (const std::uint64_t each : inside.arguments) append(each);
  if (inside.into) {
    append(inside.into->region.key);
    append(inside.into->offset);
    append(inside.load.bytes.size());
  }
  inside.word.argument_count = static_cast<std::uint8_t>(inside.arguments.size());
  inside.word.placed = inside.into.has_value();
  label_ = inside.label;
  label_.immediate = inside.word.pack();
  load_ = std::move(inside.load);
  relayed_from_.emplace(load_.relayed_from);
  into_ = inside.into;
}

void parcel::dispatch(ses::correspondent& to) {
  to_ = &to;
  if (!into_) return on_placed({});
  writes_.write(to, into_->region, into_->offset, std::exchange(load_, {.relayed_from = load_.relayed_from}), {},
                step_.start(*this, &parcel::on_placed));
}

void parcel::on_placed(std::error_code error) {
  if (error) return on_dispatched(unsent(error));
  announced_ = true;
  load_.bytes.append(std::as_bytes(std::span{trailer_}.first(trailer_words_)));
  ses::send_operation::start(*to_, label_, std::move(load_), step_.start(*this, &parcel::on_sent), std::nullopt);
}

void parcel::on_sent(std::error_code error) {
  announced_ = may_have_arrived(error);
  on_dispatched(error);
}

void parcel::recall() {
  if (step_.running()) announced_ &= may_have_arrived(step_.cancel());
}

}  // namespace uet::calls
