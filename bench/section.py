"""A set of figures whose goals are limits, not ratios to another library."""

import json
import statistics
from dataclasses import asdict, dataclass
from typing import Callable, Optional

from bed import CLEAN, open_bed
from process import RunFailed
from runners.parsing import parsing


@dataclass(frozen=True)
class Figure:
    key: str
    name: str
    unit: str
    limit: Optional[float] = None
    least: Optional[float] = None

    def summarise(self, values):
        median = statistics.median(values)
        goal = ""
        if self.limit is not None:
            goal = f"under {self.limit:g}, {'met' if median < self.limit else 'missed'}"
        elif self.least is not None:
            goal = f"at least {self.least:g}, {'met' if median >= self.least else 'missed'}"
        return {**asdict(self), "values": values, "median": median, "goal": goal}


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    run: Callable  # Takes the bed and the seconds, and returns a JSON object with each figure's key.
    figures: tuple
    open_bed: Callable = lambda: open_bed(CLEAN)
    repeats: bool = True  # A simulation gives the same result every time.

    def measure(self, run_count, seconds):
        samples, failures = [], []
        with self.open_bed() as bed:
            for _ in range(run_count if self.repeats else 1):
                try:
                    samples.append(self._parse(self.run(bed, seconds)))
                except RunFailed as failure:
                    failures.append(str(failure))
        figures = [figure.summarise([sample[figure.key] for sample in samples]) for figure in self.figures if samples]
        return {"row": self.name, "title": self.title, "ours": {"figures": figures, "failures": failures}}

    def _parse(self, output):
        with parsing(output):
            result = json.loads(output)
            return {figure.key: result[figure.key] for figure in self.figures}
