"""Where the executable and the downloaded programs are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(
    os.environ.get("TAILRACE_CACHE")
    or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tailrace"
)
TAILRACE = Path(os.environ.get("TAILRACE", ROOT / "build/tailrace")).absolute()
# Sanitizers multiply time and memory, so whatever is measured runs this one.
TAILRACE_RELEASE = Path(os.environ.get("TAILRACE_RELEASE", ROOT / "build/tailrace")).absolute()


class NotInstalledError(Exception):
    """This machine lacks a program. The message says how to get it."""


def require(path: Path, remedy: str) -> Path:
    if not path.exists():
        raise NotInstalledError(f"{path} is missing: {remedy}")
    return path
