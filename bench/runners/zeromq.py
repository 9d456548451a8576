"""ZeroMQ over TCP, through zeromq_stream.cpp."""

import json

from installation import PROGRAMS
from measurement import Sample
from process import fresh_port, run_pair
from runners.parsing import parsing


class ZeroMq:
    name = "ZeroMQ"

    def run(self, bed, size, seconds):
        port = fresh_port()
        program = PROGRAMS / "zeromq_stream"
        address = f"{bed.server.address}:{port}"
        output = run_pair(bed, port, [program, "listen", address], [program, "connect", address, size, seconds], seconds)
        with parsing(output):
            return Sample(**json.loads(output))
