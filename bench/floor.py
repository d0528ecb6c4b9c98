"""The floor of a copy: the servers doing their part, with no tool between them.

Two clients read the table's halves and discard them, while a third sends ClickHouse a ready file.
"""

import os
import shlex
import shutil
from functools import cache
from pathlib import Path

from tests.harness.clickhouse import ClickHouse
from tests.harness.paths import ROOT
from tests.harness.process import Command, Process

from . import orders, tools
from .rig import Rig


@cache
def _drain_program() -> Path:
    program = ROOT / "build/bench-drain"
    program.parent.mkdir(exist_ok=True)
    library = Process(["pkg-config", "--cflags", "--libs", "libmariadb"]).expect().stdout.split()
    source = Path(__file__).with_name("drain.c")
    Process(["cc", "-O2", "-Wall", "-Wextra", "-o", program, source, *library]).expect()
    return program


def prepare(rig: Rig, target: ClickHouse) -> Command:
    """Makes the table that Tailrace would, and returns the command to time."""
    target.run(
        f"CREATE TABLE orders ({orders.CLICKHOUSE_COLUMNS}, _sign UInt8 DEFAULT 0,"
        " _version UInt64 DEFAULT 0, INDEX _version_minmax_idx _version TYPE minmax GRANULARITY 1)"
        " ENGINE = ReplacingMergeTree(_version, _sign) ORDER BY id"
    )
    # Read from disk, the file would raise the floor.
    shutil.copyfile(rig.native_file, os.devnull)
    half = orders.ROWS // 2
    drain = [str(_drain_program()), str(rig.mysql_port), orders.DATABASE]
    first, second = (
        f'test "$({shlex.join([*drain, f"SELECT * FROM orders WHERE id {side} {half}"])})" = {half}'
        for side in ("<=", ">")
    )
    insert = "&async_insert=0&optimize_on_insert=0&query=INSERT+INTO+orders+FORMAT+Native"
    upload = ("--request", "POST", "--header", "Expect:", "--upload-file", str(rig.native_file))
    send = shlex.join(tools.curl(target, insert, *upload))
    return ["sh", "-ec", f"{first} & a=$!; {second} & b=$!; {send}; wait $a; wait $b"]
