"""Polling with a deadline."""

import os
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")
# Longer suits a slow machine, and shorter work on a test that fails.
DEADLINE_SECONDS = float(os.environ.get("TAILRACE_TEST_DEADLINE", "90"))


def wait_for(what: str, probe: Callable[[], T], seconds: float = DEADLINE_SECONDS) -> T:
    """Returns the probe's first true answer."""
    deadline = time.monotonic() + seconds
    pause = 0.02
    while not (answer := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds:g} s for {what}")
        time.sleep(pause)
        pause = min(pause * 1.3, 0.25)
    return answer
