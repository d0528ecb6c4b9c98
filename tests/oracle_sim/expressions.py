"""Compiles expressions and conditions to closures over a row. Unknown is None."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from functools import cache, lru_cache
from typing import Any

from sqlglot import exp

from tests.oracle_sim import aggregates, functions, operators, queries, values
from tests.oracle_sim.conversion import bound, comparison_type, widest
from tests.oracle_sim.errors import ora
from tests.oracle_sim.formats import number
from tests.oracle_sim.grammar import Node, bind_name, only, terms
from tests.oracle_sim.scopes import ROWNUM, Evaluate, Expression, Scope, constant
from tests.oracle_sim.values import Column, Row

_COMPARISONS = {
    "eq": operator.eq,
    "neq": operator.ne,
    "lt": operator.lt,
    "lte": operator.le,
    "gt": operator.gt,
    "gte": operator.ge,
}


def value_of(node: Node, scope: Scope) -> Expression:
    grouping = scope.grouping
    if grouping and (node in grouping.nodes or aggregates.is_aggregate(node)):
        scope.grouping = None
        try:
            if node in grouping.nodes:
                return value_of(node, scope)
            compute, result = aggregates.build(node, scope)
            grouping.aggregates.append(compute)
            position = len(scope.fields) + len(grouping.aggregates) - 1
            return Expression(lambda row: row[position], result)
        finally:
            scope.grouping = grouping
    statement = scope.statement
    match node.key:
        case "paren":
            return value_of(node.this, scope)
        case "null":
            return constant(None, values.UNTYPED)
        case "literal" if not node.is_string:
            return constant(number(Decimal(node.name)), values.NUMBER)
        case "literal" | "national":
            return _string_literal(node, scope)
        case "placeholder":
            if bind_name(node) not in statement.binds:
                raise ora(1008)
            return constant(*bound(statement.binds[bind_name(node)]))
        case "column":
            return _column(node, scope)
        case "neg":
            minus_one = constant(-1, values.NUMBER)
            return operators.arithmetic("mul", value_of(node.this, scope), minus_one, statement)
        case "add" | "sub" | "mul" | "div":
            left, right = value_of(node.this, scope), value_of(node.expression, scope)
            return operators.arithmetic(node.key, left, right, statement)
        case "dpipe":
            parts = [value_of(part, scope) for part in terms(node, exp.DPipe)]
            return operators.concatenation(parts, statement)
        case "case":
            return _case(node, scope)
        case "anonymous" | "dot":
            return _call(node, scope)
        case "subquery":
            return _scalar_subquery(node, scope)
    raise ora(936, f"{node.key} is not a value")


def _string_literal(node: Node, scope: Scope) -> Expression:
    text, national = node.name, node.key == "national"
    size = len(text.encode("utf-16-be" if national else "utf-8", "surrogatepass"))
    if size > scope.statement.session.database.longest_string:
        raise ora(1704)
    return constant(text or None, Column("", "NCHAR" if national else "CHAR", size=size))


def _column(node: Node, scope: Scope) -> Expression:
    only(node, "this", "table", "db")
    if found := scope.resolve(node.table, node.name):
        return found
    session = scope.statement.session
    if node.name == "NEXTVAL" and node.table:
        sequence = session.container.sequences.get((node.db or scope.statement.schema, node.table))
        if not sequence:
            raise ora(2289)
        return Expression(lambda _: next(sequence), values.NUMBER)
    if not node.table and node.name == "ROWNUM":
        scope.touched.add(ROWNUM)
        return Expression(lambda _: scope.rownum, values.NUMBER)
    if not node.table and (found := functions.without_brackets(node.name, session)):
        return found
    raise ora(904, node.sql())


def _call(node: Node, scope: Scope) -> Expression:
    *path, call = terms(node, exp.Dot)
    if call.key != "anonymous":
        raise ora(904, node.sql())
    if aggregates.is_aggregate(node):
        raise ora(934)
    arguments = [value_of(argument, scope) for argument in call.expressions]
    if path and call.name in ("GETCLOBVAL", "GETSTRINGVAL"):
        # A method needs a table alias before its column, or brackets around its object.
        target = scope.resolve(path[0].name, path[1].name) if len(path) == 2 else None
        if len(path) == 1 and path[0].key != "identifier":
            target = value_of(path[0], scope)
        if target:
            return functions.call(f"XMLTYPE.{call.name}", [target], scope.statement)
    name = ".".join(part.name for part in [*path, call]).removeprefix("SYS.")
    return functions.call(name, arguments, scope.statement)


def _case(node: Node, scope: Scope) -> Expression:
    branches = node.args["ifs"]
    if node.this:
        subject = value_of(node.this, scope)
        tests = [_compare("eq", subject, value_of(when.this, scope), scope) for when in branches]
    else:
        tests = [condition(when.this, scope) for when in branches]
    outcomes = [when.args["true"] for when in branches] + [node.args.get("default") or exp.Null()]
    results = [value_of(outcome, scope) for outcome in outcomes]
    result = widest([each.type for each in results])
    *thens, otherwise = [scope.statement.cast(each, result).evaluate for each in results]

    def evaluate(row: Row) -> Any:
        for test, then in zip(tests, thens, strict=True):
            if test(row):
                return then(row)
        return otherwise(row)

    return Expression(evaluate, result)


def _subquery(
    node: Node, scope: Scope, digest: Callable[[Iterable[Row]], Any]
) -> tuple[Evaluate, list[Column]]:
    """Evaluates to the digest of the subquery's rows: once, unless it is correlated."""
    query = queries.compile_query(node, scope.statement, scope)
    once = cache(lambda: digest(query.rows()))

    def for_each_row(row: Row) -> Any:
        scope.row = row
        return digest(query.rows())

    return for_each_row if query.correlated else lambda _: once(), query.columns


