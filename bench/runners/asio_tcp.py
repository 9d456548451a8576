"""Asio coroutines over TCP, through asio_tcp_pingpong.cpp."""

import json

from installation import PROGRAMS
from measurement import Sample
from process import fresh_port, run_pair
from runners.parsing import parsing


class AsioTcp:
    name = "Asio TCP"
    program = PROGRAMS / "asio_tcp_pingpong"

    def run(self, bed, size, seconds):
        port = fresh_port()
        program = self.program
        shared = [bed.server.address, port, size]
        output = run_pair(bed, port, [program, "listen", *shared], [program, "connect", *shared, seconds], seconds)
        with parsing(output):
            return Sample(**json.loads(output))
