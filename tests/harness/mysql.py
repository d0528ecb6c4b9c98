"""A MySQL and MariaDB client."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, Self

import pymysql
from pymysql.constants import CLIENT

from .server import HOST
from .urls import loopback_url


def quote_name(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


class MySQL:
    """One root session, in UTC and with autocommit, opened when first used."""

    def __init__(self, port: int, database: str = "mysql") -> None:
        self.port = port
        self.database = database
        self._connection: pymysql.Connection[Any] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def url(
        self, *, user: str = "root", password: str = "", port: int | None = None, **options: object
    ) -> str:
        dashed = {name.replace("_", "-"): value for name, value in options.items()}
        return loopback_url("mysql", user, password, port or self.port, self.database, dashed)

    def using(self, database: str) -> "MySQL":
        return MySQL(self.port, database)

    def session(self) -> "MySQL":
        return self.using(self.database)

    def connect(self, **options: Any) -> "pymysql.Connection[Any]":
        return pymysql.connect(
            host=HOST,
            port=self.port,
            user="root",
            database=self.database,
            charset="utf8mb4",
            autocommit=True,
            ssl_disabled=True,
            client_flag=CLIENT.MULTI_STATEMENTS,
            init_command="SET time_zone = '+00:00'",
            **options,
        )

    def close(self) -> None:
        """The next statement opens a new session."""
        if self._connection:
            with suppress(pymysql.Error):
                self._connection.close()
        self._connection = None

    def recreate(self) -> Self:
        self.drop()
        with self.using("mysql") as admin:
            admin.run(f"CREATE DATABASE {quote_name(self.database)} CHARACTER SET utf8mb4")
        return self

    def drop(self) -> None:
        self.close()
        with self.using("mysql") as admin:
            admin.run("SET lock_wait_timeout = 60, foreign_key_checks = 0")
            admin.run(f"DROP DATABASE IF EXISTS {quote_name(self.database)}")

    def _cursor(self) -> Any:
        self._connection = self._connection or self.connect()
        return self._connection.cursor()

    def run(self, sql: str, *arguments: object) -> int:
        """Runs one statement or several, and returns how many rows they changed."""
        with self._cursor() as cursor:
            changed: int = cursor.execute(sql, arguments or None)
            while cursor.nextset():
                changed += cursor.rowcount
        return changed

    def insert(self, table: str, rows: Iterable[Sequence[object]]) -> None:
        listed = list(rows)
        marks = ", ".join(["%s"] * len(listed[0]))
        with self._cursor() as cursor:
            cursor.executemany(f"INSERT INTO {quote_name(table)} VALUES ({marks})", listed)

    def rows(self, sql: str, *arguments: object) -> list[tuple[Any, ...]]:
        with self._cursor() as cursor:
            cursor.execute(sql, arguments or None)
            return list(cursor.fetchall())

    def column(self, sql: str, *arguments: object) -> list[Any]:
        return [row[0] for row in self.rows(sql, *arguments)]

    def value(self, sql: str, *arguments: object) -> Any:
        (value,) = self.column(sql, *arguments)
        return value

    def tables(self) -> list[str]:
        return self.column("SHOW FULL TABLES WHERE Table_type <> 'VIEW'")

    def column_types(self, table: str) -> dict[str, str]:
        """Each column's type without its length or attributes, such as `int`."""
        return dict(
            self.rows(
                "SELECT column_name, CAST(data_type AS CHAR) FROM information_schema.columns"
                " WHERE table_schema = DATABASE() AND table_name = %s ORDER BY ordinal_position",
                table,
            )
        )


def numbers(count: int) -> str:
    """A derived table whose column `n` runs from 1 to `count`, the same on every server."""
    digit = "(" + " UNION ALL ".join(f"SELECT {value} AS d" for value in range(10)) + ")"
    places = range(len(str(count - 1)))
    number = " + ".join(f"d{place}.d * {10**place}" for place in places)
    digits = ", ".join(f"{digit} AS d{place}" for place in places)
    return f"(SELECT 1 + {number} AS n FROM {digits} WHERE {number} < {count}) AS numbers"
