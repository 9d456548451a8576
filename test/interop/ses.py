"""The semantic layer: messages cut into packets and put together again. A Pdc fills in the PDS headers."""

import itertools
from dataclasses import dataclass, field
from typing import Optional

from codes import TAGGED_OPCODES, NextHeader, Opcode, ResponseOpcode, ReturnCode
from wire import Header, Packet

_message_ids = itertools.count(1)


def _request(next_hdr, data=b"", rendezvous=None, **fields):
    whole_message = Header(rel=1, som=1, eom=1)
    return Packet(Header(next_hdr=next_hdr), whole_message.changed(**fields), rendezvous, data)


def _pieces(length, mtu):
    """The standard header's position fields for each packet of one message. An empty message still takes a packet."""
    message_id = next(_message_ids)
    for offset in range(0, max(length, 1), mtu):
        yield dict(message_id=message_id, request_length=length, som=offset == 0, eom=offset + mtu >= length,
                   message_offset=offset, payload_length=min(mtu, length - offset))


def fragments(data, mtu, opcode=Opcode.SEND, header_data=None, **fields):
    packets = []
    for piece in _pieces(len(data), mtu):
        if piece["som"] and header_data is not None:
            piece.update(hd=1, header_data=header_data)
        chunk = data[piece["message_offset"]:][:mtu]
        packets.append(_request(NextHeader.REQUEST_STANDARD, chunk, opcode=opcode, **piece, **fields))
    return packets


def standard_send(data, **fields):
    (packet,) = fragments(data, 4096, **fields)
    return packet


def small_send(data):
    return _request(NextHeader.REQUEST_SMALL, data, opcode=Opcode.SEND, request_length=len(data))


def medium_send(data, tag, header_data):
    return _request(NextHeader.REQUEST_MEDIUM, data, opcode=Opcode.TAGGED_SEND, request_length=len(data),
                    match_bits=tag, hd=1, header_data=header_data)


def abort_in_place_of(fragment):
    return Packet(fragment.pds, fragment.ses.changed(opcode=Opcode.MSG_ERROR, eom=1, payload_length=0))


def rendezvous_head(data, rendezvous, opcode=Opcode.RENDEZVOUS_SEND, **fields):
    return _request(NextHeader.REQUEST_STANDARD, data[:rendezvous.eager_length], rendezvous, opcode=opcode,
                    message_id=next(_message_ids), request_length=len(data), **fields)


def read_requests(rendezvous, offset, length, mtu):
    """One READ message, a packet per Payload MTU, for part of the data that a rendezvous head offers."""
    address = dict(ri_generation=rendezvous.ri_generation, pid_on_fep=rendezvous.pid_on_fep,
                   resource_index=rendezvous.resource_index, match_bits=rendezvous.memory_key,
                   buffer_offset=rendezvous.read_offset + offset)
    return [_request(NextHeader.REQUEST_STANDARD, opcode=Opcode.READ, **address, **piece)
            for piece in _pieces(length, mtu)]


def response(request, return_code=ReturnCode.OK):
    accepted = return_code == ReturnCode.OK
    return Packet(Header(next_hdr=NextHeader.RESPONSE), Header(
        opcode=ResponseOpcode.DEFAULT if accepted else ResponseOpcode.RESPONSE, return_code=return_code,
        message_id=getattr(request.ses, "message_id", 0), job_id=request.ses.job_id,
        modified_length=request.ses.request_length if accepted else 0))


def read_response(read, data):
    return Packet(Header(next_hdr=NextHeader.RESPONSE_DATA), Header(
        opcode=ResponseOpcode.WITH_DATA, return_code=ReturnCode.OK, job_id=read.ses.job_id,
        message_id=read.ses.message_id, read_request_message_id=read.ses.message_id,
        payload_length=len(data), modified_length=read.ses.request_length), data=data)


@dataclass
class Message:
    opcode: int
    tag: Optional[int]
    header_data: Optional[int]
    length: int
    rendezvous: Optional[Header]
    data: bytes = field(repr=False)  # Of a rendezvous, only the eager part.


class Reassembler:
    """Collects the messages of one PDC, whatever order their packets come in."""

    def __init__(self):
        self._unfinished = {}

    def add(self, packet):
        """Returns the message that this packet completes, if any."""
        header = packet.ses
        message_id = getattr(header, "message_id", None)
        if header.opcode == Opcode.MSG_ERROR:
            self._unfinished.pop(message_id, None)
            return None
        assert header.som or header.payload_length == len(packet.data), f"wrong payload_length in {packet}"
        by_offset = self._unfinished.setdefault(message_id, {})
        by_offset[0 if header.som else header.message_offset] = packet
        expected = packet.rendezvous.eager_length if packet.rendezvous else header.request_length
        if sum(len(part.data) for part in by_offset.values()) < expected:
            return None
        return _join(self._unfinished.pop(message_id), expected)


def _join(by_offset, length):
    data = b""
    for offset, packet in sorted(by_offset.items()):
        assert offset == len(data), f"a gap or overlap before {packet}"
        data += packet.data
        assert packet.ses.eom == (len(data) == length), f"wrong eom in {packet}"
    first = by_offset[0]
    return Message(opcode=first.ses.opcode,
                   tag=first.ses.match_bits if first.ses.opcode in TAGGED_OPCODES else None,
                   header_data=first.ses.header_data if getattr(first.ses, "hd", 0) else None,
                   length=first.ses.request_length, rendezvous=first.rendezvous, data=data)
