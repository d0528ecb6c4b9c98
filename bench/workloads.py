"""The workloads, and the goals that Tailrace is held to in each."""

from collections.abc import Callable
from dataclasses import dataclass

from . import backlogs, copies, delay, orders, postgres
from .trials import CPU, MEDIAN_DELAY, P99_DELAY, RSS, WALL, Samples, Trials


@dataclass(frozen=True)
class Goal:
    """A figure may be at most `limit`, or `limit` times that of `reference` in the same run."""

    figure: str
    limit: float
    reference: str | None = None
    tool: str = "tailrace"


@dataclass(frozen=True)
class Workload:
    title: str
    run: Callable[[Trials], Samples]
    goals: tuple[Goal, ...]


_MEMORY = Goal(RSS, 56)

WORKLOADS = {
    "copy": Workload(
        f"Copy of {orders.ROWS:,} orders",
        copies.large_table,
        (Goal(WALL, 1.15, "floor"), Goal(CPU, 0.5, "apitap"), _MEMORY),
    ),
    "small-tables": Workload(
        f"Copy of {copies.SMALL_TABLES:,} tables of {copies.SMALL_TABLE_ROWS} orders",
        copies.small_tables,
        (Goal(WALL, 1 / 3, "apitap"), _MEMORY),
    ),
    "catch-up": Workload(
        f"Catch-up of {backlogs.CHANGES:,} changes in {backlogs.TRANSACTIONS:,} transactions",
        backlogs.hundred_row_transactions,
        (Goal(WALL, 0.25, "apitap"), Goal(WALL, 1), Goal(CPU, 0.5, "apitap"), _MEMORY),
    ),
    "one-row": Workload(
        f"Catch-up of {backlogs.CHANGES:,} one-row transactions",
        backlogs.one_row_transactions,
        (_MEMORY,),
    ),
    "large-transaction": Workload(
        f"One transaction of {orders.ROWS:,} rows", backlogs.one_large_transaction, (_MEMORY,)
    ),
    "clickhouse-to-postgres": Workload(
        f"Copy of {orders.ROWS:,} orders from ClickHouse to PostgreSQL",
        postgres.from_clickhouse,
        (Goal(WALL, 0.6, "pipe"), _MEMORY),
    ),
    "mysql-to-postgres": Workload(
        f"Copy of {orders.ROWS:,} orders from MySQL to PostgreSQL",
        postgres.from_mysql,
        (Goal(WALL, 0.9, "apitap"), _MEMORY),
    ),
    "postgres-catch-up": Workload(
        f"Catch-up of {backlogs.CHANGES:,} changes into PostgreSQL",
        postgres.catch_up,
        (Goal(WALL, 0.5, "apitap"), Goal(CPU, 0.5, "apitap"), _MEMORY),
    ),
    "mysql-to-mysql": Workload(
        f"Copy of {orders.ROWS:,} orders from MySQL to MySQL",
        copies.into_mysql,
        (Goal(WALL, 1, "apitap"), _MEMORY),
    ),
    "delay": Workload(
        f"Delay at {delay.TRANSACTIONS_PER_SECOND * delay.TRANSACTION_ROWS:,} inserts a second,"
        f" for {delay.SECONDS} s",
        delay.steady_inserts,
        (
            Goal(MEDIAN_DELAY, 100),
            Goal(P99_DELAY, 250),
            Goal(MEDIAN_DELAY, 40, tool=delay.EAGER),
            _MEMORY,
            Goal(RSS, _MEMORY.limit, tool=delay.EAGER),
        ),
    ),
}
