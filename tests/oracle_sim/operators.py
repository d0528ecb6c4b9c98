"""Arithmetic and concatenation."""

import math
import operator
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from tests.oracle_sim import values
from tests.oracle_sim.conversion import comparison_type, family, single
from tests.oracle_sim.errors import ora
from tests.oracle_sim.formats import EXACT, number, rounded
from tests.oracle_sim.scopes import Expression, Statement, derived
from tests.oracle_sim.values import DAY, SECOND, Column, DaysSeconds, Moment, Row, plain_type

_DECIMAL = {"add": EXACT.add, "sub": EXACT.subtract, "mul": EXACT.multiply, "div": EXACT.divide}
_BINARY = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "div": operator.truediv}


def refuse_longs(operands: list[Expression]) -> None:
    for operand in operands:
        if operand.type.type in values.LONGS:
            raise ora(932, "CHAR", operand.type.type)


def strict(compute: Callable[..., Any], result: Column, operands: list[Expression]) -> Expression:
    """A function that is NULL if any operand is. An empty string is NULL; an empty LOB is not."""
    readers = [operand.evaluate for operand in operands]
    empties = () if result.type in values.LOBS else ("", b"")

    def evaluate(row: Row) -> Any:
        arguments = [read(row) for read in readers]
        value = None if None in arguments else compute(*arguments)
        return None if value in empties else value

    return derived(evaluate, result, operands)


def arithmetic(how: str, left: Expression, right: Expression, statement: Statement) -> Expression:
    refuse_longs([left, right])
    if how == "add" and family(right.type) == "DATE":
        left, right = right, left
    if family(left.type) == "DATE" and how in ("add", "sub"):
        return _calendar(-1 if how == "sub" else 1, left, right, statement)
    kinds = [comparison_type(side.type, values.NUMBER) for side in (left, right)]
    result = comparison_type(*kinds)

    def compute(a: Any, b: Any) -> Any:
        if result.type == "NUMBER":
            if how == "div" and not b:
                raise ora(1476)
            return number(_DECIMAL[how](a, b))
        value = a * math.inf if how == "div" and not b else _BINARY[how](a, b)
        return single(value) if result.type == "BINARY_FLOAT" else value

    return strict(compute, result, [statement.cast(side, result) for side in (left, right)])


def _calendar(sign: int, left: Expression, right: Expression, statement: Statement) -> Expression:
    if family(right.type) == "DATE" and sign < 0:
        common = comparison_type(left.type, right.type)
        sides = [statement.cast(side, common).then(Moment.instant) for side in (left, right)]
        if common.type == "DATE":
            return strict(lambda a, b: number(EXACT.divide(a - b, DAY)), values.NUMBER, sides)
        return strict(lambda a, b: DaysSeconds.of(a - b), plain_type(values.INTERVAL_DS), sides)
    if right.type.type == values.INTERVAL_DS:
        shift = right.then(DaysSeconds.total)
    else:
        left = statement.cast(left, values.DATE)
        shift = statement.cast(right, values.NUMBER).then(_days_in_nanoseconds)
    return strict(
        lambda start, span: Moment.at(start.instant() + sign * span, start.offset),
        left.type,
        [left, shift],
    )


def _days_in_nanoseconds(days: Decimal) -> int:
    return int(rounded(EXACT.multiply(days, 86400), 0)) * SECOND


def text_type(operands: list[Expression]) -> Column:
    """The type of a string made from these."""
    kinds = {operand.type.type for operand in operands}
    if kinds & {"CLOB", "NCLOB"}:
        return plain_type("NCLOB" if kinds & values.NATIONAL else "CLOB")
    return values.NVARCHAR if kinds & values.NATIONAL else values.VARCHAR


def concatenation(parts: list[Expression], statement: Statement) -> Expression:
    refuse_longs(parts)
    result = text_type(parts)
    readers = [statement.cast(part, result).evaluate for part in parts]
    return derived(
        lambda row: "".join([read(row) or "" for read in readers]) or None, result, parts
    )
