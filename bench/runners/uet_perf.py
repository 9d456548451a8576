"""Our side: `uet perf`."""

import json
from dataclasses import dataclass
from pathlib import Path

from installation import PROGRAMS
from measurement import Sample
from process import RunFailed, fresh_port, run_pair
from runners.parsing import parsing


@dataclass(frozen=True)
class UetPerf:
    test: str
    verify: bool = False
    backend: str = "auto"
    in_flight: int = 0  # 0 leaves it to the test
    program: Path = PROGRAMS / "uet"
    key_file: Path = None
    name = "uet"

    def run(self, bed, size, seconds):
        port = fresh_port()
        address = bed.server.at(port)
        perf = [self.program, "perf", "--backend", self.backend]
        if self.key_file:
            perf += ["--key-file", self.key_file]
        client = [*perf, address, "--test", self.test, "--size", size, "--seconds", f"{seconds:g}", "--json"]
        if self.in_flight:
            client += ["--in-flight", self.in_flight]
        if self.verify:
            client.append("--verify")
        output = run_pair(bed, port, [*perf, "--listen", address], client, seconds, strict_server=True)
        with parsing(output):
            result = json.loads(output)
            if result["errors"] != 0:
                raise RunFailed(f"{result['errors']} errors")
            if result["ops_per_s"] <= 0:
                raise RunFailed("no operation completed")
            return Sample(*(result[key] for key in ("ops_per_s", "bytes_per_s", "p50_us", "p99_us", "backend")))
