"""Child processes, with their output in files and, on request, their cost."""

import os
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self

from .waiting import DEADLINE_SECONDS

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Cost:
    wall_seconds: float
    cpu_seconds: float
    peak_megabytes: float


def exit_cleanly_on_sigterm() -> None:
    """Lets `with` blocks stop their servers and remove their folders."""
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))


def _text(file: IO[bytes]) -> str:
    return os.pread(file.fileno(), os.fstat(file.fileno()).st_size, 0).decode(errors="replace")


class Process:
    """Starts at once, in a process group of its own. Does not outlive the starting thread."""

    def __init__(
        self,
        command: Command,
        *,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        measured: bool = False,
        stderr: int | None = None,
    ) -> None:
        self.command = [str(word) for word in command]
        self._stdout, self._stderr, self._peak = (tempfile.TemporaryFile() for _ in range(3))  # noqa: SIM115
        prefix = ["setpriv", "--pdeathsig", "KILL"]
        if measured:
            # A child of Python would inherit Python's peak RSS. A child of GNU time does not.
            peak_file = f"/dev/fd/{self._peak.fileno()}"
            timer = ["time", "--quiet", "--format=%M", f"--output={peak_file}"]
            prefix += ["env", "--ignore-signal=USR1", *timer, "env", "--default-signal", *prefix]
        self._started = time.perf_counter()
        self._child = subprocess.Popen(
            prefix + self.command,
            stdin=subprocess.DEVNULL,
            stdout=self._stdout,
            stderr=self._stderr if stderr is None else stderr,
            env={**os.environ, **(env or {})},
            cwd=cwd,
            pass_fds=[self._peak.fileno()],
            start_new_session=True,
        )
        self.pid = self._child.pid
        self._exited = threading.Event()
        threading.Thread(target=self._reap, daemon=True).start()

    def _reap(self) -> None:
        _, status, usage = os.wait4(self.pid, 0)
        self._wall_seconds = time.perf_counter() - self._started
        self._cpu_seconds = usage.ru_utime + usage.ru_stime
        self._child.returncode = os.waitstatus_to_exitcode(status)
        self._exited.set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    @property
    def running(self) -> bool:
        return not self._exited.is_set()

    @property
    def code(self) -> int | None:
        return self._child.returncode

    @property
    def stdout(self) -> str:
        return _text(self._stdout)

    @property
    def stderr(self) -> str:
        return _text(self._stderr)

    @property
    def cost(self) -> Cost:
        """Of a measured process that has exited."""
        return Cost(self._wall_seconds, self._cpu_seconds, int(_text(self._peak)) / 1024)

    def describe(self) -> str:
        state = "is running" if self.running else f"exited with {self.code}"
        return f"{shlex.join(self.command)} {state}\n{self.stdout[-4000:]}{self.stderr[-8000:]}"

    def send(self, number: signal.Signals) -> None:
        if self.running:
            with suppress(ProcessLookupError):
                os.killpg(self.pid, number)

    def kill(self) -> None:
        self.send(signal.SIGKILL)
        self._exited.wait()

    def cut_short(self) -> None:
        """Ends a measured command by a signal that tools do not catch and the timer ignores."""
        self.send(signal.SIGUSR1)
        self.wait()

    def wait(self, seconds: float = DEADLINE_SECONDS) -> Self:
        if not self._exited.wait(seconds):
            self.kill()
            raise TimeoutError(f"killed after {seconds:g} s: {self.describe()}")
        return self

    def expect(self, code: int = 0, seconds: float = DEADLINE_SECONDS) -> Self:
        if self.wait(seconds).code != code:
            raise AssertionError(f"expected exit code {code}, but {self.describe()}")
        return self

    def check_running(self) -> None:
        if not self.running:
            raise AssertionError(f"ended too early: {self.describe()}")
