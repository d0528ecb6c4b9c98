"""Runs the executable under test."""

import json
import re
import signal
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from .paths import TAILRACE, TAILRACE_RELEASE
from .process import Process

_SANITIZER_ENVIRONMENT = {
    "ASAN_OPTIONS": "exitcode=99",
    "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1:exitcode=99",
    "G_DEBUG": "fatal-criticals",
    "G_SLICE": "always-malloc",
}
_SANITIZER_REPORT = re.compile(r"(ERROR|SUMMARY): \w+Sanitizer|:\d+: runtime error: ")
_CRASHES = {-signal.SIGSEGV, -signal.SIGABRT, -signal.SIGBUS, -signal.SIGTRAP, -signal.SIGPIPE}


class Tailrace(Process):
    """One run. A measured run uses the release build."""

    def __init__(
        self,
        *arguments: object,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        measured: bool = False,
        stderr: int | None = None,
    ) -> None:
        super().__init__(
            [TAILRACE_RELEASE if measured else TAILRACE, *map(str, arguments)],
            env={**({} if measured else _SANITIZER_ENVIRONMENT), **(env or {})},
            cwd=cwd,
            measured=measured,
            stderr=stderr,
        )

    @property
    def output(self) -> str:
        return self.stdout + self.stderr

    @property
    def json(self) -> Any:
        return json.loads(self.stdout)

    def stop(self, code: int = 0) -> Self:
        self.check_running()
        self.send(signal.SIGTERM)
        return self.expect(code)

    def check_sound(self) -> None:
        if self.code in _CRASHES or _SANITIZER_REPORT.search(self.stderr):
            raise AssertionError(f"crash or sanitizer report: {self.describe()}")
