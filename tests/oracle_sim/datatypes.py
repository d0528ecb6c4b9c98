"""Reads a data type as DDL and CAST spell it."""

from tests.oracle_sim import values
from tests.oracle_sim.errors import ora
from tests.oracle_sim.lexer import Reader
from tests.oracle_sim.values import Column, plain_type

FLOAT_SCALE = -127
_PLAIN = "DATE", "BINARY_FLOAT", "BINARY_DOUBLE", "LONG RAW", "LONG", "CLOB", "NCLOB", "BLOB"
_EXOTIC = "ROWID", "XMLTYPE", "SYS . XMLTYPE", "BOOLEAN", "JSON", "BFILE"
_FLOAT_BITS = {"FLOAT": 126, "DOUBLE PRECISION": 126, "REAL": 63}


def read_type(reader: Reader, longest: int = 4000, character_width: int = 4) -> Column:
    """`longest` is the most bytes in a VARCHAR2."""
    if name := reader.accept(*_PLAIN, *_EXOTIC):
        return plain_type(name.removeprefix("SYS . "))
    if name := reader.accept("NUMBER", "NUMERIC", "DECIMAL", "INTEGER", "INT", "SMALLINT"):
        return _number(reader, None if name == "NUMBER" else 0)
    if name := reader.accept(*_FLOAT_BITS):
        return Column("", "NUMBER", _length(reader, _FLOAT_BITS[name], 126), FLOAT_SCALE, 22)
    if name := reader.accept("VARCHAR2", "VARCHAR", "NVARCHAR2", "CHAR", "NCHAR"):
        return _string(reader, "VARCHAR2" if name == "VARCHAR" else name, longest, character_width)
    if reader.sees("RAW ("):
        reader.take()
        return Column("", "RAW", size=_length(reader, 0, 2000 if longest == 4000 else longest))
    if name := reader.accept("UROWID", "VECTOR"):
        return Column("", name, size=_length(reader, 4000, 4000))
    if reader.accept("TIMESTAMP"):
        digits = _length(reader, 6, 9)
        zone = reader.accept("WITH TIME ZONE", "WITH LOCAL TIME ZONE")
        size = 13 if zone == "WITH TIME ZONE" else 11 if digits else 7
        return Column("", f"TIMESTAMP {zone}".strip(), scale=digits, size=size)
    if reader.accept("INTERVAL YEAR"):
        years = _length(reader, 2, 9)
        reader.expect("TO MONTH")
        return Column("", values.INTERVAL_YM, years, 0, 5)
    if reader.accept("INTERVAL DAY"):
        days = _length(reader, 2, 9)
        reader.expect("TO SECOND")
        return Column("", values.INTERVAL_DS, days, _length(reader, 6, 9), 11)
    raise reader.refusal(902)


def _length(reader: Reader, default: int, most: int) -> int:
    length = reader.bracketed(reader.integer)[0] if reader.sees("(") else default
    if not 0 <= length <= most:
        raise ora(910)
    return length


def _number(reader: Reader, scale: int | None) -> Column:
    precision = None
    if reader.accept("("):
        precision = None if reader.accept("*") else reader.integer()
        scale = reader.integer() if reader.accept(",") else 0 if precision else scale
        reader.expect(")")
    if (precision is not None and not 1 <= precision <= 38) or not -84 <= (scale or 0) <= 127:
        raise ora(910)
    return Column("", "NUMBER", precision, scale, 22)


def _string(reader: Reader, name: str, longest: int, character_width: int) -> Column:
    length, unit = 1, ""
    fixed = name in ("CHAR", "NCHAR")
    if reader.sees("(") or not fixed:
        reader.expect("(")
        length, unit = reader.integer(), reader.accept("BYTE", "CHAR")
        reader.expect(")")
    most = 2000 if fixed else longest
    national = name in values.NATIONAL
    if not 1 <= length * (2 if national else 1) <= most:
        raise ora(910)
    if national or unit == "CHAR":
        size = min(most, length * (2 if national else character_width))
        return Column("", name, size=size, characters=length)
    return Column("", name, size=length)
