"""Compiles SELECT: the select list, grouping, set operators, order and row limits."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from operator import itemgetter

from tests.oracle_sim import aggregates, expressions, joins, values
from tests.oracle_sim.conversion import require_ordered, widest
from tests.oracle_sim.errors import ora
from tests.oracle_sim.grammar import Node, only
from tests.oracle_sim.scopes import Evaluate, Expression, Field, Grouping, Scope, Statement
from tests.oracle_sim.values import Column, Row

Rows = Callable[[], Iterator[Row]]

_TAIL = "with_", "order", "limit", "offset"


@dataclass
class Query:
    columns: list[Column]
    rows: Rows
    correlated: bool


def compile_query(node: Node, statement: Statement, parent: Scope | None = None) -> Query:
    scope = Scope(statement, parent, named_queries=dict(parent.named_queries) if parent else {})
    if clause := node.args.get("with_"):
        only(clause, "expressions")
        scope.named_queries |= {named.alias: named for named in clause.expressions}
    if node.key == "select":
        columns, rows = _select(node, scope)
    elif node.key in ("subquery", "union", "except", "intersect"):
        columns, rows = _compound(node, scope)
    else:
        raise ora(900, node.key)
    return Query(columns, _limited(rows, node, statement), scope.correlated)


def _select(node: Node, scope: Scope) -> tuple[list[Column], Rows]:
    only(node, "expressions", "distinct", "from_", "joins", "where", "group", "having", *_TAIL)
    if not node.args.get("from_"):
        raise ora(923)
    source = joins.compile_from(node.args["from_"].this, node, scope)
    orders = node.args["order"].expressions if node.args.get("order") else []
    aggregated = any(map(aggregates.holds_aggregate, [*node.expressions, *orders]))
    if aggregated or node.args.get("group") or node.args.get("having"):
        source = _grouped(source, node, scope)
    outputs = [output for item in node.expressions for output in _outputs(item, scope)]
    columns = [output.type for output in outputs]
    # Sort keys that are not in the select list ride along at the end of each row.
    positions = []
    for order in orders:
        position = _output_position(order.this, columns)
        if position is None:
            outputs.append(expressions.value_of(order.this, scope))
        positions.append(len(outputs) - 1 if position is None else position)
    readers = [output.evaluate for output in outputs]

    def projected() -> Iterator[Row]:
        return (tuple([read(row) for read in readers]) for row in source())

    rows: Rows = projected
    if node.args.get("distinct"):
        only(node.args["distinct"])
        rows = _distinct(rows, columns, scope.statement)
    if orders:
        keys = [Expression(itemgetter(at), outputs[at].type) for at in positions]
        rows = _sorted(rows, keys, orders, len(columns), scope.statement)
    return columns, rows


def _outputs(item: Node, scope: Scope) -> list[Expression]:
    if item.key == "star" or (item.key == "column" and item.this.key == "star"):
        qualifier = item.table if item.key == "column" else ""
        found = [
            scope.at(position)
            for position, field in enumerate(scope.fields)
            if not field.hidden and qualifier in ("", field.qualifier)
        ]
        if not found:
            raise ora(904, qualifier)
        return found
    if item.key == "alias" and not item.args["alias"].args.get("quoted"):
        raise ora(923, f"{item.alias} is a reserved word")
    output = expressions.value_of(item.unalias(), scope)
    if item.key in ("alias", "column"):
        return [output._replace(type=output.type.named(item.alias_or_name))]
    name = item.sql().replace('"', "").replace(" ", "").upper()[:128]
    return [output._replace(type=replace(output.type, name=name, nullable=True))]


def _output_position(node: Node, columns: list[Column]) -> int | None:
    if node.key == "literal" and node.name.isdigit() and not node.is_string:
        if not 1 <= int(node.name) <= len(columns):
            raise ora(1785)
        return int(node.name) - 1
    names = [column.name for column in columns]
    if node.key == "column" and not node.table and node.name in names:
        return names.index(node.name)
    return None


def _grouped(source: Rows, node: Node, scope: Scope) -> Rows:
    nodes = []
    if group := node.args.get("group"):
        only(group, "expressions")
        nodes = group.expressions
    keys = [scope.statement.key(expressions.value_of(each, scope)).evaluate for each in nodes]
    positions = {scope.position(each.table, each.name) for each in nodes if each.key == "column"}
    grouping = scope.grouping = Grouping(nodes, {at for at in positions if at is not None})
    having = node.args.get("having") and expressions.condition(node.args["having"].this, scope)

    def rows() -> Iterator[Row]:
        groups: dict[Row, list[Row]] = {} if keys else {(): []}
        for row in source():
            groups.setdefault(tuple([key(row) for key in keys]), []).append(row)
        for members in groups.values():
            first = members[0] if members else (None,) * len(scope.fields)
            row = first + tuple(compute(members) for compute in grouping.aggregates)
            if not having or having(row):
                yield row

    return rows


def _row_key(columns: list[Column], statement: Statement) -> Evaluate:
    keys = [statement.key(Expression(itemgetter(at), c)).evaluate for at, c in enumerate(columns)]
    return lambda row: tuple([key(row) for key in keys])


def _distinct(source: Rows, columns: list[Column], statement: Statement) -> Rows:
    key = _row_key(columns, statement)
    return lambda: iter({key(row): row for row in source()}.values())


def _sorted(
    source: Rows, keys: list[Expression], orders: list[Node], width: int, statement: Statement
) -> Rows:
    for key in keys:
        require_ordered(key.type)
    readers = [statement.key(key).evaluate for key in keys]

    def rows() -> Iterator[Row]:
        found = list(source())
        for read, order in reversed(list(zip(readers, orders, strict=True))):
            nulls = [row for row in found if read(row) is None]
            found = [row for row in found if read(row) is not None]
            found.sort(key=read, reverse=bool(order.args.get("desc")))
            found = nulls + found if order.args.get("nulls_first") else found + nulls
        for row in found:
            yield row[:width]

    return rows


def _compound(node: Node, scope: Scope) -> tuple[list[Column], Rows]:
    statement = scope.statement
    if node.key == "subquery":
        only(node, "this", *_TAIL)
        inner = compile_query(node.this, statement, scope)
        columns, rows = inner.columns, inner.rows
    else:
        only(node, "this", "expression", "distinct", *_TAIL)
        columns, rows = _set_operation(node, scope)
    if node.args.get("order"):
        orders, keys = node.args["order"].expressions, []
        for order in orders:
            position = _output_position(order.this, columns)
            if position is None:
                raise ora(1785)
            keys.append(Expression(itemgetter(position), columns[position]))
        rows = _sorted(rows, keys, orders, len(columns), statement)
    return columns, rows


def _set_operation(node: Node, scope: Scope) -> tuple[list[Column], Rows]:
    statement = scope.statement
    sides = [compile_query(side, statement, scope) for side in (node.this, node.expression)]
    if len(sides[0].columns) != len(sides[1].columns):
        raise ora(1789)
    pairs = zip(sides[0].columns, sides[1].columns, strict=True)
    columns = [widest(pair, mismatch=1790).named(pair[0].name) for pair in pairs]
    left, right = (_converted(side, columns, statement) for side in sides)
    if node.key == "union":

        def rows() -> Iterator[Row]:
            return itertools.chain(left(), right())

        return columns, _distinct(rows, columns, statement) if node.args["distinct"] else rows
    key = _row_key(columns, statement)

    def sifted() -> Iterator[Row]:
        others = set(map(key, right()))
        return (row for row in left() if (key(row) in others) == (node.key == "intersect"))

    return columns, _distinct(sifted, columns, statement)


def _converted(query: Query, columns: list[Column], statement: Statement) -> Rows:
    scope = Scope(statement, fields=[Field("", column) for column in query.columns])
    readers = [statement.cast(scope.at(at), to).evaluate for at, to in enumerate(columns)]
    return lambda: (tuple([read(row) for read in readers]) for row in query.rows())


def integer_of(node: Node, statement: Statement) -> int | None:
    """The value of an expression that names no column."""
    value = statement.cast(expressions.value_of(node, Scope(statement)), values.NUMBER).evaluate(())
    return None if value is None else int(value)


def _limited(source: Rows, node: Node, statement: Statement) -> Rows:
    offset, fetch = node.args.get("offset"), node.args.get("limit")
    if not offset and not fetch:
        return source
    skip = max(integer_of(offset.expression, statement) or 0, 0) if offset else 0
    stop = None
    if fetch:
        only(fetch.args["limit_options"], "rows")
        count = integer_of(fetch.args["count"], statement) if fetch.args.get("count") else 1
        stop = skip + max(count or 0, 0)
    return lambda: itertools.islice(source(), skip, stop)
