"""Compares a source table with its copy, cell by cell, through independent clients.

Each server spells its own values, and only the spelling of numbers and times is evened out.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from decimal import Decimal
from itertools import takewhile

from . import clickhouse, mysql
from .clickhouse import ClickHouse
from .mysql import MySQL

Cells = Sequence[bytes | None]
Row = tuple[object, ...]
ZERO_MONTH_OR_DAY = re.compile(rb"\d{4}-(00-\d\d|\d\d-00)")


def without_trailing_zeros(text: bytes) -> bytes:
    return text.rstrip(b"0").rstrip(b".") if b"." in text else text


@dataclass(frozen=True)
class _Reading:
    source_sql: str = "{}"
    target_sql: str = "{}"
    parse: Callable[[bytes], object] = bytes


_READINGS = {
    name: reading
    for names, reading in {
        "tinyint smallint mediumint int bigint year": _Reading(parse=int),
        "bit": _Reading("CAST({} AS UNSIGNED)", parse=int),
        # As text, a FLOAT has only six digits.
        "float double": _Reading("CAST({} AS DOUBLE)", "toFloat64({})", float),
        "decimal": _Reading(parse=lambda text: Decimal(text.decode())),
        "date datetime timestamp": _Reading(parse=without_trailing_zeros),
    }.items()
    for name in names.split()
}


def mysql_cells(source: MySQL, table: str, expressions: list[str]) -> Iterator[Cells]:
    with closing(source.connect(use_unicode=False, conv={})) as connection:
        cursor = connection.cursor()
        cursor.execute(f"SELECT {', '.join(expressions)} FROM {mysql.quote_name(table)}")
        yield from cursor.fetchall()


def clickhouse_cells(client: ClickHouse, table: str, expressions: list[str]) -> Iterator[Cells]:
    selected = ", ".join(f"hex(toString({expression}))" for expression in expressions)
    # As a setting, FINAL applies to the engines that have it and spares a plain MergeTree.
    body = client.run(f"SELECT {selected} FROM {clickhouse.quote_name(table)}", final=1)
    for line in body.decode().splitlines():
        yield [None if cell == r"\N" else bytes.fromhex(cell) for cell in line.split("\t")]


def _parsed(cells: Cells, readings: list[_Reading], *, zero_dates_are_null: bool) -> Row:
    def parse(cell: bytes | None, reading: _Reading) -> object:
        if cell is None:
            return None
        is_moment = reading.parse is without_trailing_zeros
        if zero_dates_are_null and is_moment and ZERO_MONTH_OR_DAY.match(cell):
            return None
        return reading.parse(cell)

    return tuple(map(parse, cells, readings))


def _show(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 160 else f"{text[:160]}... ({len(text)} characters)"


def _contrast(wanted: object, found: object) -> str:
    if isinstance(wanted, bytes) and isinstance(found, bytes):
        alike = sum(takewhile(bool, map(int.__eq__, wanted, found)))
        if (start := alike - 20) > 0:
            return f"from byte {start}, {_contrast(wanted[start:], found[start:])}"
    return f"source {_show(wanted)}, target {_show(found)}"


def _explain(columns: list[str], missing: list[Row], extra: list[Row]) -> Iterator[str]:
    """Pairs rows by their first cell, which is usually the key."""
    unpaired = {row[0]: row for row in extra}
    for row in missing:
        if (twin := unpaired.pop(row[0], None)) is None:
            yield f"missing {_show(row)}"
            continue
        for column, wanted, found in zip(columns, row, twin, strict=True):
            if wanted != found:
                yield f"row {_show(row[0])}, {column}: {_contrast(wanted, found)}"
    for row in unpaired.values():
        yield f"extra {_show(row)}"


def describe_difference(
    table: str, columns: list[str], wanted: Counter[Row], found: Counter[Row]
) -> str:
    if wanted == found:
        return ""
    missing, extra = list((wanted - found).elements()), list((found - wanted).elements())
    summary = f"{table}: {len(missing)} of {wanted.total()} rows lacking, {len(extra)} too many"
    return "\n  ".join([summary, *list(_explain(columns, missing, extra))[:12]])


def differences(
    source: MySQL,
    target: ClickHouse,
    table: str,
    *,
    target_table: str | None = None,
    columns: Sequence[str] | None = None,
) -> str:
    """Describes how the two tables differ. Empty when they are equal."""
    types = source.column_types(table)
    if not types:
        raise LookupError(f"the source has no table {table}")
    names = list(columns or types)
    readings = [_READINGS.get(types[name], _Reading()) for name in names]
    pairs = list(zip(names, readings, strict=True))
    source_sql = [how.source_sql.format(mysql.quote_name(name)) for name, how in pairs]
    target_sql = [how.target_sql.format(clickhouse.quote_name(name)) for name, how in pairs]
    wanted = Counter(
        _parsed(cells, readings, zero_dates_are_null=True)
        for cells in mysql_cells(source, table, source_sql)
    )
    try:
        found = Counter(
            _parsed(cells, readings, zero_dates_are_null=False)
            for cells in clickhouse_cells(target, target_table or table, target_sql)
        )
    except clickhouse.ClickHouseError as error:
        return f"{table}: {error}"
    return describe_difference(table, names, wanted, found)
