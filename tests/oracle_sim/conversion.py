"""Oracle's implicit conversions, its order of values, and what a column does to a value."""

import math
import re
import struct
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from typing import Any

from tests.oracle_sim import formats, values
from tests.oracle_sim.datatypes import FLOAT_SCALE
from tests.oracle_sim.errors import ora
from tests.oracle_sim.formats import Nls, number, rounded
from tests.oracle_sim.values import Column, DaysSeconds, Moment, RowId, YearsMonths, plain_type

Convert = Callable[[Any], Any]

_FAMILIES = {
    **dict.fromkeys(values.NUMERICS, "NUMBER"),
    **dict.fromkeys(values.TEXTS, "CHAR"),
    **dict.fromkeys(values.MOMENTS, "DATE"),
    **dict.fromkeys(values.BINARIES, "BINARY"),
    **dict.fromkeys(values.ROWIDS, "ROWID"),
}
# Of two types of one family, the later one takes both.
_PRECEDENCE = [
    *("CHAR", "VARCHAR2", "NCHAR", "NVARCHAR2", "LONG", "CLOB", "NCLOB", "RAW", "LONG RAW", "BLOB"),
    *("NUMBER", "BINARY_FLOAT", "BINARY_DOUBLE", "ROWID", "UROWID"),
    *("DATE", "TIMESTAMP", values.TIMESTAMP_LTZ, values.TIMESTAMP_TZ),
]
_UNORDERED = values.LOBS | {"XMLTYPE", "JSON", "BFILE", "VECTOR"}


def family(column: Column) -> str:
    return _FAMILIES.get(column.type, column.type)


def bound(value: Any) -> tuple[Any, Column]:
    """A bind's value as the engine holds it, and its type."""
    if isinstance(value, datetime):
        value = Moment.of(value)
    match value:
        case None | "" | b"":
            return None, values.VARCHAR if value == "" else values.UNTYPED
        case str():
            return value, values.VARCHAR
        case bytes():
            return value, values.RAW
        case float():
            return value, plain_type("BINARY_DOUBLE")
        case int() | Decimal():
            return number(value), values.NUMBER
        case Moment():
            return value, plain_type("TIMESTAMP" if value.offset is None else values.TIMESTAMP_TZ)
        case YearsMonths():
            return value, plain_type(values.INTERVAL_YM)
        case DaysSeconds():
            return value, plain_type(values.INTERVAL_DS)
    raise TypeError(f"cannot bind {value!r}")


def to_text(value: Any, column: Column, nls: Nls) -> str:
    kind = column.type
    if kind == "NUMBER":
        return formats.number_text(value, nls)
    if kind in values.FLOATS:
        return formats.float_text(value, kind, nls)
    if kind in values.MOMENTS:
        value = value.in_zone(nls.zone) if kind == values.TIMESTAMP_LTZ else value
        return formats.moment_text(value, column, nls.mask(kind), nls)
    if kind in (values.INTERVAL_YM, values.INTERVAL_DS):
        return formats.interval_text(value, column)
    return str(value.hex().upper() if kind in values.BINARIES else value)


def from_hex(text: str) -> bytes:
    if not re.fullmatch("[0-9A-Fa-f]*", text):
        raise ora(1465)
    return bytes.fromhex("0" * (len(text) % 2) + text)


def single(value: Any) -> float:
    try:
        return float(struct.unpack("f", struct.pack("f", float(value)))[0])
    except OverflowError:
        return math.copysign(math.inf, value)


def converter(source: Column, target: Column, nls: Nls) -> Convert | None:
    """Converts values other than NULL. None means that they need no change."""
    kinds = family(source), family(target)
    if source.type in ("NULL", target.type) or kinds in (("CHAR",) * 2, ("BINARY",) * 2):
        return None
    if kinds == ("NUMBER", "NUMBER"):
        if target.type == "NUMBER":
            return lambda value: number(Decimal(repr(value)))
        return single if target.type == "BINARY_FLOAT" else float
    if kinds == ("DATE", "DATE"):
        return lambda value: _as_moment(value, source.type, target.type, nls)
    if kinds == ("ROWID", "ROWID"):
        return None
    if kinds[1] == "CHAR" and source.type not in _UNORDERED | values.LONGS:
        return lambda value: to_text(value, source, nls)
    if kinds[0] == "CHAR" and (parser := _parser(target, nls)):
        return parser
    if (source.type, target.type) == ("NUMBER", "BOOLEAN"):
        return bool
    raise ora(932, target.type, source.type)


def _parser(target: Column, nls: Nls) -> Convert | None:
    kind = target.type
    if kind in values.FLOATS:
        narrow = single if kind == "BINARY_FLOAT" else float
        special = "inf", "+inf", "-inf", "nan", "infinity", "-infinity"
        return lambda text: narrow(
            text if text.lower() in special else formats.parse_number(text, nls)
        )
    if kind in values.MOMENTS:
        return lambda text: formats.parse_moment(text, kind, nls.mask(kind), nls)
    parsers: dict[str, Convert] = {
        "NUMBER": lambda text: number(formats.parse_number(text, nls)),
        "BINARY": from_hex,
        "ROWID": RowId.parse,
        values.INTERVAL_YM: formats.parse_years_months,
        values.INTERVAL_DS: formats.parse_days_seconds,
        "BOOLEAN": lambda text: text.upper() in ("TRUE", "YES", "ON", "1"),
        **dict.fromkeys(("XMLTYPE", "JSON", "VECTOR"), str),
    }
    return parsers.get(family(target))


