#pragma once

#include "wire/bits.hpp"
#include "wire/codes.hpp"

// The headers of the packet delivery sublayer. Members are named as in the specification.
namespace uet::wire {

/// The 16 bits that name the receiver's PDC or, until the sender knows it, say where the PDC's PSNs start.
struct destination {
  /// A reserved bit of `pdc_info`, set only toward our own kind: the source port is not the one that names the sender.
  static constexpr std::uint8_t from_side_port = 2;

  bool syn = false;
  pdc_id dpdcid{};
  std::uint8_t pdc_info = 0;
  std::uint16_t psn_offset = 0;

  static void layout(auto& h, auto& visit) {
    visit(field<13, 1>{"syn"}, h.syn);
    if (h.syn) {
      visit(field<80, 4>{"pdc_info"}, h.pdc_info);
      visit(field<84, 12>{"psn_offset"}, h.psn_offset);
    } else {
      visit(field<80, 16>{"dpdcid"}, h.dpdcid);
    }
  }
};

/// What requests and control packets share.
struct sequenced {
  bool retx = false;
  bool ar = false;
  wire::psn psn{};
  pdc_id spdcid{};
  destination to;

  static void layout(auto& h, auto& visit) {
    visit(field<11, 1>{"retx"}, h.retx);
    visit(field<12, 1>{"ar"}, h.ar);
    visit(field<32, 32>{"psn"}, h.psn);
    visit(field<64, 16>{"spdcid"}, h.spdcid);
    destination::layout(h.to, visit);
  }
};

struct request : sequenced {
  static constexpr std::size_t max_size = 16;

  pds_type type = pds_type::rud_request;
  next_header next_hdr{};
  std::int16_t clear_psn_offset = 0;
  std::uint8_t ccc_id = 0;
  std::uint32_t credit_target = 0;

  bool has_credit() const { return type == pds_type::rud_cc_request || type == pds_type::rod_cc_request; }
  bool ordered() const { return type == pds_type::rod_request || type == pds_type::rod_cc_request; }
  std::size_t size() const { return has_credit() ? 16 : 12; }

  static void layout(auto& h, auto& visit) {
    visit(field<0, 5>{"type"}, h.type);
    visit(field<5, 4>{"next_hdr"}, h.next_hdr);
    visit(field<16, 16>{"clear_psn_offset"}, h.clear_psn_offset);
    sequenced::layout(h, visit);
    if (h.has_credit()) {
      visit(field<96, 8>{"ccc_id"}, h.ccc_id);
      visit(field<104, 24>{"credit_target"}, h.credit_target);
    }
  }
};

struct control : sequenced {
  static constexpr std::size_t max_size = 16;

  pds_type type = pds_type::control;
  control_type ctl_type{};
  bool isrod = false;
  std::uint16_t probe_opaque = 0;
  std::uint32_t payload = 0;

  static std::size_t size() { return max_size; }

  static void layout(auto& h, auto& visit) {
    visit(field<0, 5>{"type"}, h.type);
    visit(field<5, 4>{"ctl_type"}, h.ctl_type);
    visit(field<10, 1>{"isrod"}, h.isrod);
    visit(field<16, 16>{"probe_opaque"}, h.probe_opaque);
    sequenced::layout(h, visit);
    visit(field<96, 32>{"payload"}, h.payload);
  }
};

struct ack {
  static constexpr std::size_t max_size = 40;

  pds_type type = pds_type::ack;
  next_header next_hdr{};
  bool m = false;
  bool retx = false;
  bool p = false;
  ack_demand req{};
  std::int16_t ack_psn_offset = 0;
  std::uint16_t probe_opaque = 0;
  psn cack_psn{};
  pdc_id spdcid{};
  pdc_id dpdcid{};

  cc_kind cc_type{};
  std::uint8_t ccx_type = 0;
  std::uint8_t cc_flags = 0;
  std::uint8_t mpr = 0;
  std::int16_t sack_psn_offset = 0;
  std::uint64_t sack_bitmap = 0;

  std::uint16_t service_time = 0;
  bool restore_cwnd = false;
  std::uint8_t rcv_cwnd_pend = 0;
  std::uint32_t rcvd_bytes = 0;
  std::uint32_t credit = 0;
  std::uint16_t ooo_count = 0;
  std::uint64_t ack_cc_state = 0;  ///< For a `cc_type` whose layout is not defined.
  octets16 ack_ccx_state{};

  std::size_t size() const {
    if (type == pds_type::ack) return 12;
    return type == pds_type::ack_cc ? 32 : 40;
  }

