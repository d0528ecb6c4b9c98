"""The delay from a commit to its rows being visible, under a steady load."""

import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from tests.harness.clickhouse import ClickHouse, ClickHouseError
from tests.harness.mysql import MySQL
from tests.harness.process import Command, Process
from tests.harness.waiting import wait_for

from . import orders, tools
from .trials import CPU, MEDIAN_DELAY, P99_DELAY, RSS, Sample, Samples, Trials, failure

SECONDS = 15
TRANSACTIONS_PER_SECOND = 100
TRANSACTION_ROWS = 20
POLL_SECONDS = 0.01
EAGER = "tailrace, flush_interval: 0"

_TRANSACTIONS = SECONDS * TRANSACTIONS_PER_SECOND
_GRACE_SECONDS = 30


def _ticks(interval: float) -> Iterator[None]:
    due = time.monotonic()
    while True:
        time.sleep(max(0, due - time.monotonic()))
        yield
        due += interval


def _insert(source: MySQL, transaction: int) -> None:
    """The rows hold the time at which their statement began, so the delay includes the commit."""
    names = ", ".join(column.name for column in orders.COLUMNS).replace("updated_at", "NOW(6)")
    source.run(
        f"INSERT INTO orders SELECT {names} FROM {orders.DATABASE}.orders"
        f" WHERE id > {transaction * TRANSACTION_ROWS} ORDER BY id LIMIT {TRANSACTION_ROWS}"
    )


def _write(source: MySQL, first: int) -> None:
    for transaction, _ in zip(
        range(first, first + _TRANSACTIONS), _ticks(1 / TRANSACTIONS_PER_SECOND), strict=False
    ):
        _insert(source, transaction)


def _visible_transactions(target: ClickHouse) -> int:
    with suppress(ClickHouseError):
        return int(target.value("SELECT max(id) FROM orders")) // TRANSACTION_ROWS
    return 0


def _watch(target: ClickHouse, first: int) -> list[float]:
    """When each transaction from `first` on was first seen."""
    seen: list[float] = []
    deadline = time.monotonic() + SECONDS + _GRACE_SECONDS
    for _ in _ticks(POLL_SECONDS):
        arrived = _visible_transactions(target) - first - len(seen)
        seen += [time.time()] * arrived
        if len(seen) == _TRANSACTIONS or time.monotonic() > deadline:
            break
    return seen


def _command(tool: str, source: MySQL, target: ClickHouse) -> Command:
    if tool == "apitap":
        return tools.apitap_log(source, target, forever=True)
    return tools.tailrace("sync", source, target, *(["--flush-interval", "0"] * (tool == EAGER)))


def _sample(trials: Trials, tool: str) -> Sample:
    source = trials.rig.source("steady").recreate()
    target = trials.rig.target("steady").recreate()
    source.run(f"CREATE TABLE orders LIKE {orders.DATABASE}.orders")
    _insert(source, 0)
    trials.rig.wait_until_quiet()
    with Process(_command(tool, source, target), measured=True) as process:
        # The first transaction comes by the copy, and the second shows that the log is followed.
        wait_for("the copy", lambda: _visible_transactions(target) == 1 or not process.running)
        _insert(source, 1)
        wait_for("the log", lambda: _visible_transactions(target) == 2 or not process.running)
        with ThreadPoolExecutor() as pool:
            writer = pool.submit(_write, source, 2)
            seen = _watch(target, 2)
            writer.result()
        if not process.running:
            return failure(process)
        process.cut_short()
    written = source.column(
        f"SELECT UNIX_TIMESTAMP(updated_at) FROM orders"
        f" WHERE id % {TRANSACTION_ROWS} = 0 ORDER BY id"
    )[2:]
    if len(seen) < len(written):
        return Sample({}, f"{len(written) - len(seen)} transactions never arrived")
    delays = [1000 * (end - float(start)) for start, end in zip(written, seen, strict=True)]
    figures = {
        MEDIAN_DELAY: statistics.median(delays),
        P99_DELAY: statistics.quantiles(delays, n=100)[98],
        CPU: process.cost.cpu_seconds,
        RSS: process.cost.peak_megabytes,
    }
    problem = orders.Fingerprint(source).mismatch(target, tools.current_rows(tool))
    target.drop()
    return Sample(figures, problem)


def steady_inserts(trials: Trials) -> Samples:
    entrants = trials.entrants("tailrace", "apitap")
    if "tailrace" in entrants:
        entrants.insert(1, EAGER)
    return trials.interleave(entrants, lambda tool, _number: _sample(trials, tool))
