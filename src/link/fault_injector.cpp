#include "link/fault_injector.hpp"

#include "base/containers.hpp"
#include "base/failure.hpp"

namespace uet::link {

void fault_injector::configure(const faults& chosen) {
  const std::array probabilities{chosen.drop, chosen.duplicate, chosen.reorder, chosen.send_error};
  if (!std::ranges::all_of(probabilities, [](double each) { return each >= 0 && each <= 1; })) {
    throw std::system_error{failure(errc::invalid_option, "each fault is a probability, from 0 to 1")};
  }
  faults_ = chosen;
  active_ = std::ranges::max(probabilities) > 0;
  random_.seed(static_cast<std::uint32_t>(mix(chosen.seed)));
}

bool fault_injector::strikes(double probability) {
  const bool struck = std::bernoulli_distribution{probability}(random_);
  count_ += struck ? 1 : 0;
  return struck;
}

void fault_injector::send(std::span<outgoing_batch> batches, packet_sink& out) {
  std::vector<std::byte> joined;
  for (outgoing_batch& batch : batches) {
    batch.for_each_packet(joined, [&](std::span<const std::byte> bytes) {
      if (const std::error_code error = disturb({batch.path, {bytes.begin(), bytes.end()}}, out)) batch.error = error;
    });
  }
}

std::error_code fault_injector::disturb(packet next, packet_sink& out) {
  if (strikes(faults_.send_error)) return make_error_code(std::errc::no_buffer_space);
  if (strikes(faults_.drop)) return {};
  if (!held_ && strikes(faults_.reorder)) {
    held_ = std::move(next);
    return {};
  }
  if (strikes(faults_.duplicate)) emit(next, out);
  const std::error_code error = emit(next, out);
  if (const std::optional<packet> late = std::exchange(held_, std::nullopt)) emit(*late, out);
  return error;
}

std::error_code fault_injector::emit(const packet& one, packet_sink& out) {
  const slice whole{one.bytes.data(), one.bytes.size()};
  outgoing_batch batch{
      .path = one.path, .slices = {&whole, 1}, .segment_size = whole.size, .packets = 1, .bytes = whole.size};
  out.send({&batch, 1});
  return batch.error;
}

}  // namespace uet::link