def _scalar_subquery(node: Node, scope: Scope) -> Expression:
    def sole_value(rows: Iterable[Row]) -> Any:
        found = list(rows)
        if len(found) > 1:
            raise ora(1427)
        return found[0][0] if found else None

    evaluate, columns = _subquery(node, scope, sole_value)
    if len(columns) > 1:
        raise ora(913)
    if columns[0].type in values.LONGS:
        raise ora(997)
    return Expression(evaluate, widest(columns))


def condition(node: Node, scope: Scope) -> Evaluate:
    match node.key:
        case "paren":
            return condition(node.this, scope)
        case "and" | "or":
            parts = [condition(part, scope) for part in terms(node, type(node))]
            return _connect(parts, decisive=node.key == "or")
        case "not":
            return _negate(condition(node.this, scope))
        case "is" if node.expression.key == "null":
            only(node, "this", "expression")
            operand = value_of(node.this, scope).evaluate
            return lambda row: operand(row) is None
        case "between":
            only(node, "this", "low", "high")
            subject, low, high = (value_of(node.args[k], scope) for k in ("this", "low", "high"))
            ends = [_compare("gte", subject, low, scope), _compare("lte", subject, high, scope)]
            return _connect(ends, decisive=False)
        case "like":
            return _like(node, None, scope)
        case "escape":
            return _like(node.this, node.expression.name, scope)
        case "in":
            return _in(node, scope)
        case "exists":
            return _subquery(node.this, scope, lambda rows: any(True for _ in rows))[0]
        case "anonymous" if node.name == "REGEXP_LIKE" and len(node.expressions) == 2:
            text, pattern = (value_of(argument, scope) for argument in node.expressions)
            return _test(text, pattern, lambda a, b: bool(re.search(b, a)))
        case key if key in _COMPARISONS:
            left, right = value_of(node.this, scope), value_of(node.expression, scope)
            return _compare(key, left, right, scope)
    raise ora(920, node.key)


def _connect(parts: list[Evaluate], decisive: bool) -> Evaluate:
    def evaluate(row: Row) -> bool | None:
        outcome: bool | None = not decisive
        for part in parts:
            truth = part(row)
            if truth is decisive:
                return bool(truth)
            if truth is None:
                outcome = None
        return outcome

    return evaluate


def _negate(test: Evaluate) -> Evaluate:
    return lambda row: None if (truth := test(row)) is None else not truth


