"""What one run yields, and the metrics read from it."""

from dataclasses import dataclass
from typing import Callable, Optional


@dataclass(frozen=True)
class Sample:
    """One run. An operation is a whole round trip in a latency test, and one message otherwise."""

    ops_per_s: float
    bytes_per_s: Optional[float] = None
    p50_us: Optional[float] = None
    p99_us: Optional[float] = None
    backend: Optional[str] = None
    cpu_us: Optional[float] = None


@dataclass(frozen=True)
class Metric:
    unit: str
    read: Callable[[Sample], float]
    lower_is_better: bool = False

    def lead(self, ours, theirs):
        """How many times better `ours` is; below 1 it is worse."""
        return theirs / ours if self.lower_is_better else ours / theirs


# The mean, because fi_pingpong reports nothing else and our median against its mean would flatter us.
MEAN_ROUND_TRIP = Metric("us", lambda sample: 1e6 / sample.ops_per_s, lower_is_better=True)
MEDIAN_ROUND_TRIP = Metric("us", lambda sample: sample.p50_us, lower_is_better=True)
CPU_PER_OPERATION = Metric("us", lambda sample: sample.cpu_us, lower_is_better=True)
P99_ROUND_TRIP = Metric("us", lambda sample: sample.p99_us, lower_is_better=True)
MESSAGE_RATE = Metric("M/s", lambda sample: sample.ops_per_s / 1e6)
OPERATION_RATE = Metric("op/s", lambda sample: sample.ops_per_s)
BANDWIDTH = Metric("GB/s", lambda sample: sample.bytes_per_s / 1e9)
