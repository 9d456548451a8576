"""Packets to bytes and back. Nothing here derives from the library, so a mistake in either shows as a disagreement."""

from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Callable, NamedTuple, Optional

from codes import DEFERRABLE_OPCODES, RENDEZVOUS_OPCODES, NextHeader, PdsType


class Header(SimpleNamespace):
    """Field values by name. A field that is left out is sent as zero."""

    def changed(self, **fields):
        return Header(**{**vars(self), **fields})


@dataclass(frozen=True, repr=False)
class Packet:
    pds: Header
    ses: Optional[Header] = None
    rendezvous: Optional[Header] = None
    data: bytes = b""

    def with_pds(self, **fields):
        return replace(self, pds=self.pds.changed(**fields))

    def __repr__(self):
        return f"Packet(pds={self.pds}, ses={self.ses}, rendezvous={self.rendezvous}, {len(self.data)} data bytes)"


class Field(NamedTuple):
    name: str
    bit: int  # Counted from the most significant bit of the header's first byte.
    width: int
    signed: bool = False
    in_force: Callable[[dict], bool] = lambda values: True  # Chooses between fields that share their bits.


def when_set(flag):
    return lambda values: bool(values.get(flag))


def when_clear(flag):
    return lambda values: not values.get(flag)


def is_deferrable(values):
    return values.get("opcode") in DEFERRABLE_OPCODES


class Layout:
    def __init__(self, size, *fields):
        self.size = size
        self.fields = fields
        self._names = {field.name for field in fields}

    def pack(self, header):
        values = vars(header)
        if unknown := values.keys() - self._names:
            raise ValueError(f"this header has no field {sorted(unknown)}")
        bits = 0
        for field in self.fields:
            if field.in_force(values):
                value = values.get(field.name, 0)
                lowest = -(1 << field.width - 1) if field.signed else 0
                if not lowest <= value < lowest + (1 << field.width):
                    raise ValueError(f"{value} does not fit {field.name}")
                bits |= value % (1 << field.width) << self._shift(field)
        return bits.to_bytes(self.size, "big")

    def unpack(self, buffer):
        """Returns the header and the bytes that follow it."""
        if len(buffer) < self.size:
            raise ValueError(f"a header of {self.size} bytes is cut short: {buffer.hex()}")
        bits = int.from_bytes(buffer[:self.size], "big")
        values = {}
        for field in self.fields:
            if field.in_force(values):
                value = (bits >> self._shift(field)) % (1 << field.width)
                is_negative = field.signed and value >> field.width - 1
                values[field.name] = value - (1 << field.width) if is_negative else value
        return Header(**values), buffer[self.size:]

    def _shift(self, field):
        return 8 * self.size - field.bit - field.width


_TYPE = Field("type", 0, 5)
_PROLOGUE = (_TYPE, Field("next_hdr", 5, 4))
_SEQUENCED = (
    Field("retx", 11, 1),
    Field("ar", 12, 1),
    Field("syn", 13, 1),
    Field("psn", 32, 32),
    Field("spdcid", 64, 16),
    Field("dpdcid", 80, 16, in_force=when_clear("syn")),
    Field("pdc_info", 80, 4, in_force=when_set("syn")),
    Field("psn_offset", 84, 12, in_force=when_set("syn")),
)
_REPLY = (*_PROLOGUE, Field("m", 10, 1), Field("retx", 11, 1), Field("spdcid", 64, 16), Field("dpdcid", 80, 16))
_PDS_REQUEST = Layout(12, *_PROLOGUE, *_SEQUENCED, Field("clear_psn_offset", 16, 16, signed=True))
_ACK = Layout(
    12,
    *_REPLY,
    Field("p", 12, 1),
    Field("req", 13, 2),
    Field("ack_psn_offset", 16, 16, signed=True, in_force=when_clear("p")),
    Field("probe_opaque", 16, 16, in_force=when_set("p")),
    Field("cack_psn", 32, 32),
)
_PDS_LAYOUTS = {
    PdsType.RUD_REQUEST: _PDS_REQUEST,
    PdsType.ROD_REQUEST: _PDS_REQUEST,
    PdsType.UUD_REQUEST: Layout(4, *_PROLOGUE),
    PdsType.ACK: _ACK,
    PdsType.ACK_CC: Layout(
        32,
        *_ACK.fields,
        Field("cc_type", 96, 4),
        Field("mpr", 104, 8),
        Field("sack_psn_offset", 112, 16, signed=True),
        Field("sack_bitmap", 128, 64),
        Field("ack_cc_state", 192, 64),
    ),
    PdsType.NACK: Layout(
        16,
        *_REPLY,
        Field("nt", 12, 1),
        Field("nack_code", 16, 8),
        Field("vendor_code", 24, 8),
        Field("nack_psn", 32, 32),
        Field("payload", 96, 32),
    ),
    PdsType.CONTROL: Layout(
        16,
        _TYPE,
        *_SEQUENCED,
        Field("ctl_type", 5, 4),
        Field("isrod", 10, 1),
        Field("probe_opaque", 16, 16),
        Field("payload", 96, 32),
    ),
}

