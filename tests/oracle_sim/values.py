"""Column types, and the values that Python has no class for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple

from tests.oracle_sim.errors import ora

TIMESTAMP_TZ = "TIMESTAMP WITH TIME ZONE"
TIMESTAMP_LTZ = "TIMESTAMP WITH LOCAL TIME ZONE"
INTERVAL_YM = "INTERVAL YEAR TO MONTH"
INTERVAL_DS = "INTERVAL DAY TO SECOND"

STRINGS = frozenset({"VARCHAR2", "NVARCHAR2", "CHAR", "NCHAR"})
NATIONAL = frozenset({"NVARCHAR2", "NCHAR", "NCLOB"})
FLOATS = frozenset({"BINARY_FLOAT", "BINARY_DOUBLE"})
NUMERICS = FLOATS | {"NUMBER"}
MOMENTS = frozenset({"DATE", "TIMESTAMP", TIMESTAMP_TZ, TIMESTAMP_LTZ})
LOBS = frozenset({"CLOB", "NCLOB", "BLOB"})
LONGS = frozenset({"LONG", "LONG RAW"})
TEXTS = STRINGS | {"CLOB", "NCLOB", "LONG"}
BINARIES = frozenset({"RAW", "LONG RAW", "BLOB"})
ROWIDS = frozenset({"ROWID", "UROWID"})

SECOND = 10**9
DAY = 86400 * SECOND
_FIRST_GREGORIAN_DAY = 2299161

Row = tuple[Any, ...]


@dataclass(frozen=True, slots=True)
class Column:
    """A result column or, without a name, a type.

    A bare NUMBER has neither precision nor scale, and FLOAT(b) is a NUMBER of precision b and scale
    -127, as in OCI. The scale of a timestamp or interval is its fractional digits. `size` is in
    bytes; `characters` is the length of a string that was declared in characters.
    """

    name: str
    type: str
    precision: int | None = None
    scale: int | None = None
    size: int = 0
    nullable: bool = True
    characters: int | None = None

    def named(self, name: str) -> "Column":
        return replace(self, name=name)


@dataclass
class Result:
    """`rows` is lazy, and may raise OraError. A query's `rowcount` grows as they are fetched."""

    columns: list[Column]
    rows: Iterator[Row]
    rowcount: int = 0


NUMBER = Column("", "NUMBER", size=22)
VARCHAR = Column("", "VARCHAR2", size=4000)
NVARCHAR = Column("", "NVARCHAR2", size=4000)
DATE = Column("", "DATE", size=7)
RAW = Column("", "RAW", size=2000)
ROWID = Column("", "ROWID", size=10)
# The type of a bare NULL, which fits anywhere.
UNTYPED = Column("", "NULL")


def plain_type(name: str) -> Column:
    """The widest type of that name."""
    if name in MOMENTS - {"DATE"}:
        return Column("", name, scale=9, size=13 if name == TIMESTAMP_TZ else 11)
    if name in (INTERVAL_YM, INTERVAL_DS):
        return Column("", name, 9, 9, 11) if name == INTERVAL_DS else Column("", name, 9, 0, 5)
    sizes = {"NUMBER": 22, "DATE": 7, "BINARY_FLOAT": 4, "BINARY_DOUBLE": 8, "ROWID": 10}
    sizes |= {"RAW": 2000, "LONG": 0, "LONG RAW": 0, "BOOLEAN": 1, "BFILE": 530}
    return Column("", name, size=sizes.get(name, 4000))


