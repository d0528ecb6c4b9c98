"""What the demos share: each command is printed before its result."""

import shlex
import sys
import time
from collections.abc import Callable, Mapping, Sequence

from tests.harness.clickhouse import ClickHouse
from tests.harness.paths import TAILRACE, NotInstalledError
from tests.harness.process import Process, exit_cleanly_on_sigterm
from tests.harness.waiting import wait_for


def say(text: str) -> None:
    print(f"\n\033[1m{text}\033[0m" if sys.stdout.isatty() else f"\n# {text}", flush=True)


class Stage:
    """`job` is the arguments that follow each verb."""

    def __init__(
        self, job: Sequence[str], target: ClickHouse, env: Mapping[str, str] | None = None
    ) -> None:
        self.job, self.target, self.env = job, target, env

    def start(self, verb: str, *flags: str) -> Process:
        arguments = [verb, *self.job, *flags]
        print("$ tailrace", shlex.join(arguments), flush=True)
        return Process([TAILRACE, *arguments], env=self.env, stderr=sys.stderr.fileno())

    def run(self, verb: str, *flags: str, code: int = 0) -> None:
        with self.start(verb, *flags) as process:
            print(process.expect(code).stdout, end="")

    def show(self, sql: str) -> None:
        print(f"clickhouse> {sql}")
        table = self.target.run(f"{sql} FORMAT PrettyCompact", output_format_pretty_row_numbers=0)
        print(table.decode(), end="")

    def wait_until_visible(self, sync: Process, arrived: Callable[[], bool]) -> None:
        started = time.monotonic()
        wait_for("the change to arrive", lambda: not sync.running or arrived())
        sync.check_running()
        print(f"In ClickHouse within {1000 * (time.monotonic() - started):.0f} ms.")


def perform(demo: Callable[[], None]) -> None:
    exit_cleanly_on_sigterm()
    try:
        demo()
    except NotInstalledError as error:
        sys.exit(str(error))
    say("Both servers are stopped, and their data is removed")
