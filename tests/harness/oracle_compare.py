"""Compares an Oracle table with its copy, cell by cell, through independent clients."""

import struct
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import Any

import oracledb

from . import clickhouse, oracle
from .clickhouse import ClickHouse
from .compare import clickhouse_cells, describe_difference, without_trailing_zeros
from .oracle import Oracle


def landed_name(name: str) -> str:
    return name.lower() if name == name.upper() else name


def _bytes(value: str | bytes) -> bytes:
    return value.encode() if isinstance(value, str) else value


def float_bits(value: float | bytes) -> bytes:
    """NaN does not equal itself, but its bits do."""
    number = float(value)
    return struct.pack("d", number) if number == number else b"NaN"


def _months(value: oracledb.IntervalYM) -> bytes:
    return f"P{value.years}Y{value.months}M".encode()


def _duration(value: timedelta) -> bytes:
    size = abs(value)
    seconds = Decimal(size.seconds % 60) + Decimal(size.microseconds) / 10**6
    parts = [size.days, size.seconds // 3600, size.seconds // 60 % 60, f"{seconds:f}"]
    signed = (f"-{part}" if value.days < 0 and float(str(part)) else part for part in parts)
    return "P{}DT{}H{}M{}S".format(*signed).encode()


@dataclass(frozen=True)
class _Reading:
    source_sql: str = "{}"
    from_source: Callable[[Any], object] = _bytes
    target_sql: str = "{}"
    from_target: Callable[[bytes], object] = bytes


def _moment(expression: str, fraction: str = ".FF9") -> _Reading:
    """As text, since Python's datetime has no nanoseconds."""
    return _Reading(
        f"TO_CHAR({expression}, 'YYYY-MM-DD HH24:MI:SS{fraction}')",
        lambda text: without_trailing_zeros(text.encode()),
        from_target=without_trailing_zeros,
    )


_NUMBER = _Reading(from_source=Decimal, from_target=lambda text: Decimal(text.decode()))
_FLOAT = _Reading("{}", float_bits, "toFloat64({})", float_bits)
_READINGS = {
    "NUMBER": _NUMBER,
    "FLOAT": _NUMBER,
    "BINARY_FLOAT": _FLOAT,
    "BINARY_DOUBLE": _FLOAT,
    "DATE": _moment("{}", fraction=""),
    "TIMESTAMP": _moment("{}"),
    "TIMESTAMP WITH TIME ZONE": _moment("SYS_EXTRACT_UTC({})"),
    "TIMESTAMP WITH LOCAL TIME ZONE": _moment("SYS_EXTRACT_UTC({})"),
    "INTERVAL YEAR TO MONTH": _Reading(from_source=_months),
    "INTERVAL DAY TO SECOND": _Reading(from_source=_duration),
}


def _parsed(cells: Sequence[Any], parsers: list[Callable[[Any], object]]) -> tuple[object, ...]:
    pairs = zip(cells, parsers, strict=True)
    return tuple(None if cell is None else parse(cell) for cell, parse in pairs)


def differences(
    source: Oracle, target: ClickHouse, table: str, *, columns: Sequence[str] | None = None
) -> str:
    """Describes how the two tables differ. Empty when they are equal. Names are Oracle's."""
    types = source.column_types(table)
    if not types:
        raise LookupError(f"the source has no table {table}")
    readings = {name: _READINGS.get(types[name], _Reading()) for name in columns or types}
    source_sql = [how.source_sql.format(oracle.quote_name(name)) for name, how in readings.items()]
    target_sql = [
        how.target_sql.format(clickhouse.quote_name(landed_name(name)))
        for name, how in readings.items()
    ]
    from_source = [how.from_source for how in readings.values()]
    from_target = [how.from_target for how in readings.values()]
    rows = source.rows(f"SELECT {', '.join(source_sql)} FROM {oracle.quote_name(table)}")
    try:
        copies = list(clickhouse_cells(target, landed_name(table), target_sql))
    except clickhouse.ClickHouseError as error:
        return f"{table}: {error}"
    wanted = Counter(_parsed(cells, from_source) for cells in rows)
    found = Counter(_parsed(cells, from_target) for cells in copies)
    return describe_difference(table, list(readings), wanted, found)
