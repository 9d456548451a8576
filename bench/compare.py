#!/usr/bin/env python3
"""Measures uet beside its peers and writes build/bench.json. Fails if a uet run does, but not for a missed goal."""

import argparse
import json
import math
import sys

import installation
import plots
import table
from bed import BedUnavailable, open_bed, unwind_on_signals
from process import RunFailed
from results import Runs, summarise
from rows import ROWS
from sections import SECTIONS
from sweep import SWEEP


def parse_arguments():
    known = {row.name: row.title for row in (*ROWS, *SECTIONS, *SWEEP)} | {"sweep": "all of the sweep"}
    listing = "\n".join(f"  {name:<28}{title}" for name, title in known.items())
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__, epilog=f"rows:\n{listing}",
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", nargs="*", metavar="ROW", help="rows to measure (default: all but the sweep)")
    parser.add_argument("--runs", type=int, default=3, help="runs of each program (default: %(default)s)")
    parser.add_argument("--seconds", type=float, default=2, help="length of a run (default: %(default)s)")
    arguments = parser.parse_intermixed_args()
    for name in arguments.rows:
        if name not in known:
            parser.error(f"no row is named '{name}'; the rows are {', '.join(known)}")
    if arguments.runs < 1 or not 0 < arguments.seconds < math.inf:
        parser.error("--runs and --seconds must be positive")
    return arguments


def measure(row, run_count, seconds):
    runners = (row.ours, *row.peers, *filter(None, [row.ceiling]))
    all_runs = [Runs(runner.name) for runner in runners]
    with open_bed(row.link) as bed:
        # Taking turns spreads any drift in the machine's speed over every program.
        for _ in range(run_count):
            for runner, runs in zip(runners, all_runs):
                try:
                    runs.samples.append(runner.run(bed, row.size, max(seconds, row.least_seconds)))
                except RunFailed as failure:
                    runs.failures.append(str(failure))
    return summarise(row, all_runs[0], all_runs[1:])


def main():
    arguments = parse_arguments()
    unwind_on_signals()
    versions = installation.versions()
    table.print_heading(versions, arguments.runs, arguments.seconds)
    summaries = []
    for row in (*ROWS, *SWEEP):
        if row.name in arguments.rows or ("sweep" in arguments.rows if row in SWEEP else not arguments.rows):
            summaries.append(measure(row, arguments.runs, arguments.seconds))
            table.print_row(summaries[-1])
    for section in SECTIONS:
        if section.name in arguments.rows or not arguments.rows:
            summaries.append(section.measure(arguments.runs, arguments.seconds))
            table.print_section(summaries[-1])
    report = {"versions": versions, "runs": arguments.runs, "seconds": arguments.seconds, "rows": summaries}
    installation.BUILD.mkdir(exist_ok=True)
    (installation.BUILD / "bench.json").write_text(json.dumps(report, indent=2) + "\n")
    if "sweep" in arguments.rows:
        plots.draw_sweep(summaries)
    return 1 if any(summary["ours"]["failures"] for summary in summaries) else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BedUnavailable as reason:
        sys.exit(f"bench: cannot set up the network namespaces: {reason}")
