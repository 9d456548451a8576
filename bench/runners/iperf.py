"""One bare TCP stream, through iperf3."""

import json
import math
from dataclasses import dataclass

from measurement import Sample
from process import fresh_port, run_pair
from runners.parsing import parsing


@dataclass(frozen=True)
class Iperf:
    congestion_control: str

    @property
    def name(self):
        return f"TCP iperf3 {self.congestion_control}"

    def run(self, bed, size, seconds):
        port = fresh_port()
        whole_seconds = math.ceil(seconds)  # iperf3 takes no fractions
        server = ["iperf3", "--server", "--one-off", "--bind", bed.server.address, "--port", port]
        client = ["iperf3", "--client", bed.server.address, "--port", port, "--length", size,
                  "--congestion", self.congestion_control, "--time", whole_seconds, "--json"]
        output = run_pair(bed, port, server, client, whole_seconds)
        with parsing(output):
            bytes_per_s = json.loads(output)["end"]["sum_received"]["bits_per_second"] / 8
            return Sample(ops_per_s=bytes_per_s / size, bytes_per_s=bytes_per_s)
