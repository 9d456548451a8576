"""The consortium's congestion scenarios on the simulated fabric. Writes build/congestion.json and its plots."""

import json
import subprocess

from installation import BUILD, PROGRAMS
from process import RunFailed
from section import Figure

SCENARIOS = (1, 2, 3, 7, 8, 9)
PLOTTED = (2, 8)
VARIANTS = {"": [], "default spraying": ["--default-spraying"], "no trimming": ["--drop"]}

FIGURES = tuple(
    figure for number in SCENARIOS for figure in (
        Figure(f"{number} ratio", f"{number}: ratio", "x", limit=1.1),
        *(Figure(f"{number} {variant}", f"{number}: {variant or 'one packet a batch'}", "us") for variant in VARIANTS)))


def run(_bed, _seconds):
    results = {(number, variant): _simulate(number, flags)
               for number in SCENARIOS for variant, flags in VARIANTS.items()}
    main = {number: results[number, ""] for number in SCENARIOS}
    (BUILD / "congestion.json").write_text(json.dumps({n: r["slowest_us"] for n, r in main.items()}, indent=2) + "\n")
    _plot([main[number] for number in PLOTTED])
    return json.dumps({f"{number} {variant}": result["slowest_us"] for (number, variant), result in results.items()}
                      | {f"{n} ratio": result["slowest_us"] / result["published_us"] for n, result in main.items()})


def _simulate(number, flags):
    done = subprocess.run([PROGRAMS / "congestion", str(number), *flags], capture_output=True, text=True, timeout=600)
    if done.returncode != 0:
        raise RunFailed(done.stderr)
    return json.loads(done.stdout)


def _plot(results):
    from matplotlib import pyplot  # Slow to load, and the tests do without it.

    figure, rows = pyplot.subplots(len(results), 3, figsize=(12, 3 * len(results)), layout="constrained")
    for result, (windows, queue, finishes) in zip(results, rows):
        times = result["sample_us"]
        for window in result["window_bytes"]:
            windows.plot(times, [size / 1000 for size in window], linewidth=0.8)
        windows.set(title=f"{result['title']}: windows of four flows", xlabel="µs", ylabel="kB", ylim=0)
        queue.plot(times, [size / 1000 for size in result["queue_bytes"]], linewidth=0.8)
        queue.set(title="queued for the bottleneck link", xlabel="µs", ylabel="kB", ylim=0)
        finishes.bar(range(1, len(result["finish_us"]) + 1), result["finish_us"])
        finishes.axhline(result["published_us"], color="black", linestyle="--", label="slowest flow, published")
        finishes.set(title="completion times", xlabel="flows, fastest first", ylabel="µs")
        finishes.legend(loc="lower right")
    figure.savefig(BUILD / "congestion.png", dpi=80)