@dataclass(frozen=True, slots=True)
class Moment:
    """A wall-clock time, in the Julian calendar before 1582-10-15.

    `offset` is in minutes east of UTC. Only the two types with a time zone have one.
    """

    year: int
    month: int
    day: int
    hour: int = 0
    minute: int = 0
    second: int = 0
    nanosecond: int = 0
    offset: int | None = None

    @staticmethod
    def of(value: datetime) -> "Moment":
        shift = value.utcoffset()
        offset = None if shift is None else int(shift.total_seconds()) // 60
        return Moment(*value.timetuple()[:6], value.microsecond * 1000, offset)

    @staticmethod
    def at(instant: int, offset: int | None = None) -> "Moment":
        """The inverse of `instant`."""
        number, rest = divmod(instant + (offset or 0) * 60 * SECOND, DAY)
        centuries, days = 0, number + 32082
        if number >= _FIRST_GREGORIAN_DAY:
            centuries = (4 * (number + 32044) + 3) // 146097
            days = number + 32044 - 146097 * centuries // 4
        years = (4 * days + 3) // 1461
        days -= 1461 * years // 4
        months = (5 * days + 2) // 153
        seconds, nanosecond = divmod(rest, SECOND)
        return Moment(
            100 * centuries + years - 4800 + months // 10,
            months + 3 - 12 * (months // 10),
            days - (153 * months + 2) // 5 + 1,
            seconds // 3600,
            seconds // 60 % 60,
            seconds % 60,
            nanosecond,
            offset,
        )

    def instant(self) -> int:
        """Nanoseconds, in UTC, since Julian day 0."""
        years = self.year + 4800 - (self.month < 3)
        days = self.day + (153 * ((self.month + 9) % 12) + 2) // 5 + 365 * years + years // 4
        if (self.year, self.month, self.day) >= (1582, 10, 15):
            days += years // 400 - years // 100 + 38
        minutes = self.hour * 60 + self.minute - (self.offset or 0)
        return (days - 32083) * DAY + (minutes * 60 + self.second) * SECOND + self.nanosecond

    def in_zone(self, offset: int) -> "Moment":
        return self if offset == self.offset else Moment.at(self.instant(), offset)


@dataclass(frozen=True, slots=True, order=True)
class YearsMonths:
    """INTERVAL YEAR TO MONTH. Both fields bear the sign."""

    years: int
    months: int

    @staticmethod
    def of(months: int) -> "YearsMonths":
        sign = -1 if months < 0 else 1
        return YearsMonths(sign * (abs(months) // 12), sign * (abs(months) % 12))

    def total(self) -> int:
        return self.years * 12 + self.months


@dataclass(frozen=True, slots=True, order=True)
class DaysSeconds:
    """INTERVAL DAY TO SECOND. Every field bears the sign."""

    days: int
    hours: int = 0
    minutes: int = 0
    seconds: int = 0
    nanoseconds: int = 0

    @staticmethod
    def of(nanoseconds: int) -> "DaysSeconds":
        sign = -1 if nanoseconds < 0 else 1
        whole, fraction = divmod(abs(nanoseconds), SECOND)
        fields = whole // 86400, whole // 3600 % 24, whole // 60 % 60, whole % 60, fraction
        return DaysSeconds(*(sign * field for field in fields))

    def total(self) -> int:
        seconds = ((self.days * 24 + self.hours) * 60 + self.minutes) * 60 + self.seconds
        return seconds * SECOND + self.nanoseconds


_BASE64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"


class RowId(NamedTuple):
    """Sorts in ROWID order, which its text does not. Results hold the text."""

    data_object: int
    file: int
    block: int
    slot: int

    @staticmethod
    def parse(text: str) -> "RowId":
        if not re.fullmatch(r"[A-Za-z0-9+/]{18}", text):
            raise ora(1410)
        bits = sum(_BASE64.index(letter) << 6 * i for i, letter in enumerate(reversed(text)))
        return RowId(bits >> 72, bits >> 54 & 0x3FFFF, bits >> 18 & 2**36 - 1, bits & 0x3FFFF)

    def __str__(self) -> str:
        bits = self.data_object << 72 | self.file << 54 | self.block << 18 | self.slot
        return "".join([_BASE64[bits >> shift & 63] for shift in range(102, -1, -6)])
