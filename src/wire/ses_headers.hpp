#pragma once

#include "wire/bits.hpp"
#include "wire/codes.hpp"

// The headers of the semantic sublayer. Their `format` is not among their own bits: it is the PDS header's next_hdr.
namespace uet::wire {

/// Payload MTUs go up to this, and a 14-bit length field cannot say much more.
inline constexpr std::uint32_t max_payload = 8192;

struct ses_request {
  static constexpr std::size_t max_size = 44;

  next_header format = next_header::request_standard;
  wire::opcode opcode{};
  std::uint8_t ver = 0;
  bool dc = false;
  bool ie = false;
  bool rel = false;
  bool hd = false;
  bool eom = true;
  bool som = true;
  std::uint8_t ri_generation = 0;
  std::uint16_t message_id = 0;
  std::uint32_t job_id = 0;
  std::uint16_t pid_on_fep = 0;
  std::uint16_t resource_index = 0;
  std::uint32_t initiator = 0;
  std::uint64_t buffer_offset = 0;
  std::uint64_t match_bits = 0;
  std::uint64_t header_data = 0;
  std::uint16_t payload_length = 0;
  std::uint32_t message_offset = 0;
  std::uint32_t request_length = 0;
  std::uint32_t initiator_restart_token = 0;
  std::uint32_t target_restart_token = 0;

  bool deferrable() const { return opcode == opcode::deferrable_send || opcode == opcode::deferrable_tagged_send; }
  bool rendezvous() const { return opcode == opcode::rendezvous_send || opcode == opcode::rendezvous_tagged_send; }
  bool tagged() const {
    return opcode == opcode::tagged_send || opcode == opcode::rendezvous_tagged_send ||
           opcode == opcode::deferrable_tagged_send;
  }
  bool eager_send() const {
    return opcode == opcode::send || opcode == opcode::tagged_send || opcode == opcode::datagram_send || deferrable();
  }
  bool carries_its_data() const { return eager_send() || opcode == opcode::write; }
  /// Its sender has given the operation up.
  bool is_void() const { return ie || opcode == opcode::message_error; }
  bool atomic() const {
    return opcode == opcode::atomic || opcode == opcode::fetching_atomic || opcode == opcode::tagged_atomic ||
           opcode == opcode::tagged_fetching_atomic;
  }
  std::size_t size() const {
    if (format == next_header::request_standard) return 44;
    return format == next_header::request_medium ? 32 : 20;
  }

  static void layout(auto& h, auto& visit) {
    visit(field<2, 6>{"opcode"}, h.opcode);
    visit(field<8, 2>{"ver"}, h.ver);
    visit(field<10, 1>{"dc"}, h.dc);
    visit(field<11, 1>{"ie"}, h.ie);
    visit(field<12, 1>{"rel"}, h.rel);
    if (h.format != next_header::request_small) visit(field<13, 1>{"hd"}, h.hd);
    visit(field<14, 1>{"eom"}, h.eom);
    visit(field<15, 1>{"som"}, h.som);
    visit(field<32, 8>{"ri_generation"}, h.ri_generation);
    visit(field<40, 24>{"job_id"}, h.job_id);
    visit(field<68, 12>{"pid_on_fep"}, h.pid_on_fep);
    visit(field<84, 12>{"resource_index"}, h.resource_index);
    if (h.format == next_header::request_standard) {
      standard_layout(h, visit);
    } else {
      short_layout(h, visit);
    }
  }

 private:
  static void standard_layout(auto& h, auto& visit) {
    visit(field<16, 16>{"message_id"}, h.message_id);
    if (h.deferrable()) {
      visit(field<96, 32>{"initiator_restart_token"}, h.initiator_restart_token);
      visit(field<128, 32>{"target_restart_token"}, h.target_restart_token);
    } else {
      visit(field<96, 64>{"buffer_offset"}, h.buffer_offset);
    }
    visit(field<160, 32>{"initiator"}, h.initiator);
    if (h.opcode == opcode::ready_to_restart) {
      visit(field<192, 32>{"initiator_restart_token"}, h.initiator_restart_token);
      visit(field<224, 32>{"target_restart_token"}, h.target_restart_token);
    } else {
      visit(field<192, 64>{"match_bits"}, h.match_bits);
    }
    if (h.som) {
      visit(field<256, 64>{"header_data"}, h.header_data);
    } else {
      visit(field<274, 14>{"payload_length"}, h.payload_length);
      visit(field<288, 32>{"message_offset"}, h.message_offset);
    }
    visit(field<320, 32>{"request_length"}, h.request_length);
  }

