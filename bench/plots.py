"""Draws the sweep's two series by message size."""

from installation import BUILD

SERIES = {"latency": "round trip, µs (lower is better)", "throughput": "GB/s (higher is better)"}


def draw_sweep(summaries):
    from matplotlib import pyplot  # Slow to load, and only the sweep needs it.

    for series, label in SERIES.items():
        lines = {}
        for summary in summaries:
            prefix, _, size = summary["row"].rpartition("-")
            if prefix == f"sweep-{series}":
                for program in (summary["ours"], *summary["peers"]):
                    if program["median"]:
                        lines.setdefault(program["name"], []).append((max(int(size), 1), program["median"]))
        figure, axes = pyplot.subplots(figsize=(7, 4), layout="constrained")
        for name, points in lines.items():
            axes.loglog(*zip(*points), marker="o", label=name)
        axes.set(xlabel="message size, bytes", ylabel=label)
        axes.grid(alpha=0.3)
        axes.legend()
        figure.savefig(BUILD / f"{series}.png", dpi=90)
