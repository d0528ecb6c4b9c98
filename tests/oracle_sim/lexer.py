"""Oracle's tokens, and a cursor over them for the statements that sqlglot does not parse."""

import re
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from tests.oracle_sim.errors import OraError, ora

T = TypeVar("T")

_RESERVED = """ACCESS ADD ALL ALTER AND ANY AS ASC AUDIT BETWEEN BY CHAR CHECK CLUSTER COLUMN
COMMENT COMPRESS CONNECT CREATE CURRENT DATE DECIMAL DEFAULT DELETE DESC DISTINCT DROP ELSE
EXCLUSIVE EXISTS FILE FLOAT FOR FROM GRANT GROUP HAVING IDENTIFIED IMMEDIATE IN INCREMENT INDEX
INITIAL INSERT INTEGER INTERSECT INTO IS LEVEL LIKE LOCK LONG MAXEXTENTS MINUS MLSLABEL MODE MODIFY
NOAUDIT NOCOMPRESS NOT NOWAIT NULL NUMBER OF OFFLINE ON ONLINE OPTION OR ORDER PCTFREE PRIOR PUBLIC
RAW RENAME RESOURCE REVOKE ROW ROWID ROWNUM ROWS SELECT SESSION SET SHARE SIZE SMALLINT START
SUCCESSFUL SYNONYM SYSDATE TABLE THEN TO TRIGGER UID UNION UNIQUE UPDATE USER VALIDATE VALUES
VARCHAR VARCHAR2 VIEW WHENEVER WHERE WITH"""
RESERVED = frozenset(_RESERVED.split())

_TOKEN = re.compile(
    r"""(?P<blank> \s+ | --[^\n]* | /\*.*?\*/ )
      | (?P<string> [nN]?'[^']*(?:''[^']*)*' )
      | (?P<number> (?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?(?:[fFdD]\b)? )
      | (?P<word> [^\W\d_][\w$\#]* )
      | (?P<quoted> "[^"\0]+" )
      | (?P<bind> :\w[\w$\#]* )
      | (?P<symbol> \|\| | => | := | <= | >= | <> | != | \^= | [-+*/=<>(),.;] )""",
    re.VERBOSE | re.DOTALL,
)


class Token(NamedTuple):
    """`text` is in upper case for words and binds, and without the quotes for quoted names."""

    kind: str
    text: str
    start: int
    end: int

    def is_(self, *texts: str) -> bool:
        return self.kind in ("word", "symbol") and self.text in texts


END = Token("end", "", 0, 0)


def tokenize(sql: str) -> list[Token]:
    tokens, position = [], 0
    while position < len(sql):
        match = _TOKEN.match(sql, position)
        if not match:
            raise ora(1756 if sql[position] == "'" else 911)
        kind, text, position = match.lastgroup or "", match.group(), match.end()
        if kind in ("word", "bind"):
            text = text.upper().removeprefix(":")
        elif kind == "quoted":
            text = text[1:-1]
        if kind in ("word", "quoted") and len(text.encode()) > 128:
            raise ora(972)
        if kind == "bind" and text in RESERVED:
            raise ora(1745)
        if kind != "blank":
            tokens.append(Token(kind, text, match.start(), position))
    return tokens


class Reader:
    def __init__(self, sql: str):
        self.sql = sql
        self.tokens = tokenize(sql)
        self.position = 0

    def peek(self, ahead: int = 0) -> Token:
        index = self.position + ahead
        return self.tokens[index] if index < len(self.tokens) else END

    def take(self) -> Token:
        token = self.peek()
        if token is END:
            raise self.refusal()
        self.position += 1
        return token

    def refusal(self, code: int = 922) -> OraError:
        return ora(code, f"at {self.peek().text or 'the end'}")

    def sees(self, *phrases: str) -> bool:
        return any(
            all(self.peek(i).is_(word) for i, word in enumerate(phrase.split()))
            for phrase in phrases
        )

    def accept(self, *phrases: str) -> str:
        """Consumes and returns the first of the phrases that comes next, or returns ""."""
        for phrase in phrases:
            if self.sees(phrase):
                self.position += len(phrase.split())
                return phrase
        return ""

    def expect(self, *phrases: str) -> str:
        if phrase := self.accept(*phrases):
            return phrase
        raise self.refusal()

    def finish(self) -> None:
        if self.peek() is not END:
            raise self.refusal(933)

    def name(self) -> str:
        token = self.peek()
        if token.kind != "quoted" and (token.kind != "word" or token.text in RESERVED):
            raise ora(904, token.text)
        return self.take().text

    def qualified(self, default_owner: str) -> tuple[str, str]:
        first = self.name()
        return (first, self.name()) if self.accept(".") else (default_owner, first)

    def integer(self) -> int:
        sign = -1 if self.accept("-") else 1
        if self.peek().kind != "number" or not self.peek().text.isdigit():
            raise self.refusal()
        return sign * int(self.take().text)

    def string(self) -> str:
        if self.peek().kind != "string":
            raise self.refusal()
        return self.take().text.lstrip("nN")[1:-1].replace("''", "'")

    def several(self, item: Callable[[], T]) -> list[T]:
        items = [item()]
        while self.accept(","):
            items.append(item())
        return items

    def bracketed(self, item: Callable[[], T]) -> list[T]:
        self.expect("(")
        items = self.several(item)
        self.expect(")")
        return items

    def text_until(self, *stops: str) -> str:
        """The source text up to a stop outside brackets, an unmatched ")" or the end."""
        start = self.take()
        last, depth = start, int(start.is_("("))
        while self.peek() is not END and (depth or not self.sees(")", *stops)):
            last = self.take()
            depth += last.is_("(") - last.is_(")")
        return self.sql[start.start : last.end]

    def bracketed_text(self) -> str:
        self.expect("(")
        text = self.text_until()
        self.expect(")")
        return text
