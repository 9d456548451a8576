"""UCX over TCP, through ucx_perftest."""

from dataclasses import dataclass

from bed import DEVICE
from installation import ucx_program
from measurement import Sample
from process import fresh_port, run_pair
from runners.calibration import run_for
from runners.parsing import parsing

OVERALL_LATENCY_COLUMN = 3


@dataclass(frozen=True)
class Ucx:
    test: str
    in_flight: int = 0  # 0 leaves it to the test

    @property
    def name(self):
        return f"UCX {self.test}" + (f", {self.in_flight} at once" if self.in_flight > 1 else "")

    def run(self, bed, size, seconds):
        return run_for(seconds, size, lambda count: self._run_iterations(bed, size, seconds, count))

    def _run_iterations(self, bed, size, seconds, count):
        port = fresh_port()
        # Left to choose, UCX would find shared memory and bypass the link.
        perftest = ["env", "UCX_TLS=tcp", f"UCX_NET_DEVICES={DEVICE}", *ucx_program("ucx_perftest"), "-p", port]
        client = [*perftest, bed.server.address, "-t", self.test, "-s", max(size, 1), "-n", count, "-w", count // 10,
                  "-f", "-v", *(["-O", self.in_flight] if self.in_flight else [])]
        output = run_pair(bed, port, perftest, client, seconds)
        with parsing(output):
            # Its bandwidth columns are in MiB/s, so everything is derived from the mean time instead.
            figures = [line for line in output.splitlines() if line.strip()[:1].isdigit()][-1]
            mean_us = float(figures.split(",")[OVERALL_LATENCY_COLUMN])
            if self.test.endswith("_lat"):
                mean_us *= 2  # the ping-pong tests report half a round trip
            return Sample(ops_per_s=1e6 / mean_us, bytes_per_s=size * 1e6 / mean_us)
