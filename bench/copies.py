"""Bulk copies: one large table, and a thousand small ones."""

from tests.harness.clickhouse import ClickHouse
from tests.harness.process import Command

from . import floor, orders, tools
from .trials import Sample, Samples, Trials

SMALL_TABLES = 1000
SMALL_TABLE_ROWS = 100


def large_table(trials: Trials) -> Samples:
    rig = trials.rig
    source = rig.source()
    wanted = orders.Fingerprint(source)

    def command(tool: str, target: ClickHouse) -> Command:
        if tool == "floor":
            return floor.prepare(rig, target)
        return {
            "tailrace": tools.tailrace("copy", source, target),
            "apitap": tools.apitap(source, target, table="orders"),
            "quickhouse": tools.quickhouse(source, target),
            "mysql()": tools.mysql_function(source, target),
            "sling": tools.sling(source, target, rig.folder),
        }[tool]

    def run(tool: str, _number: int) -> Sample:
        target = rig.target("copied").recreate()
        return trials.time(command(tool, target), target, lambda: wanted.mismatch(target))

    return trials.interleave(
        trials.entrants(*(name for name in tools.NAMES if name != "pipe")), run
    )


def into_mysql(trials: Trials) -> Samples:
    """Between two databases of one server."""
    source = trials.rig.source()
    source.run("SET GLOBAL local_infile = ON")
    wanted = orders.Fingerprint(source)

    def run(tool: str, _number: int) -> Sample:
        target = trials.rig.source("copied").recreate()
        command = tools.tailrace("copy", source, target)
        if tool == "apitap":
            command = tools.apitap(source, target, table="orders")
        return trials.time(
            command, target, lambda: wanted.mismatch_with(orders.Fingerprint(target))
        )

    return trials.interleave(trials.entrants("tailrace", "apitap"), run)


def small_tables(trials: Trials) -> Samples:
    source = trials.rig.source("small")
    all_orders = f"{orders.DATABASE}.orders"
    with source.using("mysql") as admin:
        made = admin.value(
            "SELECT COUNT(*) FROM information_schema.tables WHERE table_schema = 'small'"
        )
    if made != SMALL_TABLES:
        source.recreate().run("SET sql_log_bin = 0")
        for number in range(SMALL_TABLES):
            source.run(
                f"CREATE TABLE orders_{number} LIKE {all_orders};"
                f" INSERT INTO orders_{number} SELECT * FROM {all_orders}"
                f" WHERE id > {number * SMALL_TABLE_ROWS} ORDER BY id LIMIT {SMALL_TABLE_ROWS}"
            )
    wanted = orders.Fingerprint(
        source, f"{all_orders} WHERE id <= {SMALL_TABLES * SMALL_TABLE_ROWS}"
    )
    rows_in_place = (
        "merge('^orders_[0-9]+$')"
        f" WHERE _table = concat('orders_', intDiv(id - 1, {SMALL_TABLE_ROWS}))"
    )

    def run(tool: str, _number: int) -> Sample:
        target = trials.rig.target("copied").recreate()
        command = tools.tailrace("copy", source, target)
        if tool == "apitap":
            command = tools.apitap(source, target, schema=source.database)
        return trials.time(command, target, lambda: wanted.mismatch(target, rows_in_place))

    return trials.interleave(trials.entrants("tailrace", "apitap"), run)
