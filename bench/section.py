"""A set of figures with no other library beside them, so that their goals are limits."""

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

    def summarise(self, values):
        median = statistics.median(values)
        verdict = None if self.limit is None else "met" if median < self.limit else "missed"
        return {**asdict(self), "values": values, "median": median, "verdict": verdict}


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    run: Callable  # Takes the bed and the seconds, and returns a JSON object with each figure's key.
    figures: tuple

    def measure(self, run_count, seconds):
        samples, failures = [], []
        with open_bed(CLEAN) as bed:
            for _ in range(run_count):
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
