"""A PostgreSQL client."""

from contextlib import suppress
from typing import Any, Self

import psycopg

from .server import HOST
from .urls import loopback_url

SUPERUSER = "postgres"
_SETTINGS = "-c TimeZone=UTC -c DateStyle=ISO -c IntervalStyle=postgres -c extra_float_digits=1"


def quote_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class Postgres:
    """One superuser's session, in UTC and with autocommit, opened when first used."""

    def __init__(self, port: int, database: str = "postgres") -> None:
        self.port = port
        self.database = database
        self._connection: psycopg.Connection[Any] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def url(
        self,
        scheme: str = "postgres",
        *,
        user: str = SUPERUSER,
        password: str = "",
        port: int | None = None,
        **options: object,
    ) -> str:
        return loopback_url(scheme, user, password, port or self.port, self.database, options)

    def using(self, database: str) -> "Postgres":
        return Postgres(self.port, database)

    def session(self) -> "Postgres":
        return self.using(self.database)

    @property
    def connection(self) -> psycopg.Connection[Any]:
        if self._connection is None or self._connection.closed:
            self._connection = psycopg.connect(
                host=HOST,
                port=self.port,
                user=SUPERUSER,
                dbname=self.database,
                options=_SETTINGS,
                client_encoding="UTF8",
                autocommit=True,
                # A prepared statement would fail once its table has been rebuilt.
                prepare_threshold=None,
            )
        return self._connection

    def close(self) -> None:
        """The next statement opens a new session."""
        if self._connection:
            with suppress(psycopg.Error):
                self._connection.close()
        self._connection = None

    def recreate(self, options: str = "") -> Self:
        self.drop()
        with self.using("postgres") as admin:
            admin.run(f"CREATE DATABASE {quote_name(self.database)} {options}")
        return self

    def drop(self) -> None:
        self.close()
        with self.using("postgres") as admin:
            admin.run(f"DROP DATABASE IF EXISTS {quote_name(self.database)} WITH (FORCE)")

    def run(self, sql: str, *arguments: object) -> None:
        """Runs one statement or, without arguments, several as one transaction."""
        self.connection.execute(sql, arguments or None)

    def rows(self, sql: str, *arguments: object) -> list[tuple[Any, ...]]:
        return self.connection.execute(sql, arguments or None).fetchall()

    def column(self, sql: str, *arguments: object) -> list[Any]:
        return [row[0] for row in self.rows(sql, *arguments)]

    def value(self, sql: str, *arguments: object) -> Any:
        (value,) = self.column(sql, *arguments)
        return value

    def tables(self) -> list[str]:
        return self.column(
            "SELECT tablename FROM pg_tables WHERE schemaname = current_schema() ORDER BY 1"
        )

    def identity(self, table: str) -> int:
        """Changes when another table takes the name."""
        identity: int = self.value("SELECT %s::regclass::oid", quote_name(table))
        return identity

    def _columns(self, table: str, attribute: str) -> dict[str, Any]:
        return dict(
            self.rows(
                f"SELECT attname, {attribute} FROM pg_attribute WHERE attrelid = to_regclass(%s)"
                " AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
                quote_name(table),
            )
        )

    def column_types(self, table: str) -> dict[str, str]:
        """Each column's type in its short spelling, such as `timestamptz(3)`."""
        return {
            name: kind.replace(" without time zone", "")
            if "with time zone" not in kind
            else kind.replace("timestamp", "timestamptz").replace(" with time zone", "")
            for name, kind in self._columns(table, "format_type(atttypid, atttypmod)").items()
        }

    def required_columns(self, table: str) -> list[str]:
        return [name for name, required in self._columns(table, "attnotnull").items() if required]

    def primary_key(self, table: str) -> list[str]:
        return self.column(
            "SELECT attname FROM pg_index, unnest(indkey) WITH ORDINALITY AS k (number, place),"
            " pg_attribute WHERE indrelid = %s::regclass AND indisprimary"
            " AND attrelid = indrelid AND attnum = number ORDER BY place",
            quote_name(table),
        )