  static void short_layout(auto& h, auto& visit) {
    visit(field<18, 14>{"request_length"}, h.request_length);
    if (h.hd) {
      visit(field<96, 64>{"header_data"}, h.header_data);
    } else {
      visit(field<96, 64>{"buffer_offset"}, h.buffer_offset);
    }
    if (h.format == next_header::request_medium) {
      visit(field<160, 32>{"initiator"}, h.initiator);
      visit(field<192, 64>{"match_bits"}, h.match_bits);
    }
  }
};

struct ses_response {
  static constexpr std::size_t max_size = 20;

  next_header format = next_header::response;
  response_list list{};
  response_opcode opcode{};
  std::uint8_t ver = 0;
  wire::return_code return_code = return_code::ok;
  std::uint8_t ri_generation = 0;
  std::uint16_t message_id = 0;
  std::uint16_t read_request_message_id = 0;
  std::uint16_t payload_length = 0;
  std::uint32_t job_id = 0;
  std::uint32_t modified_length = 0;
  std::uint32_t message_offset = 0;
  psn original_request_psn{};

  /// A default response rebuilt for a duplicate may say "null" for success.
  bool succeeded() const { return return_code == return_code::ok || return_code == return_code::null; }
  std::size_t size() const { return format == next_header::response_data ? 20 : 12; }

  static void layout(auto& h, auto& visit) {
    visit(field<0, 2>{"list"}, h.list);
    visit(field<2, 6>{"opcode"}, h.opcode);
    visit(field<8, 2>{"ver"}, h.ver);
    visit(field<10, 6>{"return_code"}, h.return_code);
    visit(field<40, 24>{"job_id"}, h.job_id);
    if (h.format == next_header::response_data_small) {
      visit(field<18, 14>{"payload_length"}, h.payload_length);
      visit(field<64, 32>{"original_request_psn"}, h.original_request_psn);
      return;
    }
    visit(field<16, 16>{"message_id"}, h.message_id);
    if (h.format == next_header::response) {
      visit(field<32, 8>{"ri_generation"}, h.ri_generation);
      visit(field<64, 32>{"modified_length"}, h.modified_length);
      return;
    }
    visit(field<64, 16>{"read_request_message_id"}, h.read_request_message_id);
    visit(field<82, 14>{"payload_length"}, h.payload_length);
    visit(field<96, 32>{"modified_length"}, h.modified_length);
    visit(field<128, 32>{"message_offset"}, h.message_offset);
  }
};

/// Follows a rendezvous request, and says where to read the message.
struct rendezvous_extension {
  static constexpr std::size_t max_size = 24;

  std::uint32_t eager_length = 0;
  std::uint8_t ri_generation = 0;
  std::uint16_t pid_on_fep = 0;
  std::uint16_t resource_index = 0;
  std::uint64_t read_offset = 0;
  std::uint64_t memory_key = 0;

  static std::size_t size() { return max_size; }

  static void layout(auto& h, auto& visit) {
    visit(field<0, 32>{"eager_length"}, h.eager_length);
    visit(field<32, 8>{"ri_generation"}, h.ri_generation);
    visit(field<40, 12>{"pid_on_fep"}, h.pid_on_fep);
    visit(field<52, 12>{"resource_index"}, h.resource_index);
    visit(field<64, 64>{"read_offset"}, h.read_offset);
    visit(field<128, 64>{"memory_key"}, h.memory_key);
  }
};

struct atomic_extension {
  static constexpr std::size_t max_size = 36;

  atomic_opcode opcode{};
  atomic_datatype datatype{};
  std::uint8_t sem_ctrl = 0;
  octets16 compare{};
  octets16 swap{};

  bool has_operands() const { return opcode >= atomic_opcode::swap_if_equal && opcode <= atomic_opcode::masked_swap; }
  std::size_t size() const { return has_operands() ? 36 : 4; }

  static void layout(auto& h, auto& visit) {
    visit(field<0, 8>{"opcode"}, h.opcode);
    visit(field<8, 8>{"datatype"}, h.datatype);
    visit(field<16, 8>{"sem_ctrl"}, h.sem_ctrl);
    if (h.has_operands()) {
      visit(field<32, 128>{"compare"}, h.compare);
      visit(field<160, 128>{"swap"}, h.swap);
    }
  }
};

}  // namespace uet::wire