_SES_REQUEST = (
    Field("opcode", 2, 6),
    Field("ver", 8, 2),
    Field("dc", 10, 1),
    Field("ie", 11, 1),
    Field("rel", 12, 1),
    Field("eom", 14, 1),
    Field("som", 15, 1),
    Field("ri_generation", 32, 8),
    Field("job_id", 40, 24),
    Field("pid_on_fep", 68, 12),
    Field("resource_index", 84, 12),
)
_MATCHING = (Field("hd", 13, 1), Field("initiator", 160, 32), Field("match_bits", 192, 64))
_SES_RESPONSE = (
    Field("list", 0, 2),
    Field("opcode", 2, 6),
    Field("ver", 8, 2),
    Field("return_code", 10, 6),
    Field("message_id", 16, 16),
    Field("job_id", 40, 24),
)
_SES_LAYOUTS = {
    NextHeader.REQUEST_SMALL: Layout(
        20, *_SES_REQUEST, Field("request_length", 18, 14), Field("buffer_offset", 96, 64)
    ),
    NextHeader.REQUEST_MEDIUM: Layout(
        32,
        *_SES_REQUEST,
        *_MATCHING,
        Field("request_length", 18, 14),
        Field("buffer_offset", 96, 64, in_force=when_clear("hd")),
        Field("header_data", 96, 64, in_force=when_set("hd")),
    ),
    NextHeader.REQUEST_STANDARD: Layout(
        44,
        *_SES_REQUEST,
        *_MATCHING,
        Field("message_id", 16, 16),
        Field("buffer_offset", 96, 64, in_force=lambda values: not is_deferrable(values)),
        Field("initiator_restart_token", 96, 32, in_force=is_deferrable),
        Field("target_restart_token", 128, 32, in_force=is_deferrable),
        Field("header_data", 256, 64, in_force=when_set("som")),
        Field("payload_length", 274, 14, in_force=when_clear("som")),
        Field("message_offset", 288, 32, in_force=when_clear("som")),
        Field("request_length", 320, 32),
    ),
    NextHeader.RESPONSE: Layout(12, *_SES_RESPONSE, Field("ri_generation", 32, 8), Field("modified_length", 64, 32)),
    NextHeader.RESPONSE_DATA: Layout(
        20,
        *_SES_RESPONSE,
        Field("read_request_message_id", 64, 16),
        Field("payload_length", 82, 14),
        Field("modified_length", 96, 32),
        Field("message_offset", 128, 32),
    ),
}
_RENDEZVOUS = Layout(
    24,
    Field("eager_length", 0, 32),
    Field("ri_generation", 32, 8),
    Field("pid_on_fep", 40, 12),
    Field("resource_index", 52, 12),
    Field("read_offset", 64, 64),
    Field("memory_key", 128, 64),
)


def encode(packet):
    headers = _PDS_LAYOUTS[packet.pds.type].pack(packet.pds)
    if packet.ses:
        headers += _SES_LAYOUTS[packet.pds.next_hdr].pack(packet.ses)
    if packet.rendezvous:
        headers += _RENDEZVOUS.pack(packet.rendezvous)
    return headers + packet.data


def decode(datagram):
    """Raises ValueError for a datagram that is cut short or has a header this codec does not know."""
    prologue, _ = Layout(2, _TYPE).unpack(datagram)
    pds, rest = _PDS_LAYOUTS[PdsType(prologue.type)].unpack(datagram)
    ses = rendezvous = None
    if pds.type != PdsType.CONTROL and pds.next_hdr != NextHeader.NONE:
        ses, rest = _SES_LAYOUTS[NextHeader(pds.next_hdr)].unpack(rest)
        if pds.next_hdr <= NextHeader.REQUEST_STANDARD and ses.opcode in RENDEZVOUS_OPCODES:
            rendezvous, rest = _RENDEZVOUS.unpack(rest)
    return Packet(pds, ses, rendezvous, rest)
