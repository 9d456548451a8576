"""Pacing and resending for bulk traffic: even loopback drops packets once a socket's buffer is full."""

import collections
import time

from sequence import answered_psn, psn_distance

PACKETS_IN_FLIGHT = 8
RESEND_SECONDS = 0.05


class SendWindow:
    def __init__(self, pdc):
        self._pdc = pdc
        self._waiting = collections.deque()
        self._in_flight = {}  # PSN to packet and time sent, oldest PSN first.

    def push(self, packet):
        self._waiting.append(packet)

    def acknowledge(self, ack):
        self._in_flight = {psn: entry for psn, entry in self._in_flight.items()
                           if psn != answered_psn(ack) and psn_distance(ack.pds.cack_psn, psn) > 0}

    def take_due(self):
        now = time.monotonic()
        due = [packet.with_pds(retx=1) for packet, sent in self._in_flight.values() if now - sent > RESEND_SECONDS]
        room = PACKETS_IN_FLIGHT - len(self._in_flight)
        due += [self._pdc.request(self._waiting.popleft()) for _ in range(min(room, len(self._waiting)))]
        self._in_flight.update({packet.pds.psn: (packet, now) for packet in due})
        return [self._clearing_all_acknowledged(packet) for packet in due]

    def _clearing_all_acknowledged(self, packet):
        oldest_psn = next(iter(self._in_flight))
        return packet.with_pds(clear_psn_offset=psn_distance(packet.pds.psn, oldest_psn) - 1)
