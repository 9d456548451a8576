"""libfabric, through fi_pingpong. That keeps one message in flight, so its bandwidth is not a streaming figure."""

from dataclasses import dataclass

from installation import libfabric_program
from measurement import Sample
from process import fresh_port, run_pair
from runners.calibration import run_for
from runners.parsing import parsing


@dataclass(frozen=True)
class Libfabric:
    name: str
    provider: str
    endpoint_type: str

    def run(self, bed, size, seconds):
        return run_for(seconds, size, lambda count: self._run_iterations(bed, size, seconds, count))

    def _run_iterations(self, bed, size, seconds, count):
        port = fresh_port()
        pingpong = [*libfabric_program("fi_pingpong"), "-p", self.provider, "-e", self.endpoint_type,
                    "-S", size, "-I", count]
        output = run_pair(bed, port, [*pingpong, "-B", port], [*pingpong, "-P", port, bed.server.address], seconds)
        with parsing(output):
            headings, figures = (line.split() for line in output.splitlines()[-2:])
            one_way_us = float(figures[headings.index("usec/xfer")])
            # A round trip is two transfers, and both carry the payload.
            return Sample(ops_per_s=1e6 / (2 * one_way_us), bytes_per_s=size * 1e6 / one_way_us)
