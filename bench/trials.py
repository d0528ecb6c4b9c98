"""Taking samples: interleaved runs, each on quiet servers and checked afterwards."""

import statistics
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tests.harness.process import Command, Process

from . import tools
from .rig import Rig

WALL, CPU, RSS = "Wall, s", "CPU, s", "Peak RSS, MB"
MYSQL_CPU, CLICKHOUSE_CPU = "MySQL CPU, s", "ClickHouse CPU, s"
MEDIAN_DELAY, P99_DELAY = "Median delay, ms", "p99 delay, ms"
RUN_LIMIT_SECONDS = 900


@dataclass(frozen=True)
class Sample:
    figures: dict[str, float]
    problem: str = ""


Samples = dict[str, list[Sample]]  # by tool, and empty for one that is missing


def median(samples: list[Sample], figure: str) -> float | None:
    values = [sample.figures[figure] for sample in samples if figure in sample.figures]
    return statistics.median(values) if values else None


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def failure(process: Process) -> Sample:
    progress(process.describe())
    return Sample({}, f"exit code {process.code}")


@dataclass(frozen=True)
class Trials:
    rig: Rig
    runs: int
    chosen_tools: Sequence[str]
    spare_targets: int

    def entrants(self, *candidates: str) -> list[str]:
        return [tool for tool in candidates if tool in self.chosen_tools]

    def interleave(self, entrants: Sequence[str], run: Callable[[str, int], Sample]) -> Samples:
        samples: Samples = {tool: [] for tool in entrants}
        for number in range(self.runs):
            for tool in filter(tools.is_installed, entrants):
                sample = run(tool, number)
                shown = "; ".join(f"{name} {value:.2f}" for name, value in sample.figures.items())
                progress(f"  {tool}, run {number + 1}: {shown} {sample.problem}")
                samples[tool].append(sample)
        return samples

    def time(self, command: Command, target: tools.Target, mismatch: Callable[[], str]) -> Sample:
        """Times a whole process, checks what it wrote, and drops that."""
        self.rig.wait_until_quiet()
        before = self.rig.server_cpu_seconds()
        with Process(command, measured=True) as process:
            process.wait(RUN_LIMIT_SECONDS)
        after = self.rig.server_cpu_seconds()
        figures = {
            WALL: process.cost.wall_seconds,
            CPU: process.cost.cpu_seconds,
            RSS: process.cost.peak_megabytes,
            MYSQL_CPU: after[0] - before[0],
            CLICKHOUSE_CPU: after[1] - before[1],
        }
        sample = failure(process) if process.code else Sample(figures, mismatch())
        target.drop()
        return sample
