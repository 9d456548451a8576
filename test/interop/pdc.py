"""One end of a packet delivery context: numbers what goes out and acknowledges what comes in. Does no I/O."""

import itertools

from codes import AckAsks, Control, NextHeader, PdsType, ResponseOpcode
from sequence import psn_add, psn_distance
from wire import Header, Packet

NO_SES_RESPONSE = Packet(Header(next_hdr=NextHeader.NONE))
NUMBERED_CONTROLS = (Control.NOOP, Control.CLOSE_COMMAND, Control.CLOSE_REQUEST)

# Unique across sockets, because a target tells PDCs apart by IP address and identifier, not by port.
_identifiers = itertools.count(1)


def unused_identifier():
    return next(_identifiers)


class Pdc:
    def __init__(self, start_psn, remote_id=None, request_type=PdsType.RUD_REQUEST):
        self.local_id = unused_identifier()
        self.remote_id = remote_id
        self.start_psn = start_psn
        self.next_psn = start_psn
        self._request_type = request_type
        self._cack_psn = psn_add(start_psn, -1)
        self._responses = {}
        self.uncleared_psns = set()

    def request(self, packet):
        """Numbers an SES packet. It clears nothing, so that a test decides when a stored response is released."""
        psn = self._take_psn()
        return packet.with_pds(type=self._request_type, ar=1, psn=psn,
                               clear_psn_offset=psn_distance(psn, self.start_psn) - 1, **self._addressing(psn))

    def control(self, ctl_type, psn=0, **fields):
        if ctl_type in NUMBERED_CONTROLS:
            psn = self._take_psn()
        return Packet(Header(type=PdsType.CONTROL, ctl_type=ctl_type, psn=psn, ar=ctl_type != Control.CLEAR_COMMAND,
                             **self._addressing(psn), **fields))

    def has_received(self, psn):
        return psn in self._responses

    def record(self, psn, response):
        self._responses[psn] = response
        if response.ses and response.ses.opcode == ResponseOpcode.RESPONSE:
            self.uncleared_psns.add(psn)

    def clear_through(self, clear_psn):
        self.uncleared_psns = {psn for psn in self.uncleared_psns if psn_distance(clear_psn, psn) > 0}

    def ack(self, trigger):
        psn = trigger.pds.psn
        cack_psn = self._advance_cack()
        return self._responses[psn].with_pds(
            type=PdsType.ACK, cack_psn=cack_psn, ack_psn_offset=psn_distance(cack_psn, psn),
            req=AckAsks.CLEAR if psn in self.uncleared_psns else AckAsks.NOTHING, **self._reply_fields(trigger))

    def probe_ack(self, probe):
        return Packet(Header(type=PdsType.ACK, cack_psn=self._advance_cack(), p=1,
                             probe_opaque=probe.pds.probe_opaque, **self._reply_fields(probe)))

    def nack(self, trigger, code):
        return Packet(Header(type=PdsType.NACK, nack_code=code, nack_psn=trigger.pds.psn,
                             **self._reply_fields(trigger)))

    def _take_psn(self):
        psn, self.next_psn = self.next_psn, psn_add(self.next_psn, 1)
        return psn

    def _addressing(self, psn):
        if self.remote_id is None:
            return dict(spdcid=self.local_id, syn=1, psn_offset=psn_distance(self.start_psn, psn))
        return dict(spdcid=self.local_id, syn=0, dpdcid=self.remote_id)

    def _reply_fields(self, trigger):
        return dict(spdcid=self.local_id, dpdcid=self.remote_id, retx=trigger.pds.retx)

    def _advance_cack(self):
        while (psn := psn_add(self._cack_psn, 1)) in self._responses and psn not in self.uncleared_psns:
            self._cack_psn = psn
        return self._cack_psn
