"""Parses queries, DML and expressions with sqlglot.

sqlglot takes the union of many dialects. So the text first goes through Oracle's lexical rules:
each name is folded and quoted, and whatever has special syntax becomes a plain function call.
"""

from functools import lru_cache
from typing import Any, ClassVar

from sqlglot import exp
from sqlglot.dialects.oracle import Oracle
from sqlglot.errors import SqlglotError
from sqlglot.parsers.oracle import OracleParser
from sqlglot.tokenizer_core import TokenType

from tests.oracle_sim.errors import ora
from tests.oracle_sim.lexer import END, RESERVED, Reader, Token

# sqlglot's nodes are read by their `args`, which have no static types.
Node = Any

_KEYWORD_TEXT = """ALL AND ANY AS ASC BETWEEN BY CASE CROSS DEFAULT DELETE DESC DISTINCT ELSE END
ESCAPE EXISTS FETCH FOR FROM FULL GROUP HAVING IN INNER INSERT INTERSECT INTO IS JOIN LEFT LIKE
MINUS NATURAL NOT NOWAIT NULL NULLS OF ON OR ORDER OUTER RIGHT ROW ROWS SELECT SET THEN UNION UPDATE
USING VALUES WHEN WHERE WITH"""
_KEYWORDS = frozenset(_KEYWORD_TEXT.split())
_KEYWORDS_AFTER = {
    "FIRST": ("NULLS", "FETCH"),
    "LAST": ("NULLS",),
    "NEXT": ("FETCH",),
    "ONLY": ("ROW", "ROWS"),
    "SCN": ("OF",),
}
_PSEUDOCOLUMNS = "ROWID", "ROWNUM", "SYSDATE", "USER"
_INTERVAL_UNITS = "YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND"
_DIALECT = Oracle()


class _Parser(OracleParser):
    FUNCTIONS: ClassVar[dict[str, Any]] = {}
    FUNCTION_PARSERS: ClassVar[dict[str, Any]] = {}

    def _parse_table_alias(self, alias_tokens: Any = None) -> Any:
        if self._curr and self._curr.token_type == TokenType.ALIAS:
            if self._next and self._next.text == "OF":
                return None
            raise ora(933, "AS before a table alias")
        return super()._parse_table_alias(alias_tokens)


@lru_cache(maxsize=4096)
def parse(sql: str) -> Node:
    text = _normalized(Reader(sql))
    try:
        return _Parser(dialect=_DIALECT).parse(_DIALECT.tokenize(text), text)[0]
    except SqlglotError as error:
        raise ora(900, str(error).splitlines()[0]) from None


def parse_expression(sql: str) -> Node:
    return parse(f"SELECT ({sql}\n) FROM DUAL").expressions[0].this


def only(node: Node, *understood: str) -> None:
    """Refuses a node that has any other clause, so that none is silently ignored."""
    for key, value in node.args.items():
        if value and key not in understood:
            raise ora(3001, f"{key} in {node.key}")


def terms(node: Node, connective: type) -> list[Node]:
    """The operands of a chain of ANDs or ORs, which may be too deep to recurse into."""
    found, pending = [], [node]
    while pending:
        node = pending.pop()
        if isinstance(node, connective):
            pending += node.args["expression"], node.args["this"]  # type: ignore[attr-defined]
        elif isinstance(node, exp.Paren):
            pending.append(node.this)
        else:
            found.append(node)
    return found


def _normalized(reader: Reader) -> str:
    out: list[str] = []
    callers: list[str] = []
    previous = END
    while reader.peek() is not END:
        token = reader.take()
        caller = callers[-1] if callers else ""
        _check_neighbours(previous, token, reader.peek())
        if token.is_("("):
            callers.append(previous.text if previous.kind == "word" else "")
        elif token.is_(")") and callers:
            callers.pop()
        if token.is_("AS") and caller in ("CAST", "XMLSERIALIZE"):
            out.append(f", '{reader.text_until()}'")
        elif caller == "EXTRACT" and previous.is_("(") and reader.accept("FROM"):
            out.append(f"'{token.text}',")
        elif token.is_("DELETE") and not reader.sees("FROM"):
            out.append("DELETE FROM")
        elif caller == "XMLSERIALIZE" and previous.is_("("):
            if not token.is_("CONTENT", "DOCUMENT"):
                raise ora(936, "CONTENT or DOCUMENT")
        else:
            out.append(_spelled(previous, token, reader))
        previous = token
    return " ".join(out)


def _check_neighbours(previous: Token, token: Token, following: Token) -> None:
    if token.is_(";", "=>", ":="):
        raise ora(933, f"at {token.text}")
    if token.is_(",") and (following is END or following.is_(",", ")", "FROM", "WHERE", "ORDER")):
        raise ora(936)
    if previous.is_("(", "SELECT") and token.is_(",", "FROM"):
        raise ora(936)
    if previous.is_("AS") and (token.is_(*_PSEUDOCOLUMNS) or token.kind == "string"):
        raise ora(923)
    if previous.kind == token.kind == "string" or (previous.is_("=") and token.is_("=")):
        raise ora(936)


def _spelled(previous: Token, token: Token, reader: Reader) -> str:
    text = token.text
    if token.kind == "bind":
        return f":B{text.encode().hex()}"
    if token.kind == "number" and text[-1] in "fFdD":
        return f'"TO_BINARY_{"FLOAT" if text[-1] in "fF" else "DOUBLE"}"({text[:-1]})'
    if token.kind == "quoted":
        return f'"{text}"'
    if token.kind != "word":
        return text
    if text in ("DATE", "TIMESTAMP", "INTERVAL") and reader.peek().kind == "string":
        return _typed_literal(text, reader)
    if text in _KEYWORDS or previous.is_(*_KEYWORDS_AFTER.get(text, ())):
        return text
    if text == "OFFSET" and (reader.peek().kind in ("number", "bind") or reader.sees("(")):
        return text
    if text == "PARTITION" and reader.sees("("):
        return text
    if text in RESERVED and text not in _PSEUDOCOLUMNS:
        raise ora(936, f"{text} is a reserved word")
    return f'"{text}"'


def _typed_literal(kind: str, reader: Reader) -> str:
    text = reader.take().text
    if kind == "DATE":
        return f"\"TO_DATE\"({text}, 'SYYYY-MM-DD')"
    if kind == "TIMESTAMP":
        mask = "SYYYY-MM-DD HH24:MI:SS.FF"
        if text.partition(":")[2].strip("0123456789:.' "):
            return f"\"TO_TIMESTAMP_TZ\"({text}, '{mask} TZR')"
        return f"\"TO_TIMESTAMP\"({text}, '{mask}')"
    unit = reader.expect(*_INTERVAL_UNITS)
    if reader.sees("("):
        reader.bracketed_text()
    family = "YM" if unit in ("YEAR", "MONTH") else "DS"
    if not reader.accept("TO MONTH", "TO SECOND"):
        return f"\"NUMTO{family}INTERVAL\"({text}, '{unit}')"
    if reader.sees("("):
        reader.bracketed_text()
    return f'"TO_{family}INTERVAL"({text})'


def bind_name(placeholder: Node) -> str:
    return bytes.fromhex(placeholder.name[1:]).decode()
