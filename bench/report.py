"""Results as Markdown."""

import os
import platform
import re
from collections.abc import Sequence
from pathlib import Path

from .trials import Sample, Samples, Trials, median
from .workloads import Goal, Workload


def _table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:.2f}" if value < 10 else f"{value:.1f}" if value < 100 else f"{value:.0f}"


def _check(samples: list[Sample]) -> str:
    if not samples:
        return "tool missing"
    return "; ".join(sorted({sample.problem for sample in samples} - {""})) or "equal"


def _goal_row(goal: Goal, samples: Samples) -> list[str]:
    name, limit = f"{goal.tool}: {goal.figure}", _number(goal.limit)
    own = samples.get(goal.tool, [])
    value, divisor = median(own, goal.figure), 1.0
    if goal.reference:
        name = f"{goal.tool} / {goal.reference}: {goal.figure.partition(',')[0]}"
        divisor = median(samples.get(goal.reference, []), goal.figure) or 0
    if value is None or not divisor:
        return [name, "", limit, "not measured"]
    met = value / divisor <= goal.limit and not any(sample.problem for sample in own)
    return [name, _number(value / divisor), limit, "met" if met else "**missed**"]


def heading(trials: Trials) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"MySQL {trials.rig.source().value('SELECT VERSION()')} to ClickHouse"
        f" {trials.rig.target().value('SELECT version()')}, all on {len(os.sched_getaffinity(0))}"
        f" cores of {model[1] if model else platform.machine()}."
        f" Medians of {trials.runs} interleaved runs.\n"
    )


def section(workload: Workload, samples: Samples) -> str:
    taken = [sample for runs in samples.values() for sample in runs]
    figures = list(dict.fromkeys(name for sample in taken for name in sample.figures))
    results = [
        [tool, *(_number(median(runs, figure)) for figure in figures), _check(runs)]
        for tool, runs in samples.items()
    ]
    goals = [_goal_row(goal, samples) for goal in workload.goals]
    return (
        f"### {workload.title}\n\n{_table(['Tool', *figures, 'Rows'], results)}\n\n"
        f"{_table(['Goal', 'Measured', 'At most', 'Result'], goals)}\n"
    )
