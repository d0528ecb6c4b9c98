"""What a compiled expression is, and where it finds its names."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from tests.oracle_sim.conversion import Convert, comparison_type, converter, sort_key
from tests.oracle_sim.errors import OraError, ora
from tests.oracle_sim.grammar import Node
from tests.oracle_sim.values import Column, Row

if TYPE_CHECKING:
    from tests.oracle_sim.session import Session
    from tests.oracle_sim.tables import Snapshot

Evaluate = Callable[[Row], Any]

# In `Scope.touched`, beside the numbers of the FROM clause's relations.
OUTER = -1
ROWNUM = -2


class Expression(NamedTuple):
    evaluate: Evaluate
    type: Column
    constant: bool = False

    def then(self, convert: Convert | None, result: Column | None = None) -> Expression:
        """Passes values other than NULL through `convert`."""
        if not convert:
            return self._replace(type=result or self.type)
        inner = self.evaluate

        def evaluate(row: Row) -> Any:
            value = inner(row)
            return None if value is None else convert(value)

        return derived(evaluate, result or self.type, [self])


def constant(value: Any, column: Column) -> Expression:
    return Expression(lambda _: value, column, True)


def derived(evaluate: Evaluate, column: Column, operands: list[Expression]) -> Expression:
    """Folds constants. One that fails is left to fail when, and if, a row needs it."""
    if all(operand.constant for operand in operands):
        try:
            return constant(evaluate(()), column)
        except OraError:
            pass
    return Expression(evaluate, column)


@dataclass
class Statement:
    """One execution. `schema` owns the unqualified names, and `user` is whose rights count."""

    session: Session
    binds: dict[str, Any]
    snapshot: Snapshot
    schema: str
    user: str

    def cast(self, operand: Expression, target: Column) -> Expression:
        return operand.then(converter(operand.type, target, self.session.nls), target)

    def key(self, operand: Expression, other: Column | None = None) -> Expression:
        """The operand as it sorts, or as it compares with a value of the other type."""
        common = comparison_type(operand.type, other or operand.type)
        return self.cast(operand, common).then(sort_key(common, self.session.database.codec))


class Field(NamedTuple):
    """A place in a row. A hidden one is left out of `*`."""

    qualifier: str
    column: Column
    relation: int = 0
    hidden: bool = False


@dataclass
class Grouping:
    """A grouped row is the group's first row, followed by the value of each aggregate."""

    nodes: list[Node]
    positions: set[int]
    aggregates: list[Callable[[list[Row]], Any]] = field(default_factory=list)


@dataclass
class Scope:
    statement: Statement
    parent: Scope | None = None
    fields: list[Field] = field(default_factory=list)
    named_queries: dict[str, Node] = field(default_factory=dict)
    grouping: Grouping | None = None
    # What the expressions compiled since it was last cleared depend on.
    touched: set[int] = field(default_factory=set)
    correlated: bool = False
    # While running: the row that subqueries see, and its ROWNUM.
    row: Row = ()
    rownum: int = 0

    def position(self, qualifier: str, name: str) -> int | None:
        found = [
            position
            for position, field in enumerate(self.fields)
            if field.column.name == name and qualifier in ("", field.qualifier)
        ]
        if len(found) > 1:
            raise ora(918, name)
        return found[0] if found else None

    def at(self, position: int) -> Expression:
        field = self.fields[position]
        if self.grouping and position not in self.grouping.positions:
            raise ora(979, field.column.name)
        self.touched.add(field.relation)
        return Expression(lambda row: row[position], field.column)

    def resolve(self, qualifier: str, name: str) -> Expression | None:
        position = self.position(qualifier, name)
        if position is not None:
            return self.at(position)
        parent = self.parent
        if not parent or not (outer := parent.resolve(qualifier, name)):
            return None
        self.correlated = True
        self.touched.add(OUTER)
        return Expression(lambda _: outer.evaluate(parent.row), outer.type)