def _as_moment(value: Moment, source: str, target: str, nls: Nls) -> Moment:
    if source == values.TIMESTAMP_LTZ:
        value = value.in_zone(nls.zone)
    if "ZONE" in target:
        return replace(value, offset=nls.zone) if value.offset is None else value
    return replace(value, offset=None, nanosecond=0 if target == "DATE" else value.nanosecond)


def widest(types: Sequence[Column], mismatch: int = 932) -> Column:
    """The type of a CASE or UNION, whose branches Oracle does not convert across families."""
    known = [column for column in types if column.type != "NULL"] or [values.UNTYPED]
    first = known[0]
    for other in known:
        if family(other) != family(first):
            raise ora(mismatch, first.type, other.type)
        if (other.type in values.NATIONAL) != (first.type in values.NATIONAL):
            raise ora(12704)
    if len({(c.type, c.precision, c.scale, c.size) for c in known}) == 1:
        return replace(first, name="", nullable=True)
    kind = _prevailing(known)
    if kind in values.STRINGS:
        kind = "NVARCHAR2" if kind in values.NATIONAL else "VARCHAR2"
        return Column("", kind, size=max(column.size for column in known))
    return plain_type(kind)


def _prevailing(types: Sequence[Column]) -> str:
    kinds = {column.type for column in types}
    return kinds.pop() if len(kinds) == 1 else max(kinds, key=_PRECEDENCE.index)


def comparison_type(left: Column, right: Column) -> Column:
    """Text gives way to any other type. CHAR comes out only if both sides are blank-padded."""
    for side in left, right:
        require_ordered(side)
    known = [side for side in (left, right) if side.type != "NULL"] or [values.VARCHAR]
    others = [side for side in known if family(side) != "CHAR"] or known
    if family(others[0]) != family(others[-1]):
        raise ora(932, left.type, right.type)
    kind = _prevailing(others)
    if kind == "NCHAR" and "VARCHAR2" in (left.type, right.type):
        kind = "NVARCHAR2"
    return plain_type(kind)


def require_ordered(column: Column) -> None:
    if column.type in values.LONGS:
        raise ora(997)
    if column.type in _UNORDERED:
        raise ora(932, "-", column.type)


def sort_key(column: Column, codec: str) -> Convert | None:
    """Maps values to ones that Python compares and hashes as Oracle does. None means as is."""
    kind = column.type
    if kind in values.MOMENTS:
        return Moment.instant
    if kind in values.FLOATS:
        return lambda value: (1, 0.0) if math.isnan(value) else (0, value)
    if kind not in values.STRINGS:
        return None
    padding = " " if kind in ("CHAR", "NCHAR") else ""
    codec = "utf-16-be" if kind in values.NATIONAL else codec
    if codec == "utf-8":
        return (lambda text: text.rstrip(padding)) if padding else None
    return lambda text: text.rstrip(padding).encode(codec, "replace")


def fit(value: Any, column: Column, codec: str) -> Any:
    """Rounds, pads or refuses a value of the column's type, as storing it does."""
    kind = column.type
    if kind == "NUMBER":
        return _fit_number(value, column)
    if kind in values.TEXTS:
        return _fit_text(value, column, codec)
    if kind == "RAW" and len(value) > column.size:
        raise ora(12899, column.name)
    if kind in values.FLOATS:
        return value + 0.0  # Oracle stores no negative zero.
    step = 10 ** (9 - (column.scale or 0))
    if kind in values.MOMENTS and value.nanosecond % step:
        return Moment.at((value.instant() + step // 2) // step * step, value.offset)
    if kind == values.INTERVAL_DS:
        size = (abs(value.total()) + step // 2) // step * step
        value = DaysSeconds.of(size if value.total() > 0 else -size)
    if kind in (values.INTERVAL_YM, values.INTERVAL_DS):
        leading = value.days if kind == values.INTERVAL_DS else value.years
        if abs(leading) >= 10 ** (column.precision or 0):
            raise ora(1873)
    return value


def _fit_number(value: Decimal | int, column: Column) -> Decimal:
    value = Decimal(value)
    if column.scale == FLOAT_SCALE:
        digits = math.ceil((column.precision or 126) * math.log10(2))
        value = rounded(value, digits - 1 - value.adjusted())
    elif column.scale is not None:
        value = rounded(value, column.scale)
        if value and value.adjusted() >= (column.precision or 38) - column.scale:
            raise ora(1438)
    return number(value)


def _fit_text(text: str, column: Column, codec: str) -> str:
    if column.type in values.NATIONAL:
        size = len(text.encode("utf-16-be", "surrogatepass"))
        length = size // 2
    else:
        raw = text.encode(codec, "replace")
        text, size = raw.decode(codec), len(raw)
        length = len(text) if column.characters else size
    if column.type not in values.STRINGS:
        return text
    room = (column.characters or column.size) - length
    if room < 0 or size > column.size:
        raise ora(12899, column.name)
    return text + " " * room if column.type in ("CHAR", "NCHAR") else text
