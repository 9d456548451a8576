#include <fmt/format.h>

#include <algorithm>
#include <uet/remote_memory.hpp>

#include "base/bounds.hpp"
#include "base/failure.hpp"

namespace uet {

void remote_layout::assign(std::span<const extent> extents) {
  listed_.reserve(extents.size());
  for (std::size_t number = 0, start = 0; number < extents.size(); start += extents[number++].length) {
    if (extents[number].length != 0) listed_.push_back({number, extents[number].offset, start, extents[number].length});
  }
}

std::error_code remote_layout::fit(std::size_t total, std::uint64_t size) {
  const auto outside = [size](const piece& stray) {
    return failure(errc::bad_range, fmt::format("piece {}, of {} bytes at {}, is not within {} bytes", stray.number,
                                                stray.length, stray.offset, size));
  };
  if (contiguous_) regular_ = {regular_.offset, total, 0, 1};
  std::size_t covered = 0;
  bool overflow = __builtin_mul_overflow(regular_.length, regular_.count, &covered);
  for (const piece& each : listed_) {
    if (!lies_within(each.offset, each.length, size)) return outside(each);
    overflow |= __builtin_add_overflow(covered, each.length, &covered);
  }
  if (overflow || covered != total) {
    return failure(errc::bad_range, fmt::format("the pieces do not add up to the {} bytes of the buffers", total));
  }
  if (!listed_.empty()) return {};
  if (total == 0) regular_ = {regular_.offset, 0, 0, 1};
  if (!lies_within(regular_.offset, regular_.length, size)) return outside(at(0));
  const std::uint64_t slack = size - regular_.offset - regular_.length;
  if (regular_.stride == 0 || slack / regular_.stride >= regular_.count - 1) return {};
  return outside(at((slack / regular_.stride + 1) * regular_.length));
}

remote_layout::piece remote_layout::at(std::size_t position) const {
  if (!listed_.empty()) return *(std::ranges::upper_bound(listed_, position, {}, &piece::start) - 1);
  const std::size_t number = regular_.count == 1 ? 0 : position / regular_.length;
  return {number, regular_.offset + number * regular_.stride, number * regular_.length, regular_.length};
}

}  // namespace uet
