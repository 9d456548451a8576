"""The parts a comparison is declared with."""

from dataclasses import dataclass
from typing import Optional

from bed import CLEAN, Link
from measurement import Metric
from runners.bare_udp import BareUdp
from runners.uet_perf import UetPerf


@dataclass(frozen=True)
class Goal:
    """Be `lead` times better than the best of the row's peers whose names start with `against`."""

    lead: float
    against: str = ""


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    size: int
    metric: Metric
    ours: UetPerf
    peers: tuple = ()
    goals: tuple = ()
    link: Link = CLEAN
    least_seconds: float = 0
    ceiling: Optional[BareUdp] = None
