"""The section on what peers cost. No other library is run beside it, so its goals are limits."""

import json
import statistics
from dataclasses import asdict, dataclass
from typing import Optional

from bed import CLEAN, open_bed
from installation import PROGRAMS
from process import RunFailed, fresh_port, run_pair
from runners.parsing import parsing

NAME = "peers"
TITLE = "connecting, noticing a restart, and 10,000 idle peers"
# For the restarts, and for the idle peers to connect and go quiet.
PREPARATION_SECONDS = 15


@dataclass(frozen=True)
class Figure:
    key: str
    name: str
    unit: str
    limit: Optional[float] = None


FIGURES = (
    Figure("waking_round_trip_us", "round trip (RT), asleep", "us"),
    Figure("connect_us", "connect", "us"),
    Figure("connect_round_trips", "connect", "RT", limit=5),
    Figure("restart_us", "restart noticed", "us"),
    Figure("restart_round_trips", "restart noticed", "RT", limit=5),
    Figure("heap_per_peer_kib", "heap per idle peer", "KiB", limit=4),
    Figure("resident_per_peer_kib", "resident per idle peer", "KiB", limit=4),
    Figure("idle_cpu_percent", "CPU for all idle peers", "%", limit=1),
    Figure("alone_us", "busy round trip, alone", "us"),
    Figure("crowded_us", "among the idle peers", "us"),
    Figure("crowded_slowdown_percent", "slower by", "%", limit=10),
)


def measure(run_count, seconds):
    samples, failures = [], []
    with open_bed(CLEAN) as bed:
        for _ in range(run_count):
            try:
                samples.append(_run(bed, seconds))
            except RunFailed as failure:
                failures.append(str(failure))
    figures = [_summarise(figure, [sample[figure.key] for sample in samples]) for figure in FIGURES if samples]
    return {"row": NAME, "title": TITLE, "ours": {"figures": figures, "failures": failures}}


def _run(bed, seconds):
    port = fresh_port()
    fresh_port()  # The server takes the next one too.
    address = f"{bed.server.address}:{port}"
    output = run_pair(bed, port, [PROGRAMS / "peer_costs_server", address],
                      [PROGRAMS / "peer_costs_client", address, seconds], PREPARATION_SECONDS + 2 * seconds,
                      strict_server=True)
    with parsing(output):
        result = json.loads(output)
        return {figure.key: result[figure.key] for figure in FIGURES}


def _summarise(figure, values):
    median = statistics.median(values)
    verdict = None if figure.limit is None else "met" if median < figure.limit else "missed"
    return {**asdict(figure), "values": values, "median": median, "verdict": verdict}
