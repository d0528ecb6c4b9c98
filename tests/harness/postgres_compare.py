"""Compares a table of any source with its copy in PostgreSQL, cell by cell.

Each server spells its own values. The target column's type says how both spellings are parsed.
"""

import ipaddress
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal

import oracledb

from . import clickhouse, mysql, oracle, postgres
from .clickhouse import ClickHouse
from .compare import (
    ZERO_MONTH_OR_DAY,
    Cells,
    Row,
    clickhouse_cells,
    describe_difference,
    mysql_cells,
    without_trailing_zeros,
)
from .mysql import MySQL
from .oracle import Oracle
from .oracle_compare import float_bits, landed_name
from .postgres import Postgres


def _number(text: bytes) -> Decimal:
    return Decimal(text.decode())


def _span(text: bytes) -> tuple[Decimal, ...]:
    """From months and seconds, with a space between them."""
    return tuple(map(_number, text.split()))


def _document(text: bytes) -> object:
    """Without the order of keys and the spelling of numbers, which jsonb does not keep."""

    def frozen(value: object) -> object:
        if isinstance(value, dict):
            return frozenset((key, frozen(member)) for key, member in value.items())
        if isinstance(value, list):
            return tuple(map(frozen, value))
        return type(value).__name__, value

    return frozen(json.loads(text, parse_int=Decimal, parse_float=Decimal))


@dataclass(frozen=True)
class _Reading:
    sql: str = "{0}::text"
    parse: Callable[[bytes], object] = bytes


_MONTHS = "extract(year FROM {0}) * 12 + extract(month FROM {0})"
_SECONDS = "extract(epoch FROM {0} - date_trunc('month', {0}))"
_ARRAY = _Reading("to_jsonb({0})::text", _document)
_READINGS = {
    name: reading
    for names, reading in {
        ("smallint", "integer", "bigint", "numeric"): _Reading(parse=_number),
        ("real", "double precision"): _Reading("{0}::float8::text", float_bits),
        ("timestamp", "timestamptz"): _Reading("{0}::timestamp::text", without_trailing_zeros),
        ("interval",): _Reading(f"{_MONTHS} || ' ' || {_SECONDS}", _span),
        ("jsonb",): _Reading(parse=_document),
        ("inet",): _Reading(parse=lambda text: ipaddress.ip_interface(text.decode())),
        ("bytea",): _Reading("{0}"),
    }.items()
    for name in names
}
_MYSQL_SQL = {
    "bit": "CAST({} AS UNSIGNED)",
    "float": "CAST({} AS DOUBLE)",
    "double": "CAST({} AS DOUBLE)",
    "time": "CONCAT('0 ', TIME_TO_SEC({}))",
}
_ORACLE_SQL = {
    "DATE": "TO_CHAR({}, 'YYYY-MM-DD HH24:MI:SS')",
    "TIMESTAMP": "TO_CHAR({}, 'YYYY-MM-DD HH24:MI:SS.FF9')",
    **dict.fromkeys(
        ["TIMESTAMP WITH TIME ZONE", "TIMESTAMP WITH LOCAL TIME ZONE"],
        "TO_CHAR(SYS_EXTRACT_UTC({}), 'YYYY-MM-DD HH24:MI:SS.FF9')",
    ),
}


def _reading(target_type: str) -> _Reading:
    if target_type.endswith("[]"):
        return _ARRAY
    return _READINGS.get(re.sub(r"\(.*\)", "", target_type), _Reading())


def _text(value: object) -> bytes | None:
    if value is None or isinstance(value, bytes):
        return value
    if isinstance(value, oracledb.IntervalYM):
        value = f"{value.years * 12 + value.months} 0"
    elif isinstance(value, timedelta):
        value = f"0 {Decimal(value // timedelta(microseconds=1)).scaleb(-6)}"
    return str(value).encode()


def _from_mysql(source: MySQL, table: str, types: dict[str, str]) -> Iterator[Cells]:
    def dated(cell: bytes | None, kind: str) -> bytes | None:
        is_moment = kind in ("date", "datetime", "timestamp")
        return None if cell and is_moment and ZERO_MONTH_OR_DAY.match(cell) else cell

    selected = [_MYSQL_SQL.get(kind, "{}").format(mysql.quote_name(n)) for n, kind in types.items()]
    for cells in mysql_cells(source, table, selected):
        yield list(map(dated, cells, types.values()))


def _from_oracle(source: Oracle, table: str, types: dict[str, str]) -> Iterator[Cells]:
    selected = (_ORACLE_SQL.get(k, "{}").format(oracle.quote_name(n)) for n, k in types.items())
    for cells in source.rows(f"SELECT {', '.join(selected)} FROM {oracle.quote_name(table)}"):
        yield list(map(_text, cells))


def _from_clickhouse(source: ClickHouse, table: str, types: dict[str, str]) -> Iterator[Cells]:
    def sql(kind: str) -> str:
        if kind.startswith(("Array", "Map", "Tuple")):
            return "toJSONString({})"
        if "DateTime" in kind:
            return "toTimeZone({}, 'UTC')"
        if "FixedString" in kind:
            return "concat({}, '')"  # toString would drop the padding
        return "toFloat64({})" if "Float" in kind else "{}"

    selected = [sql(kind).format(clickhouse.quote_name(name)) for name, kind in types.items()]
    return clickhouse_cells(source, table, selected)


def source_cells(
    source: MySQL | Oracle | ClickHouse, table: str, types: dict[str, str]
) -> Iterator[Cells]:
    """These columns of each row, as their own server spells them."""
    if isinstance(source, MySQL):
        return _from_mysql(source, table, types)
    if isinstance(source, Oracle):
        return _from_oracle(source, table, types)
    return _from_clickhouse(source, table, types)


def _counted(rows: Iterable[Cells], readings: Iterable[_Reading]) -> Counter[Row]:
    parsers = [reading.parse for reading in readings]
    return Counter(
        tuple(
            None if cell is None else parse(cell)
            for cell, parse in zip(cells, parsers, strict=True)
        )
        for cells in rows
    )


def differences(
    source: MySQL | Oracle | ClickHouse,
    target: Postgres,
    table: str,
    *,
    target_table: str | None = None,
    columns: Sequence[str] | None = None,
) -> str:
    """Describes how the two tables differ. Empty when they are equal. Names are the source's."""
    all_types = source.column_types(table)
    if not all_types:
        raise LookupError(f"the source has no table {table}")
    types = {name: all_types[name] for name in columns or all_types}
    land = landed_name if isinstance(source, Oracle) else str
    target_table = target_table or land(table)
    target_types = target.column_types(target_table)
    if lacking := [name for name in map(land, types) if name not in target_types]:
        return f"{table}: the target lacks the columns {lacking}"
    readings = {name: _reading(target_types[name]) for name in map(land, types)}
    selected = ", ".join(how.sql.format(postgres.quote_name(n)) for n, how in readings.items())
    copies = target.rows(f"SELECT {selected} FROM {postgres.quote_name(target_table)}")
    wanted = _counted(source_cells(source, table, types), readings.values())
    found = _counted((list(map(_text, cells)) for cells in copies), readings.values())
    return describe_difference(table, list(types), wanted, found)
