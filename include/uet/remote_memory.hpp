#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <memory>
#include <ranges>
#include <system_error>
#include <uet/message.hpp>
#include <vector>

namespace uet {

/// What peers may do to a region.
enum class access : std::uint8_t {
  read = 1,
  write = 2,
  atomic = 4,
  read_write = read | write,
  all = read | write | atomic,
  /// A write may be applied again, even after it has completed. In return, small reads and writes need no state at the
  /// target (RUDI).
  idempotent = 8,
};

constexpr access operator|(access a, access b) {
  return static_cast<access>(static_cast<std::uint8_t>(a) | static_cast<std::uint8_t>(b));
}
constexpr bool allows(access granted, access wanted) { return (granted | wanted) == granted; }

/// Names a region to the peers of its endpoint. Whoever has it has the region's rights.
struct remote_region {
  static constexpr std::size_t encoded_size = 20;

  std::uint64_t key = 0;
  std::uint64_t size = 0;
  uet::access access{};

  /// The same bytes on every machine, to send or to store.
  message encode() const;
  /// Throws errc::bad_descriptor.
  static remote_region decode(std::span<const std::byte> bytes);

  friend bool operator==(const remote_region&, const remote_region&) = default;
};

struct extent {
  std::uint64_t offset = 0;
  std::size_t length = 0;
};

/// `count` pieces of `length` bytes, whose starts are `stride` apart.
struct strided {
  std::uint64_t offset = 0;
  std::size_t length = 0;
  std::uint64_t stride = 0;
  std::size_t count = 0;
};

/// Where in a region the bytes of one operation lie, in order: from an offset, in a list of extents, or strided.
class remote_layout {
 public:
  /// One run of the region.
  struct piece {
    std::size_t number = 0;
    std::uint64_t offset = 0;
    std::size_t start = 0;  ///< Where it begins among the operation's bytes.
    std::size_t length = 0;
  };

  remote_layout(std::integral auto offset)
      : regular_{.offset = static_cast<std::uint64_t>(offset)}, contiguous_(true) {}
  remote_layout(const strided& pieces) : regular_(pieces) {}
  /// The list is copied.
  template <std::ranges::contiguous_range List>
    requires std::same_as<std::ranges::range_value_t<List>, extent>
  remote_layout(const List& extents) {
    assign(extents);
  }

  /// Completes the layout for an operation of `total` bytes, or says which piece does not fit a region of `size`.
  std::error_code fit(std::size_t total, std::uint64_t size);
  /// The piece that holds a byte of the operation. Only after `fit`.
  piece at(std::size_t position) const;
  std::size_t pieces() const { return listed_.empty() ? regular_.count : listed_.size(); }

 private:
  void assign(std::span<const extent> extents);

  strided regular_;
  std::vector<piece> listed_;
  bool contiguous_ = false;
};

/// T is the value in the region, and I the operand. Every one gives the old T.
enum class atomic_op : std::uint8_t {
  min,
  max,
  add,
  subtract,  ///< T - I
  multiply,
  logical_or,
  logical_and,
  bit_or,
  bit_and,
  logical_xor,
  bit_xor,
  load,
  exchange,
};

/// When `compare_swap` stores: `expected` is on the left, and the value in the region on the right.
enum class swap_if : std::uint8_t {
  equal,
  not_equal,
  less_or_equal,
  less,
  greater_or_equal,
  greater,
  masked,  ///< Always, and what it stores is (T & expected) ^ desired.
};

template <class T>
concept atomic_value =
    (std::integral<T> && !std::same_as<T, bool> && sizeof(T) <= 8) || std::same_as<T, float> || std::same_as<T, double>;

namespace detail {

/// An atomic operation with its type erased. The values are bit patterns.
struct atomic_request {
  enum class kind : std::uint8_t { signed_integer, unsigned_integer, floating };

  template <atomic_value T>
  static atomic_request make(std::uint8_t operation, T operand, T compare = {}) {
    constexpr kind number = std::floating_point<T> ? kind::floating
                            : std::is_signed_v<T>  ? kind::signed_integer
                                                   : kind::unsigned_integer;
    return {operation, number, sizeof(T), bits_of(operand), bits_of(compare)};
  }
  template <atomic_value T>
  static atomic_request of(atomic_op operation, T operand) {
    return make(static_cast<std::uint8_t>(operation), operand);
  }
  template <atomic_value T>
  static atomic_request of(swap_if when, T expected, T desired) {
    constexpr auto first_swap = static_cast<std::uint8_t>(atomic_op::exchange) + 1;
    return make(static_cast<std::uint8_t>(first_swap + static_cast<std::uint8_t>(when)), desired, expected);
  }

  std::uint8_t operation;  ///< As UET numbers them.
  kind type;
  std::uint8_t width;
  std::uint64_t operand;
  std::uint64_t compare;

 private:
  template <class T>
  static std::uint64_t bits_of(T value) {
    if constexpr (std::floating_point<T>) {
      return std::bit_cast<std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>(value);
    } else {
      return static_cast<std::make_unsigned_t<T>>(value);
    }
  }
};

}  // namespace detail

namespace runtime {
class driver;
}

/// Memory that peers can reach, for as long as this lives. It may outlive its endpoint, and is used and destroyed on
/// the endpoint's executor.
class region {
 public:
  region() = default;
  /// For the library's use; see `endpoint::register_memory`.
  region(std::shared_ptr<runtime::driver> driver, std::span<std::byte> bytes, message owner, access rights);
  region(region&& other) noexcept = default;
  region& operator=(region&& other) noexcept;
  ~region() { revoke(); }

  /// From now on no packet reads or writes the memory, however late it comes.
  void revoke() noexcept;

  const remote_region& descriptor() const noexcept { return descriptor_; }
  std::span<std::byte> bytes() const noexcept { return bytes_; }

 private:
  std::shared_ptr<runtime::driver> driver_;
  remote_region descriptor_;
  std::span<std::byte> bytes_;
  message owner_;
};

}  // namespace uet
