"""A UET endpoint on one loopback socket. It acts only while a test waits on it, and its ACKs are the plain kind."""

import collections
import select
import socket
import time

import ses
from codes import ACK_TYPES, REQUEST_TYPES, Control, Nack, NextHeader, Opcode, PdsType, ReturnCode
from pdc import NO_SES_RESPONSE, NUMBERED_CONTROLS, Pdc
from programs import PATIENCE_SECONDS
from sequence import answered_psn, psn_add
from window import SendWindow
from wire import decode, encode

POLL_SECONDS = 0.005
DEFAULT_START_PSN = 0x12345678  # A multiple of 8, so the first few PSNs share one aligned SACK bitmap.


class Peer:
    def __init__(self, server_address):
        self.replies = []  # ACKs and NACKs that no test has taken.
        self.messages = []
        self.reads = []  # The server's READ requests.
        self.read_data = {}  # By the READ's message_id and the offset within it.
        self.answers_requests = True
        self.withheld = []  # Requests that came while answers_requests was off, repeats included.
        self._server_address = server_address
        self._pdcs = {}
        self._pdcs_by_syn = {}
        self._reply_addresses = {}
        self._windows = {}
        self._reassemblers = collections.defaultdict(ses.Reassembler)
        self._exposed = {}
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 << 20)
        self._socket.bind(("127.0.0.1", 0))

    def close(self):
        self._socket.close()

    def new_pdc(self, start_psn=DEFAULT_START_PSN, **options):
        pdc = Pdc(start_psn, **options)
        self._pdcs[pdc.local_id] = pdc
        return pdc

    def set_tos(self, tos):
        self._socket.setsockopt(socket.IPPROTO_IP, socket.IP_TOS, tos)

    def expose(self, rendezvous, data):
        self._exposed[rendezvous.memory_key] = (rendezvous.read_offset, data)

    def send_bytes(self, datagram):
        self._socket.sendto(datagram, self._server_address)

    def send(self, packet):
        self.send_bytes(encode(packet))

    def send_reliably(self, pdc, packet):
        if pdc.local_id not in self._windows:
            self._windows[pdc.local_id] = SendWindow(pdc)
        self._windows[pdc.local_id].push(packet)

    def exchange(self, packet):
        """Sends a packet once and returns the ACK or NACK for it."""
        self.send(packet)
        return self.take_reply(packet)

    def take_reply(self, packet):
        is_probe = packet.pds.type == PdsType.CONTROL and packet.pds.ctl_type == Control.PROBE
        wanted = (packet.pds.spdcid, None if is_probe else packet.pds.psn)
        reply = self.wait_for(f"reply to {packet}", lambda: next(
            (reply for reply in self.replies if (reply.pds.dpdcid, answered_psn(reply)) == wanted), None))
        self.replies.remove(reply)
        return reply

    def take_message(self):
        self.wait_for("message", lambda: self.messages)
        return self.messages.pop(0)

    def wait_for(self, description, find):
        """Serves the socket until `find` returns something true, and returns that."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (found := find()):
            if time.monotonic() > deadline:
                raise AssertionError(f"no {description} within {PATIENCE_SECONDS} s; last replies: {self.replies[-3:]}")
            self._serve_once()
        return found

    def serve_for(self, seconds):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            self._serve_once()

    def pdc_of(self, packet):
        """The PDC that a request or control packet is for. A new SYN opens one."""
        pds = packet.pds
        if not pds.syn:
            assert pds.dpdcid in self._pdcs, f"no such PDC: {packet}"
            pdc = self._pdcs[pds.dpdcid]
            pdc.remote_id = pdc.remote_id or pds.spdcid  # Read data may overtake the first ACK.
            assert pdc.remote_id == pds.spdcid, f"wrong spdcid: {packet}"
            return pdc
        start_psn = psn_add(pds.psn, -pds.psn_offset)
        if (pds.spdcid, start_psn) not in self._pdcs_by_syn:
            is_rod = pds.isrod if pds.type == PdsType.CONTROL else pds.type == PdsType.ROD_REQUEST
            self._pdcs_by_syn[pds.spdcid, start_psn] = self.new_pdc(
                start_psn, remote_id=pds.spdcid, request_type=PdsType.ROD_REQUEST if is_rod else PdsType.RUD_REQUEST)
        return self._pdcs_by_syn[pds.spdcid, start_psn]

    def answer(self, request, return_code=ReturnCode.OK):
        pdc = self.pdc_of(request)
        if not pdc.has_received(request.pds.psn):
            accepted = return_code == ReturnCode.OK
            pdc.record(request.pds.psn, self._execute(pdc, request) if accepted else ses.response(request, return_code))
        self._reply(pdc, pdc.ack(request))

    def nack(self, packet, code):
        pdc = self.pdc_of(packet)
        self._reply(pdc, pdc.nack(packet, code))

    def _reply(self, pdc, reply):
        self._socket.sendto(encode(reply), self._reply_addresses[pdc.local_id])

    def _serve_once(self):
        for window in self._windows.values():
            for packet in window.take_due():
                self.send(packet)
        if not select.select([self._socket], [], [], POLL_SECONDS)[0]:
            return
        datagram, source = self._socket.recvfrom(1 << 16)
        packet = decode(datagram)
        if packet.pds.type in (*ACK_TYPES, PdsType.NACK):
            self._on_reply(packet)
        elif packet.pds.type != PdsType.UUD_REQUEST:
            pdc = self.pdc_of(packet)
            self._reply_addresses[pdc.local_id] = source
            if packet.pds.type in REQUEST_TYPES:
                self._on_request(pdc, packet)
            else:
                self._on_control(pdc, packet)

    def _on_reply(self, reply):
        self.replies.append(reply)
        pdc = self._pdcs.get(reply.pds.dpdcid)
        if pdc and reply.pds.spdcid:
            pdc.remote_id = pdc.remote_id or reply.pds.spdcid
        if reply.pds.type in ACK_TYPES and reply.pds.dpdcid in self._windows:
            self._windows[reply.pds.dpdcid].acknowledge(reply)

    def _on_request(self, pdc, request):
        pdc.clear_through(psn_add(request.pds.psn, request.pds.clear_psn_offset))
        if self.answers_requests or pdc.has_received(request.pds.psn):
            self.answer(request)
        else:
            self.withheld.append(request)

    def _on_control(self, pdc, control):
        kind = control.pds.ctl_type
        if kind in NUMBERED_CONTROLS:
            pdc.record(control.pds.psn, NO_SES_RESPONSE)
            self._reply(pdc, pdc.ack(control))
        elif kind == Control.CLEAR_COMMAND:
            pdc.clear_through(control.pds.payload)
        elif kind == Control.PROBE:
            self._reply(pdc, pdc.probe_ack(control))
        elif kind == Control.ACK_REQUEST:
            received = pdc.has_received(control.pds.psn)
            self._reply(pdc, pdc.ack(control) if received else pdc.nack(control, Nack.PKT_NOT_RCVD))

    def _execute(self, pdc, request):
        """Acts on a new request and returns the SES response for its ACK."""
        if request.pds.next_hdr == NextHeader.RESPONSE_DATA:
            assert request.ses.return_code == ReturnCode.OK, f"a READ failed: {request}"
            assert request.ses.payload_length == len(request.data), f"wrong payload_length in {request}"
            self.read_data[request.ses.read_request_message_id, request.ses.message_offset] = request.data
            return NO_SES_RESPONSE
        if request.ses.opcode == Opcode.READ:
            return self._execute_read(pdc, request)
        if message := self._reassemblers[pdc.local_id].add(request):
            self.messages.append(message)
        return ses.response(request)

    def _execute_read(self, pdc, read):
        assert read.ses.som and read.ses.eom, f"only READs of one packet are served: {read}"
        assert read.ses.match_bits in self._exposed, f"unknown memory key: {read}"
        base, data = self._exposed[read.ses.match_bits]
        start = read.ses.buffer_offset - base
        end = start + read.ses.request_length
        assert 0 <= start <= end <= len(data), f"out of bounds: {read}"
        self.reads.append(read)
        response = ses.read_response(read, data[start:end])
        if start == end:  # An empty result fits an ACK under any Max_ACK_Data_Size.
            return response
        self.send_reliably(pdc, response)
        return ses.response(read)
