"""An Oracle client: python-oracledb in thick mode, over the stand-in or a real client library."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from ctypes.util import find_library
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from typing import Any, Self
from urllib.parse import quote, unquote, urlencode, urlsplit

import oracledb

from .paths import TAILRACE_RELEASE, NotInstalledError, require

# A DBA's URL. With it, the tests use that server and the machine's own client library.
REAL_ORACLE = os.environ.get("TAILRACE_TEST_ORACLE")
STAND_IN = TAILRACE_RELEASE.parent / "tests/oci/libclntsh.so"

_STATEMENT = re.compile(r"""(?:'[^']*'|"[^"]*"|[^;'"])+""")


def quote_name(name: str) -> str:
    return f'"{name}"'


@cache
def client_environment() -> dict[str, str]:
    """What a child process needs to find the client library."""
    if not find_library("odpic"):
        raise NotInstalledError("ODPI-C is missing: make installs it on Debian 12")
    if REAL_ORACLE:
        return {}
    return {"LD_LIBRARY_PATH": str(require(STAND_IN, "`make stand-in` builds it").parent)}


@cache
def _load_client() -> None:
    oracledb.init_oracle_client(lib_dir=client_environment().get("LD_LIBRARY_PATH"))
    oracledb.defaults.fetch_decimals = True


def statements(script: str) -> Iterator[str]:
    """Splits at semicolons, unless the script is one PL/SQL block."""
    if re.match(r"\s*(BEGIN|DECLARE)\b", script, re.IGNORECASE):
        yield script
    else:
        yield from filter(None, map(str.strip, _STATEMENT.findall(script)))


@dataclass(frozen=True)
class Login:
    user: str
    password: str
    host: str
    port: int
    service: str

    @staticmethod
    def parse(url: str) -> "Login":
        parts = urlsplit(url)
        user, password = unquote(parts.username or ""), unquote(parts.password or "")
        return Login(user, password, parts.hostname or "", parts.port or 1521, parts.path[1:])

    @property
    def address(self) -> str:
        return f"{self.host}:{self.port}/{self.service}"

    def url(self, address: str | None = None, **options: object) -> str:
        query = "?" + urlencode(options, safe="/", quote_via=quote) if options else ""
        login = f"{quote(self.user, safe='')}:{quote(self.password, safe='')}"
        return f"oracle://{login}@{address or self.address}{query}"


class Oracle:
    """One session in UTC, opened when first used. `database` is its user's schema."""

    def __init__(self, login: Login, *, commits: bool = True) -> None:
        self.login = login
        self.database = login.user.upper()
        self._commits = commits
        self._connection: oracledb.Connection | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def session(self) -> "Oracle":
        """Another session, which commits only when told to."""
        return Oracle(self.login, commits=False)

    @property
    def connection(self) -> oracledb.Connection:
        if self._connection is None:
            _load_client()
            login = self.login
            self._connection = oracledb.connect(
                user=login.user, password=login.password, dsn=login.address
            )
            with self._connection.cursor() as cursor:
                cursor.execute("ALTER SESSION SET TIME_ZONE = '+00:00'")
        return self._connection

    def close(self) -> None:
        """Rolls back. The next statement opens a new session."""
        if self._connection:
            with suppress(oracledb.Error):
                self._connection.close()
        self._connection = None

    def run(self, script: str, *binds: object) -> None:
        """Runs one statement or several, as one transaction."""
        with self.connection.cursor() as cursor:
            for statement in statements(script):
                cursor.execute(statement, binds)
        if self._commits:
            self.connection.commit()

    def insert(self, table: str, rows: Iterable[Sequence[object]]) -> None:
        listed = [tuple(row) for row in rows]
        marks = ", ".join(f":{place + 1}" for place in range(len(listed[0])))
        with self.connection.cursor() as cursor:
            cursor.executemany(f"INSERT INTO {table} VALUES ({marks})", listed)
        if self._commits:
            self.connection.commit()

    def rows(self, sql: str, *binds: object) -> list[tuple[Any, ...]]:
        """Numbers come as Decimal. LOBs are read by locator, which tells empty from NULL."""
        with self.connection.cursor() as cursor:
            cursor.execute(sql, binds)
            return [
                tuple(cell.read() if isinstance(cell, oracledb.LOB) else cell for cell in row)
                for row in cursor
            ]

    def column(self, sql: str, *binds: object) -> list[Any]:
        return [row[0] for row in self.rows(sql, *binds)]

    def value(self, sql: str, *binds: object) -> Any:
        (value,) = self.column(sql, *binds)
        return value

    def tables(self) -> list[str]:
        return self.column("SELECT table_name FROM all_tables WHERE owner = :1", self.database)

    def column_types(self, table: str) -> dict[str, str]:
        """Each visible column's type without its lengths, such as `INTERVAL DAY TO SECOND`."""
        found = self.rows(
            "SELECT column_name, data_type FROM all_tab_cols WHERE owner = :1 AND table_name = :2"
            " AND hidden_column = 'NO' ORDER BY column_id",
            self.database,
            table,
        )
        return {name: re.sub(r"\(\d+\)", "", kind) for name, kind in found}

    def current_scn(self) -> int:
        scn: Decimal = self.value("SELECT current_scn FROM v$database")
        return int(scn)
