"""The bytes in which Oracle stores each type. LogMiner shows them when it lacks a dictionary."""

import struct
from decimal import Decimal
from typing import Any

from tests.oracle_sim import values
from tests.oracle_sim.values import Column, Moment, RowId

CODECS = {
    "AL32UTF8": "utf-8",
    "US7ASCII": "ascii",
    "WE8ISO8859P1": "latin-1",
    "WE8ISO8859P15": "iso8859-15",
    "WE8MSWIN1252": "cp1252",
    "CL8MSWIN1251": "cp1251",
    "EE8MSWIN1250": "cp1250",
    "JA16SJIS": "shift_jis",
    "ZHS16GBK": "gbk",
}
_MULTIBYTE = {"AL32UTF8", "JA16SJIS", "ZHS16GBK"}


def stored(value: Any, column: Column, charset: str = "AL32UTF8", dbtimezone: int = 0) -> bytes:
    """`value` is not None. `dbtimezone` is in minutes east of UTC."""
    kind = column.type
    if kind == "NUMBER":
        return _number(Decimal(value))
    if kind in values.FLOATS:
        raw = struct.pack(">f" if kind == "BINARY_FLOAT" else ">d", value)
        return bytes(~b & 255 for b in raw) if raw[0] & 128 else bytes([raw[0] | 128]) + raw[1:]
    if kind in values.MOMENTS:
        return _moment(value, kind, dbtimezone)
    if kind == values.INTERVAL_YM:
        return struct.pack(">IB", value.years + 2**31, value.months + 60)
    if kind == values.INTERVAL_DS:
        clock = value.hours + 60, value.minutes + 60, value.seconds + 60
        return struct.pack(">I3BI", value.days + 2**31, *clock, value.nanoseconds + 2**31)
    if kind in values.ROWIDS:
        rowid = RowId.parse(str(value))
        return struct.pack(">IIH", rowid.data_object, rowid.file << 22 | rowid.block, rowid.slot)
    if kind in values.BINARIES or kind == "BOOLEAN":
        return bytes([value]) if kind == "BOOLEAN" else bytes(value)
    if kind in values.NATIONAL or (kind == "CLOB" and charset in _MULTIBYTE):
        return str(value).encode("utf-16-be", "surrogatepass")
    return str(value).encode(CODECS[charset], "replace")


def _number(value: Decimal) -> bytes:
    if not value:
        return b"\x80"
    exponent = value.adjusted() // 2
    text = "0" * (1 - value.adjusted() % 2) + "".join(map(str, value.as_tuple().digits))
    text = text.rstrip("0")
    pairs = [int(text[i : i + 2].ljust(2, "0")) for i in range(0, len(text), 2)][:20]
    if value > 0:
        return bytes([193 + exponent, *(pair + 1 for pair in pairs)])
    return bytes([62 - exponent, *(101 - pair for pair in pairs), 102][:21])


def _moment(value: Moment, kind: str, dbtimezone: int) -> bytes:
    offset = value.offset
    if offset is not None:
        value = value.in_zone(dbtimezone if kind == values.TIMESTAMP_LTZ else 0)
    sign = -1 if value.year < 0 else 1
    century, year = divmod(abs(value.year), 100)
    raw = bytes([100 + sign * century, 100 + sign * year, value.month, value.day])
    raw += bytes([value.hour + 1, value.minute + 1, value.second + 1])
    if kind == values.TIMESTAMP_TZ:
        hours = int((offset or 0) / 60)
        minutes = (offset or 0) - hours * 60
        return raw + struct.pack(">IBB", value.nanosecond, hours + 20, minutes + 60)
    return raw + struct.pack(">I", value.nanosecond) if value.nanosecond else raw
