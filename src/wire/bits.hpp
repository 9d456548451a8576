#pragma once

#include <endian.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

// Each header states its layout once, as a function that shows every field to a visitor. Reading, writing and listing
// are three visitors. Bit 0 is the most significant bit of the first byte.
namespace uet::wire {

template <unsigned Bit, unsigned Width>
struct field {
  /// How many of its bits lie in its second 32-bit word.
  static constexpr unsigned spill = Bit % 32 + Width > 32 ? Bit % 32 + Width - 32 : 0;
  static_assert(spill <= 32 || Width == 128);

  std::string_view name;
};

using octets16 = std::array<std::byte, 16>;

namespace bits {

template <unsigned Width>
inline constexpr std::uint32_t mask = static_cast<std::uint32_t>((std::uint64_t{1} << Width) - 1);

class reader {
 public:
  explicit reader(const std::byte* bytes) : bytes_(bytes) {}

  template <unsigned Bit, unsigned Width, class T>
  void operator()(field<Bit, Width> /*where*/, T& value) const {
    if constexpr (Width == 128) {
      std::memcpy(value.data(), bytes_ + Bit / 8, value.size());
    } else if constexpr (constexpr unsigned low = field<Bit, Width>::spill; low != 0) {
      value = static_cast<T>(std::uint64_t{get<Bit, Width - low>()} << low | get<Bit + Width - low, low>());
    } else {
      value = static_cast<T>(get<Bit, Width>());
    }
  }

 private:
  template <unsigned Bit, unsigned Width>
  std::uint32_t get() const {
    std::uint32_t word = 0;
    std::memcpy(&word, bytes_ + std::size_t{Bit / 32} * 4, sizeof word);
    return be32toh(word) >> (32 - Bit % 32 - Width) & mask<Width>;
  }

  const std::byte* bytes_;
};

/// Gathers a header in words, which the compiler keeps in registers.
template <std::size_t MaxBytes>
class writer {
 public:
  template <unsigned Bit, unsigned Width, class T>
  void operator()(field<Bit, Width> /*where*/, const T& value) {
    if constexpr (Width == 128) {
      std::memcpy(&words_[Bit / 32], value.data(), value.size());
    } else if constexpr (constexpr unsigned low = field<Bit, Width>::spill; low != 0) {
      put<Bit, Width - low>(static_cast<std::uint32_t>(value >> low));
      put<Bit + Width - low, low>(static_cast<std::uint32_t>(value));
    } else {
      put<Bit, Width>(static_cast<std::uint32_t>(value));
    }
  }

  /// Word by word: one wide copy would go through the stack, and stall on the narrow writes before it.
  void store(std::byte* out, std::size_t size) const {
#pragma GCC unroll 16
    for (std::size_t word = 0; word < MaxBytes / 4; ++word) {
      if (word * 4 < size) std::memcpy(out + word * 4, &words_[word], 4);
    }
  }

 private:
  template <unsigned Bit, unsigned Width>
  void put(std::uint32_t value) {
    words_[Bit / 32] |= htobe32((value & mask<Width>) << (32 - Bit % 32 - Width));
  }

  static_assert(MaxBytes % 4 == 0);
  std::array<std::uint32_t, MaxBytes / 4> words_{};
};

}  // namespace bits

/// Writes `header.size()` bytes, and returns the byte after them.
template <class Header>
[[gnu::always_inline]] inline std::byte* encode(const Header& header, std::byte* out) {
  bits::writer<Header::max_size> writer;
  Header::layout(header, writer);
  writer.store(out, header.size());
  return out + header.size();
}

}  // namespace uet::wire
