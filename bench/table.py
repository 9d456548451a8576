"""Prints results as a text table."""

import textwrap


def print_heading(versions, runs, seconds):
    for name, version in versions.items():
        print(f"{name}: {version}")
    print(f"\nMedians of {runs} interleaved runs of {seconds:g} s. Lead is how many times better uet is; "
          "below 1 it is worse.\n")
    _print_line("", "median", "range", "lead", "")


def print_row(summary):
    print(f"{summary['row']}: {summary['title']}")
    for program in (summary["ours"], *summary["peers"]):
        _print_program(program, summary["unit"])
    for goal in summary["goals"]:
        _print_line(f"goal: {goal['goal']}", "", "", _lead(goal["lead"]), goal["verdict"])
    print(flush=True)


def print_section(summary):
    print(f"{summary['row']}: {summary['title']}")
    for figure in summary["ours"]["figures"]:
        goal = f"goal: {figure['goal']}" if figure["goal"] else ""
        _print_line(figure["name"], f"{_figure(figure['median'])} {figure['unit']}", _range(figure["values"]), "", goal)
    for failure in summary["ours"]["failures"]:
        _print_line("uet", "failed", "", "", textwrap.shorten(failure, 160))
    print(flush=True)


def _print_program(program, unit):
    values, failures = program["values"], program["failures"]
    backends = sorted({sample["backend"] for sample in program["samples"] if sample["backend"]})
    name = f"{program['name']} ({', '.join(backends)})" if backends else program["name"]
    median = f"{_figure(program['median'])} {unit}" if values else "failed"
    spread = _range(values) if values else ""
    note = ""
    if failures:
        reason = textwrap.shorten(failures[0], 160)
        note = f"{len(failures)} of {len(failures) + len(values)} runs failed: {reason}"
    _print_line(name, median, spread, _lead(program.get("lead")), note)


def _print_line(name, median, spread, lead, note):
    print(f"  {name:<32}{median:>16}{spread:>24}{lead:>9}  {note}".rstrip(), flush=True)


def _range(values):
    return f"{_figure(min(values))} - {_figure(max(values))}"


def _lead(lead):
    return "" if lead is None else f"{_figure(lead)}x"


def _figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"
