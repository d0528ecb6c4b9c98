"""COUNT, SUM, AVG, MIN and MAX."""

from collections.abc import Callable
from functools import reduce
from typing import Any

from tests.oracle_sim import expressions, values
from tests.oracle_sim.conversion import widest
from tests.oracle_sim.errors import ora
from tests.oracle_sim.formats import EXACT, number
from tests.oracle_sim.grammar import Node
from tests.oracle_sim.scopes import Scope
from tests.oracle_sim.values import Column, Row


def is_aggregate(node: Node) -> bool:
    return node.key == "anonymous" and node.name in ("COUNT", "SUM", "AVG", "MIN", "MAX")


def holds_aggregate(node: Node) -> bool:
    return any(map(is_aggregate, node.walk(prune=lambda inner: inner.key == "select")))


def build(node: Node, scope: Scope) -> tuple[Callable[[list[Row]], Any], Column]:
    """What computes the aggregate from a group's rows, and its type."""
    if len(node.expressions) != 1:
        raise ora(909)
    name, argument = node.name, node.expressions[0]
    if name == "COUNT" and argument.key == "star":
        return len, values.NUMBER
    distinct = argument.key == "distinct"
    operand = expressions.value_of(argument.expressions[0] if distinct else argument, scope)
    if name in ("SUM", "AVG"):
        operand = scope.statement.cast(operand, values.NUMBER)
    key = scope.statement.key(operand).evaluate

    def compute(rows: list[Row]) -> Any:
        rows = [row for row in rows if key(row) is not None]
        if distinct:
            rows = list({key(row): row for row in rows}.values())
        if name == "COUNT":
            return len(rows)
        if not rows:
            return None
        if name in ("MIN", "MAX"):
            return operand.evaluate(min(rows, key=key) if name == "MIN" else max(rows, key=key))
        total = reduce(EXACT.add, map(operand.evaluate, rows))
        return number(total if name == "SUM" else EXACT.divide(total, len(rows)))

    return compute, values.NUMBER if name == "COUNT" else widest([operand.type])
