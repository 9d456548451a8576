"""Reduces a row's runs to medians, leads and verdicts, as plain data for both the table and the JSON file."""

import statistics
from dataclasses import asdict, dataclass, field


@dataclass
class Runs:
    """One program's runs in one row."""

    name: str
    samples: list = field(default_factory=list)
    failures: list = field(default_factory=list)


def summarise(row, our_runs, peer_runs):
    ours = _summarise_program(row.metric, our_runs)
    peers = [_summarise_program(row.metric, runs) for runs in peer_runs]
    for peer in peers:
        peer["lead"] = row.metric.lead(ours["median"], peer["median"]) if ours["median"] and peer["median"] else None
    goals = [_judge(goal, ours, peers[:len(row.peers)]) for goal in row.goals]
    if row.ours.verify:
        goals.append({"goal": "zero errors", "lead": None, "verdict": "missed" if ours["failures"] else "met"})
    return {"row": row.name, "title": row.title, "unit": row.metric.unit, "ours": ours, "peers": peers, "goals": goals}


def _summarise_program(metric, runs):
    values = [metric.read(sample) for sample in runs.samples]
    return {**asdict(runs), "values": values, "median": statistics.median(values) if values else None}


def _judge(goal, ours, peers):
    rivals = [peer for peer in peers if peer["name"].startswith(goal.against)]
    lead = min((peer["lead"] for peer in rivals if peer["lead"] is not None), default=None)
    unmeasured = [peer["name"] for peer in rivals if peer["median"] is None]
    if ours["failures"]:
        verdict = "missed: uet failed"
    elif lead is None:
        verdict = "unknown: no peer finished"
    elif lead < goal.lead:
        verdict = "missed"
    else:
        verdict = f"met, without {', '.join(unmeasured)}" if unmeasured else "met"
    return {"goal": f"{goal.lead:g}x {goal.against or 'the best peer'}", "lead": lead, "verdict": verdict}
