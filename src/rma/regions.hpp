#pragma once

#include <uet/remote_memory.hpp>

#include "ses/semantics.hpp"

namespace uet::rma {

/// The memory that this endpoint has registered, and what peers do to it. Reads on a PDC are the responder's, as they
/// are for a rendezvous. Every packet is checked by itself, against the whole of its request.
class regions {
 public:
  explicit regions(ses::semantics& layer) : layer_(layer) {}

  /// Returns the key.
  std::uint64_t add(std::span<std::byte> bytes, access rights);
  void revoke(std::uint64_t key);

  struct lookup {
    wire::return_code code;
    std::span<std::byte> bytes;
  };
  lookup find(std::uint64_t key, std::uint64_t offset, std::uint64_t length, access wanted) const;

  pds::verdict on_write(const wire::ses_request& header, std::span<const std::byte> data);
  pds::verdict on_atomic(const wire::ses_request& header, const wire::atomic_extension& what,
                         std::span<const std::byte> data);
  /// Answers a RUDI request, and remembers nothing of it.
  void on_stateless(const wire::packet& whole, const path& from, bool marked);

 private:
  struct entry final : cached, ses::exposure {
    entry(std::span<std::byte> memory, access granted) : bytes(memory), ranges(memory), rights(granted) {}
    const detail::const_ranges* readable() const override { return allows(rights, access::read) ? &ranges : nullptr; }

    std::span<std::byte> bytes;
    detail::const_ranges ranges;
    access rights;
  };

  wire::return_code write(const wire::ses_request& header, std::span<const std::byte> data, access wanted) const;

  ses::semantics& layer_;
  hash_map<std::uint64_t, std::unique_ptr<entry>> entries_;
};

}  // namespace uet::rma
