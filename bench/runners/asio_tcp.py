"""Asio coroutines over TCP, through asio_tcp_pingpong.cpp."""

import json
from dataclasses import dataclass

from installation import PROGRAMS
from measurement import Sample
from process import fresh_port, run_pair
from runners.parsing import parsing


@dataclass(frozen=True)
class AsioTcp:
    connections: int = 1
    pause_us: int = 0
    name = "Asio TCP"
    program = PROGRAMS / "asio_tcp_pingpong"

    def run(self, bed, size, seconds):
        port = fresh_port()
        shared = [bed.server.address, port, max(size, 1), seconds, self.connections, self.pause_us]
        server, client = ([self.program, role, *shared] for role in ("listen", "connect"))
        output = run_pair(bed, port, server, client, seconds)
        with parsing(output):
            return Sample(**json.loads(output))
