"""Runs workloads and prints Markdown. Exits 1 if Tailrace fails or writes wrong rows."""

import argparse
import sys
from contextlib import suppress

from tests.harness.paths import NotInstalledError
from tests.harness.process import exit_cleanly_on_sigterm

from . import report, tools
from .rig import open_rig, serve
from .trials import Trials, progress
from .workloads import WORKLOADS


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--tools", nargs="+", choices=tools.NAMES, default=tools.NAMES)
    parser.add_argument("--runs", type=int, default=3, help="of each tool (default 3)")
    parser.add_argument(
        "--serve",
        action="store_true",
        help="only start and load the servers, and keep them up for other invocations to use",
    )
    parser.add_argument(
        "--spare",
        type=int,
        default=0,
        help="on kept servers, leave this many targets behind the last catch-up's backlog, and"
        " print the commands that would catch them up, to run under a profiler",
    )
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    exit_cleanly_on_sigterm()
    progress("Preparing the servers")
    if arguments.serve:
        with suppress(KeyboardInterrupt):
            serve()
        return 0
    failed = False
    with open_rig() as rig:
        trials = Trials(rig, arguments.runs, arguments.tools, arguments.spare)
        print(report.heading(trials))
        for name in arguments.workloads:
            workload = WORKLOADS[name]
            progress(workload.title)
            samples = workload.run(trials)
            print(report.section(workload, samples), flush=True)
            own = [runs for tool, runs in samples.items() if tool.startswith("tailrace")]
            failed |= any(sample.problem for runs in own for sample in runs)
    return int(failed)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except NotInstalledError as error:
        sys.exit(str(error))
