"""Compiles FROM and WHERE. Relations join in the order written, by hashing where they can."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from sqlglot import exp

from tests.oracle_sim import expressions, relations
from tests.oracle_sim.conversion import comparison_type
from tests.oracle_sim.errors import ora
from tests.oracle_sim.grammar import Node, only, terms
from tests.oracle_sim.scopes import OUTER, ROWNUM, Evaluate, Field, Scope
from tests.oracle_sim.values import Row


@dataclass
class _Step:
    """Adds one relation's fields to the rows so far."""

    relation: relations.Relation
    offset: int
    outer: bool
    # Equalities, as the key of this relation's row and the key that the rows so far ask for.
    builds: list[Evaluate] = field(default_factory=list)
    probes: list[Evaluate] = field(default_factory=list)
    matches: list[Evaluate] = field(default_factory=list)
    filters: list[Evaluate] = field(default_factory=list)
    # Values that the WHERE clause fixes, by position, for a look-up in an index.
    fixed: dict[int, Any] = field(default_factory=dict)
    hashed: dict[Row, list[Row]] | None = None

    def _candidates(self, row: Row) -> Iterable[Row]:
        if not self.offset and not self.builds:
            return self.relation.rows(self.fixed)
        if self.hashed is None:
            self.hashed, padding = {}, (None,) * self.offset
            for own in self.relation.rows(self.fixed):
                key = tuple([build(padding + own) for build in self.builds])
                if None not in key:
                    self.hashed.setdefault(key, []).append(own)
        return self.hashed.get(tuple([probe(row) for probe in self.probes]), ())

    def run(self, rows: Iterable[Row]) -> Iterator[Row]:
        if self.relation.correlated:
            self.hashed = None
        for row in rows:
            joined: Iterable[Row] = self._candidates(row)
            if row:
                joined = map(row.__add__, joined)
            for test in self.matches:
                joined = filter(test, joined)
            if self.outer:
                joined = list(joined) or [row + (None,) * len(self.relation.fields)]
            for test in self.filters:
                joined = filter(test, joined)
            yield from joined


def compile_from(first: Node, node: Node, scope: Scope) -> Callable[[], Iterator[Row]]:
    """Fills the scope with the fields of `first` and of the node's joins, and applies its WHERE."""
    steps: list[_Step] = []
    _add(steps, first, False, scope)
    for join in node.args.get("joins") or []:
        only(join, "this", "on", "side", "kind")
        if (join.side or join.kind == "INNER") and not join.args.get("on"):
            raise ora(933, "JOIN without ON")
        if join.side not in ("", "LEFT"):
            raise ora(3001, f"{join.side} JOIN")
        _add(steps, join.this, bool(join.side), scope)
        for term in terms(join.args["on"], exp.And) if join.args.get("on") else []:
            _place(term, expressions.condition(term, scope), steps, len(steps) - 1, scope)
    counted = []
    for term in terms(node.args["where"].this, exp.And) if node.args.get("where") else []:
        scope.touched.clear()
        test = expressions.condition(term, scope)
        last = max([0, *scope.touched])
        if ROWNUM in scope.touched:
            # A test of ROWNUM alone that fails once fails for good.
            counted.append((test, scope.touched == {ROWNUM}))
        elif steps[last].outer:
            steps[last].filters.append(test)
        else:
            _place(term, test, steps, last, scope)

    def rows() -> Iterator[Row]:
        joined: Iterable[Row] = [()]
        for step in steps:
            joined = step.run(joined)
        scope.rownum = 1
        for row in joined:
            failed = [final for test, final in counted if not test(row)] if counted else None
            if not failed:
                yield row
                scope.rownum += 1
            elif any(failed):
                return

    return rows


def _add(steps: list[_Step], node: Node, outer: bool, scope: Scope) -> None:
    relation = relations.resolve(node, scope)
    steps.append(_Step(relation, len(scope.fields), outer))
    for each in relation.fields:
        column = replace(each.column, nullable=True) if outer else each.column
        scope.fields.append(Field(node.alias_or_name, column, len(steps) - 1, each.hidden))


def _place(term: Node, test: Evaluate, steps: list[_Step], number: int, scope: Scope) -> None:
    step, statement = steps[number], scope.statement
    if term.key == "eq":
        sides = []
        for node in term.this, term.expression:
            scope.touched.clear()
            sides.append((node, expressions.value_of(node, scope), set(scope.touched)))
        for (node, own, needs), (_, other, others_need) in sides, sides[::-1]:
            if needs != {number} or not others_need <= {OUTER, *range(number)}:
                continue
            if others_need:
                step.builds.append(statement.key(own, other.type).evaluate)
                step.probes.append(statement.key(other, own.type).evaluate)
                return
            native = comparison_type(own.type, other.type).type == own.type.type
            position = scope.position(node.table, node.name) if node.key == "column" else None
            if position is not None and native and other.constant:
                step.fixed[position - step.offset] = statement.cast(other, own.type).evaluate(())
    step.matches.append(test)
