"""The ceiling, through bare_udp.cpp."""

import json
from dataclasses import dataclass

from installation import PROGRAMS
from measurement import Sample
from process import fresh_port, run_pair
from runners.parsing import parsing


@dataclass(frozen=True)
class BareUdp:
    streaming: bool
    payload: int = 8192
    name = "ceiling: bare UDP"

    def run(self, bed, size, seconds):
        port = fresh_port()
        shared = [bed.server.address, port, size, self.payload, seconds]
        server, client = ([PROGRAMS / "bare_udp", role, *shared]
                          for role in (("drain", "flood") if self.streaming else ("echo", "ping")))
        output = run_pair(bed, port, server, client, seconds)
        with parsing(output):
            return Sample(**json.loads(output))
