#include "dump_fields.hpp"

#include <algorithm>

#include "peer/greeting.hpp"
#include "tss/signals.hpp"

namespace uet::cli {
namespace {

struct code_list {
  std::string_view prefix;
  std::string_view field;
  std::string_view names;  ///< From code 0 up, each followed by a space; a dash holds the place of a reserved one.
};

constexpr std::string_view response_opcodes = "DEFAULT_RESPONSE RESPONSE RESPONSE_W_DATA NO_RESPONSE ";
constexpr std::string_view probe_commands = "- HELLO REPLY GOODBYE PROBE ECHO PORT_PROBE PORT_ECHO ";

constexpr std::array<code_list, 10> code_lists{{
    {"tss", "type", "- TSS "},
    {"pds", "type",
     "- TSS RUD_REQ ROD_REQ RUDI_REQ RUDI_RESP UUD_REQ ACK ACK_CC ACK_CCX NACK CP NACK_CCX RUD_CC_REQ ROD_CC_REQ "},
    {"pds", "ctl_type",
     "NOOP ACK_REQUEST CLEAR_COMMAND CLEAR_REQUEST CLOSE_COMMAND CLOSE_REQUEST PROBE CREDIT CREDIT_REQUEST "
     "NEGOTIATION "},
    {"pds", "nack_code",
     "- TRIMMED TRIMMED_LASTHOP TRIMMED_ACK NO_PDC_AVAIL NO_CCC_AVAIL NO_BITMAP NO_PKT_BUFFER NO_GTD_DEL_AVAIL "
     "NO_SES_MSG_AVAIL NO_RESOURCE PSN_OOR_WINDOW - ROD_OOO INV_DPDCID PDC_HDR_MISMATCH CLOSING CLOSING_IN_ERR "
     "PKT_NOT_RCVD GTD_RESP_UNAVAIL ACK_WITH_DATA INVALID_SYN PDC_MODE_MISMATCH NEW_START_PSN RCVD_SES_PROCG "},
    {"ses", "opcode",
     "NO_OP WRITE READ ATOMIC FETCHING_ATOMIC SEND RENDEZVOUS_SEND DATAGRAM_SEND DEFERRABLE_SEND TAGGED_SEND "
     "RENDEZVOUS_TSEND DEFERRABLE_TSEND DEFERRABLE_RTR TSEND_ATOMIC TSEND_FETCH_ATOMIC MSG_ERROR "},
    {"ses", "return_code",
     "NULL OK BAD_GENERATION DISABLED DISABLED_GEN NO_MATCH UNSUPPORTED_OP UNSUPPORTED_SIZE AT_INVALID AT_PERM "
     "AT_ATS_ERROR AT_NO_TRANS AT_OUT_OF_RANGE HOST_POISONED HOST_UNSUCCESS_CMPL AMO_UNSUPPORTED_OP "
     "AMO_UNSUPPORTED_DT AMO_UNSUPPORTED_SIZE AMO_UNALIGNED AMO_FP_NAN AMO_FP_UNDERFLOW AMO_FP_OVERFLOW "
     "AMO_FP_INEXACT PERM_VIOLATION OP_VIOLATION BAD_INDEX BAD_PID BAD_JOB_ID BAD_MKEY BAD_ADDR CANCELLED "
     "UNDELIVERABLE UNCOR UNCOR_TRNSNT TOO_LONG INITIATOR_ERROR DROPPED "},
    {"amo", "opcode",
     "MIN MAX SUM DIFF PROD LOR LAND BOR BAND LXOR BXOR READ WRITE CSWAP CSWAP_NE CSWAP_LE CSWAP_LT CSWAP_GE "
     "CSWAP_GT MSWAP INVAL "},
    {"amo", "datatype",
     "INT8 UINT8 INT16 UINT16 INT32 UINT32 INT64 UINT64 INT128 UINT128 FLOAT DOUBLE FLOAT_COMPLEX DOUBLE_COMPLEX "
     "LONG_DOUBLE LONG_DOUBLE_COMPLEX BF16 FP16 "},
    {"probe", "command", probe_commands},
    {"probe", "answers", probe_commands},
}};

std::string_view word_number(std::string_view words, std::uint64_t number) {
  for (; number != 0 && !words.empty(); --number) words.remove_prefix(words.find(' ') + 1);
  const std::string_view word = words.substr(0, words.find(' '));
  return word == "-" ? "" : word;
}

template <class Header>
header_listing listing_of(std::string_view prefix, const Header& header) {
  header_listing listing{.prefix = prefix};
  const auto add = [&listing]<class Value>(auto where, const Value& value) {
    if constexpr (requires { value.data(); }) {
      const std::span<const std::byte> bytes = std::as_bytes(std::span{value});
      listing.fields.emplace_back(where.name, std::vector(bytes.begin(), bytes.end()));
    } else if constexpr (std::is_signed_v<Value>) {
      listing.fields.emplace_back(where.name, std::int64_t{value});
    } else {
      listing.fields.emplace_back(where.name, static_cast<std::uint64_t>(value));
    }
  };
  Header::layout(header, add);
  return listing;
}

std::optional<probe::greeting> greeting_in(const dissection& packet) {
  return packet.headers ? probe::greeting::parse(*packet.headers) : std::nullopt;
}

}  // namespace

std::vector<header_listing> list_headers(const dissection& packet) {
  std::vector<header_listing> headers;
  const auto add = [&headers](std::string_view prefix, const auto& header) {
    headers.push_back(listing_of(prefix, header));
  };
  if (packet.security) {
    add("tss", *packet.security);
    if (!packet.security->sp) std::erase_if(headers.back().fields, [](auto& each) { return each.first == "ssi"; });
  }
  if (packet.headers) wire::for_each_header(*packet.headers, add);
  if (const std::optional<probe::greeting> greeting = greeting_in(packet)) add("probe", *greeting);
  return headers;
}

std::string_view code_name(const header_listing& header, std::string_view field, std::uint64_t code) {
  const bool is_response = std::ranges::any_of(header.fields, [](auto& each) { return each.first == "return_code"; });
  if (is_response && field == "opcode") return word_number(response_opcodes, code);
  for (const code_list& list : code_lists) {
    if (list.prefix == header.prefix && list.field == field) return word_number(list.names, code);
  }
  return {};
}

bool is_greeting(const dissection& packet) {
  return packet.security ? tss::is_signal(*packet.security, tss::signal::initiation) : greeting_in(packet).has_value();
}

}  // namespace uet::cli