  static void layout(auto& h, auto& visit) {
    visit(field<0, 5>{"type"}, h.type);
    visit(field<5, 4>{"next_hdr"}, h.next_hdr);
    visit(field<10, 1>{"m"}, h.m);
    visit(field<11, 1>{"retx"}, h.retx);
    visit(field<12, 1>{"p"}, h.p);
    visit(field<13, 2>{"req"}, h.req);
    if (h.p) {
      visit(field<16, 16>{"probe_opaque"}, h.probe_opaque);
    } else {
      visit(field<16, 16>{"ack_psn_offset"}, h.ack_psn_offset);
    }
    visit(field<32, 32>{"cack_psn"}, h.cack_psn);
    visit(field<64, 16>{"spdcid"}, h.spdcid);
    visit(field<80, 16>{"dpdcid"}, h.dpdcid);
    if (h.type == pds_type::ack) return;

    visit(field<100, 4>{"cc_flags"}, h.cc_flags);
    visit(field<104, 8>{"mpr"}, h.mpr);
    visit(field<112, 16>{"sack_psn_offset"}, h.sack_psn_offset);
    visit(field<128, 64>{"sack_bitmap"}, h.sack_bitmap);
    if (h.type == pds_type::ack_ccx) {
      visit(field<96, 4>{"ccx_type"}, h.ccx_type);
      visit(field<192, 128>{"ack_ccx_state"}, h.ack_ccx_state);
      return;
    }
    visit(field<96, 4>{"cc_type"}, h.cc_type);
    if (h.cc_type == cc_kind::nscc) {
      visit(field<192, 16>{"service_time"}, h.service_time);
      visit(field<208, 1>{"restore_cwnd"}, h.restore_cwnd);
      visit(field<209, 7>{"rcv_cwnd_pend"}, h.rcv_cwnd_pend);
      visit(field<216, 24>{"rcvd_bytes"}, h.rcvd_bytes);
      visit(field<240, 16>{"ooo_count"}, h.ooo_count);
    } else if (h.cc_type == cc_kind::credit) {
      visit(field<192, 24>{"credit"}, h.credit);
      visit(field<240, 16>{"ooo_count"}, h.ooo_count);
    } else {
      visit(field<192, 64>{"ack_cc_state"}, h.ack_cc_state);
    }
  }
};

struct nack {
  static constexpr std::size_t max_size = 32;

  pds_type type = pds_type::nack;
  next_header next_hdr{};
  bool m = false;
  bool retx = false;
  bool nt = false;
  wire::nack_code nack_code{};
  std::uint8_t vendor_code = 0;
  psn nack_psn{};
  std::uint32_t nack_pkt_id = 0;
  pdc_id spdcid{};
  pdc_id dpdcid{};
  std::uint32_t payload = 0;
  std::uint8_t nccx_type = 0;
  std::uint64_t nack_ccx_state_hi = 0;
  std::uint64_t nack_ccx_state_lo = 0;

  std::size_t size() const { return type == pds_type::nack ? 16 : 32; }

  static void layout(auto& h, auto& visit) {
    visit(field<0, 5>{"type"}, h.type);
    visit(field<5, 4>{"next_hdr"}, h.next_hdr);
    visit(field<10, 1>{"m"}, h.m);
    visit(field<11, 1>{"retx"}, h.retx);
    visit(field<12, 1>{"nt"}, h.nt);
    visit(field<16, 8>{"nack_code"}, h.nack_code);
    visit(field<24, 8>{"vendor_code"}, h.vendor_code);
    if (h.nt) {
      visit(field<32, 32>{"nack_pkt_id"}, h.nack_pkt_id);
    } else {
      visit(field<32, 32>{"nack_psn"}, h.nack_psn);
    }
    visit(field<64, 16>{"spdcid"}, h.spdcid);
    visit(field<80, 16>{"dpdcid"}, h.dpdcid);
    visit(field<96, 32>{"payload"}, h.payload);
    if (h.type == pds_type::nack_ccx) {
      visit(field<128, 4>{"nccx_type"}, h.nccx_type);
      visit(field<132, 60>{"nack_ccx_state_hi"}, h.nack_ccx_state_hi);
      visit(field<192, 64>{"nack_ccx_state_lo"}, h.nack_ccx_state_lo);
    }
  }
};

struct rudi {
  static constexpr std::size_t max_size = 8;

  pds_type type = pds_type::rudi_request;
  next_header next_hdr{};
  bool m = false;
  bool retx = false;
  std::uint32_t pkt_id = 0;

  static std::size_t size() { return max_size; }

  static void layout(auto& h, auto& visit) {
    visit(field<0, 5>{"type"}, h.type);
    visit(field<5, 4>{"next_hdr"}, h.next_hdr);
    visit(field<10, 1>{"m"}, h.m);
    visit(field<11, 1>{"retx"}, h.retx);
    visit(field<32, 32>{"pkt_id"}, h.pkt_id);
  }
};

struct uud {
  static constexpr std::size_t max_size = 4;

  pds_type type = pds_type::uud_request;
  next_header next_hdr = next_header::request_standard;

  static std::size_t size() { return max_size; }

  static void layout(auto& h, auto& visit) {
    visit(field<0, 5>{"type"}, h.type);
    visit(field<5, 4>{"next_hdr"}, h.next_hdr);
  }
};

}  // namespace uet::wire
