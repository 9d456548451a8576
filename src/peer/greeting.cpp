#include "peer/greeting.hpp"

#include <fmt/format.h>

#include "base/failure.hpp"
#include "ses/addressing.hpp"
#include "ses/datagrams.hpp"

namespace uet::probe {
namespace {

std::string_view name_of(protection kind) {
  switch (kind) {
    case protection::none: return "none";
    case protection::crc: return "CRC";
    case protection::key: return "by a key; check that both sides use the same key file";
  }
  return "unknown";
}

protection protection_of(const endpoint_options& options) {
  if (options.key_file) return protection::key;
  return options.crc ? protection::crc : protection::none;
}

bool versions_overlap(const greeting& a, const greeting& b) {
  return std::max(a.oldest_version, b.oldest_version) <= std::min(a.newest_version, b.newest_version);
}

}  // namespace

greeting greeting::from(const task::environment& env, probe::command kind) {
  return {.command = kind,
          .protection = protection_of(env.options),
          .incarnation = env.incarnation,
          .job = env.options.job,
          .pid_on_fep = env.options.pid_on_fep,
          .resource_index = env.options.resource_index};
}

std::optional<greeting> greeting::parse(const wire::packet& whole) {
  const wire::ses_request* const header = whole.as_request();
  if (!std::holds_alternative<wire::uud>(whole.pds) || header == nullptr ||
      header->resource_index != ses::probe_index || header->request_length < size() ||
      header->request_length > whole.data.size()) {
    return std::nullopt;
  }
  greeting parsed;
  const wire::bits::reader reader{whole.data.data()};
  layout(parsed, reader);
  parsed.stream = {reinterpret_cast<const char*>(whole.data.data()) + size(),
                   std::min<std::size_t>(header->request_length - size(), max_stream_name)};
  if (parsed.magic != magic_value || parsed.incarnation == 0) return std::nullopt;
  return parsed;
}

void greeting::send(wire::outbox& out, path to, std::size_t padded_size) const {
  to.fabric = command == command::probe || command == command::echo;
  if (to.fabric) to.entropy = 0;
  greeting marked = *this;
  marked.from_side_port = to.entropy != 0;
  std::array<std::byte, max_size + max_stream_name> bytes{};
  static_assert(sizeof bytes <= wire::outbox::copy_limit, "the outbox must copy it, as it is gone before the flush");
  const std::byte* const end =
      std::ranges::copy(std::as_bytes(std::span{stream}), wire::encode(marked, bytes.data())).out;
  const wire::ses_request header{
      .rel = true, .job_id = job, .pid_on_fep = pid_on_fep, .resource_index = ses::probe_index};
  detail::const_ranges data{{bytes.data(), end}};
  const std::size_t bare_size = packet_size() + out.framing_size();
  data.append(
      std::span{filler}.first(std::min(padded_size - std::min(padded_size, bare_size), filler.size() - data.size())));
  ses::datagrams::write(out, to, header, data);
}

void greeting::demand_key(wire::outbox& out, const path& from) const {
  const greeting reply{
      .command = command::reply, .answers = command, .protection = protection::key, .number = number, .incarnation = 1};
  const wire::ses_request header{.opcode = wire::opcode::datagram_send,
                                 .rel = true,
                                 .resource_index = ses::probe_index,
                                 .request_length = static_cast<std::uint32_t>(size())};
  std::array<std::byte, wire::uud::max_size + wire::ses_request::max_size + max_size> bytes{};
  std::byte* const end = wire::encode(reply, wire::encode(header, wire::encode(wire::uud{}, bytes.data())));
  out.add_bare(from, {bytes.data(), end});
}

bool greeting::compatible_with(const greeting& theirs) const {
  return versions_overlap(*this, theirs) && protection == theirs.protection && job == theirs.job &&
         pid_on_fep == theirs.pid_on_fep && resource_index == theirs.resource_index;
}

std::error_code greeting::conflict_with(const greeting& theirs, const address& who) const {
  if (compatible_with(theirs)) return {};
  const auto mismatch = [&](errc cause, auto describe) {
    return failure(cause, fmt::format("we have {}, but {} has {}", describe(*this), who.to_string(), describe(theirs)));
  };
  if (!versions_overlap(*this, theirs)) {
    return mismatch(errc::version_mismatch, [](const greeting& g) {
      return fmt::format("versions {} to {}", g.oldest_version, g.newest_version);
    });
  }
  if (protection != theirs.protection) {
    return mismatch(errc::protection_mismatch,
                    [](const greeting& g) { return fmt::format("protection {}", name_of(g.protection)); });
  }
  if (job != theirs.job)
    return mismatch(errc::job_mismatch, [](const greeting& g) { return fmt::format("job {}", g.job); });
  return mismatch(errc::job_mismatch, [](const greeting& g) {
    return fmt::format("pid_on_fep {} and resource_index {}", g.pid_on_fep, g.resource_index);
  });
}

}  // namespace uet::probe
