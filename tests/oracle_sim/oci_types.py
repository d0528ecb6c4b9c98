"""Values and column types as the stand-in client library in tests/oci hands them to its caller."""

import struct
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from tests.oracle_sim import values
from tests.oracle_sim.errors import ora
from tests.oracle_sim.storage_formats import stored
from tests.oracle_sim.values import Column, Moment

# OCI's SQLT_ codes.
TEXT, NUMBER, INTEGER, VARNUM, LONG, DATE = 1, 2, 3, 6, 8, 12
FLOAT, DOUBLE, RAW, LONG_RAW, UNSIGNED, CHAR = 21, 22, 23, 24, 68, 96
ROWID, CLOB, BLOB, OCI_DATE, BOOLEAN = 104, 112, 113, 156, 252
TIMESTAMP, TIMESTAMP_TZ, INTERVAL_YM, INTERVAL_DS, TIMESTAMP_LTZ = 187, 188, 189, 190, 232

_DESCRIBED_AS = {
    "VARCHAR2": TEXT,
    "NVARCHAR2": TEXT,
    "CHAR": CHAR,
    "NCHAR": CHAR,
    "NUMBER": NUMBER,
    "BINARY_FLOAT": 100,
    "BINARY_DOUBLE": 101,
    "DATE": DATE,
    "TIMESTAMP": TIMESTAMP,
    values.TIMESTAMP_TZ: TIMESTAMP_TZ,
    values.TIMESTAMP_LTZ: TIMESTAMP_LTZ,
    values.INTERVAL_YM: INTERVAL_YM,
    values.INTERVAL_DS: INTERVAL_DS,
    "RAW": RAW,
    "LONG": LONG,
    "LONG RAW": LONG_RAW,
    "CLOB": CLOB,
    "NCLOB": CLOB,
    "BLOB": BLOB,
    "BFILE": 114,
    "ROWID": ROWID,
    "UROWID": ROWID,
    "BOOLEAN": BOOLEAN,
    "JSON": 119,
    "VECTOR": 127,
    # OCI describes an object here, which ODPI-C then fetches as it does a LONG.
    "XMLTYPE": LONG,
}

Encoder = Callable[[Any], bytes | None]
ToText = Callable[[Any, Column], str | None]


def described(column: Column) -> list[object]:
    """The fields of `Column` in oci.h, in the order in which statement.c reads them."""
    national = column.type in values.NATIONAL
    size = min(column.size, 32767)
    floating = column.type == "NUMBER" and column.scale is None
    return [
        column.name,
        _DESCRIBED_AS[column.type],
        2 if national else 1,
        size,
        column.characters or (size // 2 if national else size),
        column.precision or 0,
        -127 if floating else column.scale or 0,
        int(column.nullable),
    ]


def _utf8(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def _varnum(value: Any) -> bytes:
    digits = stored(value, values.NUMBER)
    return (bytes([len(digits)]) + digits).ljust(22, b"\0")


def _clock(value: Moment) -> tuple[int, ...]:
    return value.year, value.month, value.day, value.hour, value.minute, value.second


def _timestamp(value: Moment) -> bytes:
    return struct.pack("8i", *_clock(value), value.nanosecond, value.offset or 0)


def _days_seconds(value: values.DaysSeconds) -> bytes:
    clock = value.hours, value.minutes, value.seconds
    return struct.pack("5i", value.days, *clock, value.nanoseconds)


_NATIVE: dict[int, tuple[frozenset[str] | set[str], Encoder]] = {
    VARNUM: (values.NUMERICS | {"BOOLEAN"}, _varnum),
    INTEGER: (values.NUMERICS, lambda value: struct.pack("q", int(value))),
    UNSIGNED: (values.NUMERICS, lambda value: struct.pack("Q", int(value))),
    FLOAT: (values.NUMERICS, lambda value: struct.pack("f", value)),
    DOUBLE: (values.NUMERICS, lambda value: struct.pack("d", value)),
    BOOLEAN: ({"BOOLEAN"}, lambda value: struct.pack("i", value)),
    RAW: (values.BINARIES, lambda value: bytes(value) or None),
    OCI_DATE: (values.MOMENTS, lambda value: struct.pack("h5Bx", *_clock(value))),
    TIMESTAMP: (values.MOMENTS, _timestamp),
    TIMESTAMP_TZ: (values.MOMENTS, _timestamp),
    TIMESTAMP_LTZ: (values.MOMENTS, _timestamp),
    INTERVAL_YM: ({values.INTERVAL_YM}, lambda value: struct.pack("2i", value.years, value.months)),
    INTERVAL_DS: ({values.INTERVAL_DS}, _days_seconds),
    ROWID: (values.ROWIDS, lambda value: _utf8(str(value))),
    CLOB: ({"CLOB", "NCLOB"}, lambda value: b"T" + _utf8(value)),
    BLOB: ({"BLOB"}, lambda value: b"B" + bytes(value)),
}


def encoder(column: Column, define: int, to_text: ToText) -> Encoder:
    """For values other than NULL. Without a locator, an empty LOB is a NULL too."""
    if define in (TEXT, CHAR) and column.type in values.TEXTS:
        return lambda value: _utf8(value) or None
    if define in (TEXT, CHAR) and column.type != "BLOB":
        return lambda value: _utf8(to_text(value, column) or "") or None
    if define == VARNUM and column.type in values.STRINGS:
        return lambda value: _varnum(_number_in(value))
    types, encode = _NATIVE.get(define, (set(), bytes))
    if column.type not in types:
        raise ora(932, f"type {define}", column.type)
    return encode


def _number_in(text: str) -> Decimal:
    try:
        return Decimal(text)
    except ArithmeticError:
        raise ora(1722) from None


def _from_varnum(raw: bytes) -> Decimal:
    head, *digits = raw[1 : 1 + raw[0]]
    if head >= 0x80:
        sign, places, digits = "", head - 192, [digit - 1 for digit in digits]
    else:
        sign, places, digits = "-", 63 - head, [101 - digit for digit in digits if digit != 102]
    text = "".join(f"{digit:02d}" for digit in digits)
    return Decimal(f"{Decimal(f'{sign}0.{text}e{2 * places}'):f}") if digits else Decimal(0)


_DECODERS: dict[int, Callable[[bytes], object]] = {
    TEXT: lambda raw: raw.decode("utf-8", "surrogateescape"),
    CHAR: lambda raw: raw.decode("utf-8", "surrogateescape"),
    RAW: bytes,
    VARNUM: _from_varnum,
    INTEGER: lambda raw: Decimal(*struct.unpack("q", raw)),
    UNSIGNED: lambda raw: Decimal(*struct.unpack("Q", raw)),
    FLOAT: lambda raw: struct.unpack("f", raw)[0],
    DOUBLE: lambda raw: struct.unpack("d", raw)[0],
    OCI_DATE: lambda raw: Moment(*struct.unpack("h5Bx", raw)),
}


def bound(kind: int, raw: bytes | None) -> object:
    if not raw:
        return None
    if kind not in _DECODERS:
        raise ora(3001, f"the stand-in cannot bind type {kind}")
    return _DECODERS[kind](raw)
