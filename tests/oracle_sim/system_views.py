"""How the dictionary's views and the V$ views are declared."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from tests.oracle_sim import values
from tests.oracle_sim.values import Column, Row

if TYPE_CHECKING:
    from tests.oracle_sim.session import Session

_TYPES = {
    "": values.NUMBER,
    "date": values.DATE,
    "long": values.plain_type("LONG"),
    "raw": Column("", "RAW", size=8),
}


class SystemView(NamedTuple):
    columns: list[Column]
    rows: Callable[[Session], Iterable[Row]]


def columns_of(spec: str) -> list[Column]:
    """ "A B:30 C:date" is a NUMBER, a VARCHAR2(30) and a DATE. The other types are long and raw."""
    pairs = (word.partition(":")[::2] for word in spec.split())
    return [
        Column(name, "VARCHAR2", size=int(kind)) if kind.isdigit() else _TYPES[kind].named(name)
        for name, kind in pairs
    ]


def declare(spec: str, rows: Callable[[Session], Iterable[Row]]) -> SystemView:
    """A view that is read whole when a statement starts."""
    columns = columns_of(spec)

    def checked(session: Session) -> list[Row]:
        found = list(rows(session))
        assert all(len(row) == len(columns) for row in found), spec
        return found

    return SystemView(columns, checked)


def yes_no(truth: Any) -> str:
    return "YES" if truth else "NO"


def y_n(truth: Any) -> str:
    return "Y" if truth else "N"
