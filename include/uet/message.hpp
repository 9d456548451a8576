#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <uet/arguments.hpp>
#include <uet/detail/byte_ranges.hpp>
#include <uet/peer.hpp>
#include <utility>

namespace uet {

/// Describes a message that has arrived.
struct message_info {
  peer source;
  std::uint64_t tag = 0;
  std::optional<std::uint64_t> immediate;
  std::size_t length = 0;  ///< The true length, even when the buffers were too small.
};

/// Owns the bytes of one message, aligned to 16. It may outlive its endpoint and move between threads.
class message {
 public:
  message() noexcept = default;
  /// `size` zero bytes, to fill through `data()`.
  explicit message(std::size_t size);
  /// A copy of a string, vector, array, span or Asio buffer.
  template <detail::contiguous_bytes Bytes>
  explicit message(const Bytes& bytes) : message(detail::ranges_of<const std::byte>(bytes)) {}
  /// For the library's use.
  explicit message(const detail::const_ranges& bytes);
  explicit message(const char* text) : message(std::string_view{text}) {}

  message(message&& other) noexcept : block_(std::exchange(other.block_, nullptr)) {}
  message& operator=(message&& other) noexcept {
    message taken{std::move(other)};
    std::swap(block_, taken.block_);
    return *this;
  }
  ~message() {
    if (block_ != nullptr) release();
  }

  /// Another owner of the same bytes, to send them to many peers without a copy.
  message share() const noexcept;

  std::byte* data() noexcept { return block_ != nullptr ? block_->bytes() : nullptr; }
  const std::byte* data() const noexcept { return block_ != nullptr ? block_->bytes() : nullptr; }
  std::size_t size() const noexcept { return info().length; }
  bool empty() const noexcept { return size() == 0; }
  std::span<std::byte> bytes() noexcept { return {data(), size()}; }
  std::span<const std::byte> bytes() const noexcept { return {data(), size()}; }
  std::string_view text() const noexcept { return {reinterpret_cast<const char*>(data()), size()}; }

  /// Names nobody unless the message was received.
  peer source() const noexcept { return info().source; }
  std::uint64_t tag() const noexcept { return info().tag; }
  std::optional<std::uint64_t> immediate() const noexcept { return info().immediate; }
  const message_info& info() const noexcept { return block_ != nullptr ? block_->info : no_info; }

  /// Those of a call or a reply.
  uet::arguments arguments() const noexcept;
  /// Where the payload of a call or a reply was put, if it was sent `into` a region. Good while the region is.
  std::span<std::byte> placed() const noexcept;

 private:
  friend struct message_access;

  struct alignas(16) block {
    std::atomic<std::uint32_t> owners;
    // A call's arguments, and then the span of its placed payload, lie hidden after the bytes.
    std::uint8_t hidden_bytes;
    std::uint8_t argument_count;
    bool has_placed;
    message_info info;
    std::byte* bytes() noexcept { return reinterpret_cast<std::byte*>(this + 1); }
  };
  static constexpr message_info no_info{};

  void release() noexcept;

  block* block_ = nullptr;
};

}  // namespace uet