def _test(left: Expression, right: Expression, holds: Callable[[Any, Any], bool]) -> Evaluate:
    first, second = left.evaluate, right.evaluate

    def evaluate(row: Row) -> bool | None:
        a, b = first(row), second(row)
        return None if a is None or b is None else holds(a, b)

    return evaluate


def _compare(how: str, left: Expression, right: Expression, scope: Scope) -> Evaluate:
    key = scope.statement.key
    return _test(key(left, right.type), key(right, left.type), _COMPARISONS[how])


@lru_cache(maxsize=256)
def _like_pattern(pattern: str, escape: str | None) -> re.Pattern[str]:
    pieces = re.findall(f"{re.escape(escape)}.|." if escape else ".", pattern, re.DOTALL)
    wildcards = {"%": ".*", "_": "."}
    return re.compile("".join(wildcards.get(p) or re.escape(p[-1]) for p in pieces), re.DOTALL)


def _like(node: Node, escape: str | None, scope: Scope) -> Evaluate:
    if node.key != "like":
        raise ora(920, node.key)
    sides = [value_of(side, scope) for side in (node.this, node.expression)]
    operators.refuse_longs(sides)
    text, pattern = (scope.statement.cast(side, values.VARCHAR) for side in sides)
    test = _test(text, pattern, lambda a, b: bool(_like_pattern(b, escape).fullmatch(a)))
    return _negate(test) if node.args.get("negate") else test


def _members(node: Node, scope: Scope) -> list[Expression]:
    return [value_of(part, scope) for part in (node.expressions if node.key == "tuple" else [node])]


def _in(node: Node, scope: Scope) -> Evaluate:
    only(node, "this", "expressions", "query")
    subjects = _members(node.this, scope)
    if node.args.get("query"):
        return _in_subquery(subjects, node.args["query"], scope)
    if not node.expressions:
        raise ora(936)
    if len(subjects) == 1 and len(node.expressions) > 1000:
        raise ora(1795)
    items = [_members(item, scope) for item in node.expressions]
    if any(len(item) != len(subjects) for item in items):
        raise ora(920)
    pairs = [list(zip(subjects, item, strict=True)) for item in items]
    kinds = {tuple(comparison_type(a.type, b.type) for a, b in each) for each in pairs}
    if len(kinds) > 1 or not all(member.constant for item in items for member in item):
        equals = [[_compare("eq", a, b, scope) for a, b in each] for each in pairs]
        return _connect([_connect(each, decisive=False) for each in equals], decisive=True)
    key = scope.statement.key
    keys = _key_set(tuple(key(b, a.type).evaluate(()) for a, b in each) for each in pairs)
    return _membership([key(a, b.type).evaluate for a, b in pairs[0]], lambda _: keys)


def _in_subquery(subjects: list[Expression], node: Node, scope: Scope) -> Evaluate:
    readers: list[Evaluate] = []
    keys, columns = _subquery(
        node, scope, lambda rows: _key_set(tuple(read(row) for read in readers) for row in rows)
    )
    if len(columns) != len(subjects):
        raise ora(913 if len(columns) > len(subjects) else 947)
    key, probes = scope.statement.key, []
    for position, (subject, column) in enumerate(zip(subjects, columns, strict=True)):
        found = Expression(operator.itemgetter(position), column)
        readers.append(key(found, subject.type).evaluate)
        probes.append(key(subject, column).evaluate)
    return _membership(probes, keys)


def _key_set(keys: Iterable[Row]) -> tuple[set[Row], list[Row]]:
    """All the keys, and those that hold a NULL."""
    found = set(keys)
    return found, [key for key in found if None in key]


def _membership(probes: list[Evaluate], key_set: Evaluate) -> Evaluate:
    def evaluate(row: Row) -> bool | None:
        keys, doubtful = key_set(row)
        probe = tuple([read(row) for read in probes])
        if None in probe:
            doubtful = keys
        elif probe in keys:
            return True
        for key in doubtful:
            if all(a is None or b is None or a == b for a, b in zip(probe, key, strict=True)):
                return None
        return False

    return evaluate
