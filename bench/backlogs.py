"""Catching up with changes that were committed while the tool was stopped."""

import random
import shlex
from collections.abc import Callable, Iterator
from itertools import islice

from tests.harness.clickhouse import ClickHouse
from tests.harness.mysql import MySQL
from tests.harness.process import Process

from . import orders, tools
from .trials import RUN_LIMIT_SECONDS, Sample, Samples, Trials, progress

SYNCED_ROWS = 1_000_000
TRANSACTIONS = 10_000
INSERTS, UPDATES, DELETES = 60, 30, 10
CHANGES = TRANSACTIONS * (INSERTS + UPDATES + DELETES)

_INSERT = f"INSERT INTO orders SELECT * FROM {orders.DATABASE}.orders"
_UPDATE = (
    "UPDATE orders SET status = 'shipped', amount = amount + 1,"
    " updated_at = updated_at + INTERVAL 1 HOUR"
)
_DELETE = "DELETE FROM orders"


def _change_sets() -> Iterator[list[tuple[str, list[int]]]]:
    """Each transaction's statements, with the ids that they touch. Every id is a real change."""
    generator = random.Random(1)
    living = list(range(1, SYNCED_ROWS + 1))
    generator.shuffle(living)
    for number in range(TRANSACTIONS):
        first = SYNCED_ROWS + 1 + number * INSERTS
        yield [
            (_INSERT, list(range(first, first + INSERTS))),
            (_UPDATE, generator.sample(living, UPDATES)),
            (_DELETE, [living.pop() for _ in range(DELETES)]),
        ]


def _commit(source: MySQL, statements: Iterator[str]) -> None:
    while batch := list(islice(statements, 200)):
        source.run(";".join(batch))


def commit_in_hundreds(source: MySQL) -> None:
    def transaction(changes: list[tuple[str, list[int]]]) -> str:
        body = ";".join(f"{sql} WHERE id IN {tuple(ids)}" for sql, ids in changes)
        return f"BEGIN; {body}; COMMIT"

    _commit(source, map(transaction, _change_sets()))


def _commit_singly(source: MySQL) -> None:
    statements = (
        f"{sql} WHERE id = {key}"
        for changes in _change_sets()
        for sql, ids in changes
        for key in ids
    )
    _commit(source, statements)


def synced_source(trials: Trials, synced_rows: int) -> MySQL:
    source = trials.rig.source("backlog").recreate()
    source.run(f"CREATE TABLE orders LIKE {orders.DATABASE}.orders")
    source.run(f"SET sql_log_bin = 0; {_INSERT} WHERE id <= {synced_rows}; SET sql_log_bin = 1")
    source.run("ANALYZE TABLE orders; FLUSH BINARY LOGS")
    return source


def _catch_up(
    trials: Trials, entrants: list[str], synced_rows: int, commit: Callable[[MySQL], object]
) -> Samples:
    """Every run has a target of its own, synced beforehand, so that one backlog serves all."""
    source = synced_source(trials, synced_rows)

    def target_of(tool: str, number: int) -> ClickHouse:
        return trials.rig.target(f"backlog_{tool}_{number}")

    for tool in filter(tools.is_installed, entrants):
        for number in range(trials.runs + (trials.spare_targets if tool == "tailrace" else 0)):
            command = tools.catch_up(tool, source, target_of(tool, number).recreate())
            Process(command).expect(0, RUN_LIMIT_SECONDS)
            if number >= trials.runs:
                progress(f"  spare: {shlex.join(map(str, command))}")
    commit(source)
    wanted = orders.Fingerprint(source)

    def run(tool: str, number: int) -> Sample:
        target = target_of(tool, number)
        command = tools.catch_up(tool, source, target)
        return trials.time(
            command, target, lambda: wanted.mismatch(target, tools.current_rows(tool))
        )

    return trials.interleave(entrants, run)


def hundred_row_transactions(trials: Trials) -> Samples:
    return _catch_up(trials, trials.entrants("tailrace", "apitap"), SYNCED_ROWS, commit_in_hundreds)


def one_row_transactions(trials: Trials) -> Samples:
    return _catch_up(trials, trials.entrants("tailrace", "apitap"), SYNCED_ROWS, _commit_singly)


def one_large_transaction(trials: Trials) -> Samples:
    return _catch_up(trials, trials.entrants("tailrace"), 0, lambda source: source.run(_INSERT))
