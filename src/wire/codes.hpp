#pragma once

#include <cstdint>

// The code points of UET 1.0.1. A decoded header may hold values that are not listed.
namespace uet::wire {

enum class pds_type : std::uint8_t {
  tss = 1,
  rud_request,
  rod_request,
  rudi_request,
  rudi_response,
  uud_request,
  ack,
  ack_cc,
  ack_ccx,
  nack,
  control,
  nack_ccx,
  rud_cc_request,
  rod_cc_request,
};

enum class next_header : std::uint8_t {
  none,
  request_small,
  request_medium,
  request_standard,
  response,
  response_data,
  response_data_small,
};

enum class control_type : std::uint8_t {
  noop,
  ack_request,
  clear_command,
  clear_request,
  close_command,
  close_request,
  probe,
  credit,
  credit_request,
  negotiation,
};

/// What an ACK asks of the side that receives it.
enum class ack_demand : std::uint8_t { nothing, clear, close };

enum class cc_kind : std::uint8_t { nscc, credit };

enum class nack_code : std::uint8_t {
  trimmed = 0x01,
  trimmed_last_hop,
  trimmed_ack,
  no_pdc_available,
  no_ccc_available,
  no_bitmap,
  no_packet_buffer,
  no_response_room,
  no_message_room,
  no_resource,
  psn_outside_window,
  rod_out_of_order = 0x0d,
  invalid_dpdcid,
  pdc_header_mismatch,
  closing,
  closing_in_error,
  packet_not_received,
  response_unavailable,
  ack_with_data,
  invalid_syn,
  pdc_mode_mismatch,
  new_start_psn,
  still_processing,
  unexpected_event,
  inferred_loss,
  experimental_normal = 0xfd,
  experimental_error,
  experimental_fatal,
};

enum class opcode : std::uint8_t {
  no_op,
  write,
  read,
  atomic,
  fetching_atomic,
  send,
  rendezvous_send,
  datagram_send,
  deferrable_send,
  tagged_send,
  rendezvous_tagged_send,
  deferrable_tagged_send,
  ready_to_restart,
  tagged_atomic,
  tagged_fetching_atomic,
  message_error,
};

enum class response_opcode : std::uint8_t { default_response, response, response_with_data, no_response };

enum class response_list : std::uint8_t { expected, overflow };

enum class return_code : std::uint8_t {
  null,
  ok,
  bad_generation,
  disabled,
  disabled_generation,
  no_match,
  unsupported_operation,
  unsupported_size,
  atomic_unsupported_operation = 0x0f,
  atomic_unsupported_datatype,
  atomic_unsupported_size,
  atomic_unaligned,
  permission_violation = 0x17,
  operation_violation,
  bad_index,
  bad_pid,
  bad_job_id,
  bad_memory_key,
  bad_address,
  cancelled,
  undeliverable,
  too_long = 0x22,
  initiator_error,
  dropped,
};

enum class atomic_opcode : std::uint8_t {
  min,
  max,
  sum,
  difference,
  product,
  logical_or,
  logical_and,
  bit_or,
  bit_and,
  logical_xor,
  bit_xor,
  read,
  write,
  swap_if_equal,
  swap_if_not_equal,
  swap_if_less_or_equal,
  swap_if_less,
  swap_if_greater_or_equal,
  swap_if_greater,
  masked_swap,
  invalidate,
};

enum class atomic_datatype : std::uint8_t {
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  int128,
  uint128,
  float32,
  float64,
};

/// A packet sequence number. They wrap, so they have a distance but no order.
enum class psn : std::uint32_t {};

constexpr psn operator+(psn from, std::int64_t steps) {
  return psn{static_cast<std::uint32_t>(static_cast<std::uint32_t>(from) + steps)};
}
constexpr std::int32_t operator-(psn a, psn b) {
  return static_cast<std::int32_t>(static_cast<std::uint32_t>(a) - static_cast<std::uint32_t>(b));
}

enum class pdc_id : std::uint16_t { none };

}  // namespace uet::wire
