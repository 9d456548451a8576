"""Our side, through workloads.cpp."""

import json
from dataclasses import dataclass

from installation import PROGRAMS
from measurement import Sample
from process import fresh_port, run_pair
from runners.parsing import parsing


@dataclass(frozen=True)
class Workload:
    options: str
    name: str = "uet"
    verify = False

    def run(self, bed, size, seconds):
        port = fresh_port()
        client = [PROGRAMS / "workloads", bed.server.at(port), "--seconds", seconds, *self.options.split()]
        if "--sizes" not in client:
            client += ["--sizes", size]
        output = run_pair(bed, port, [*client, "--listen"], client, seconds)
        with parsing(output):
            return Sample(**json.loads(output))
