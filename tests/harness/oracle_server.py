"""The Oracle that tests use: a simulated one of their own, or a real one that is running."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from secrets import token_hex
from typing import Any, Self

from tests.oracle_sim import Database
from tests.oracle_sim.wire import Listener

from .oracle import REAL_ORACLE, Login, Oracle, client_environment
from .server import HOST, free_port

# It has characters that URLs and connect strings trip over.
READER_PASSWORD = "s3cr@t:/?#%+ (word)"


class OracleServer:
    admin: Login
    # The login that Tailrace is given.
    reader: Login

    @contextmanager
    def schema(self, name: str) -> Iterator[Oracle]:
        """Makes a user, logs in as that user, and drops it with all that it owns."""
        password = f"P{token_hex(8)}"
        with Oracle(self.admin) as admin:
            admin.run(
                f'CREATE USER {name} IDENTIFIED BY "{password}";'
                " GRANT CREATE SESSION, CREATE TABLE, CREATE VIEW, CREATE SEQUENCE,"
                f" UNLIMITED TABLESPACE, SELECT_CATALOG_ROLE TO {name}"
            )
        try:
            with Oracle(replace(self.admin, user=name, password=password)) as owner:
                yield owner
        finally:
            self._drop(name)

    def _drop(self, user: str) -> None:
        """A simulated database goes as a whole."""


class RealOracle(OracleServer):
    def __init__(self) -> None:
        self.admin = self.reader = Login.parse(REAL_ORACLE or "")

    def _drop(self, user: str) -> None:
        with Oracle(self.admin) as admin:
            admin.run(f"DROP USER {user} CASCADE")


class SimulatedOracle(OracleServer):
    """Runs inside a `with` block, in this process. Takes the options of `Database`."""

    def __init__(self, **options: Any) -> None:
        client_environment()
        self.database = Database(**options)
        self.listener = Listener(self.database, free_port())
        home = self.database.containers[1].name if self.database.cdb else self.database.service
        self.admin = Login("system", "oracle", HOST, self.listener.port, home)
        user = "C##TAILRACE" if self.database.cdb else "TAILRACE"
        self.reader = replace(self.admin, user=user, password=READER_PASSWORD)
        self._create_reader()

    def _create_reader(self) -> None:
        everywhere = " CONTAINER=ALL" if self.database.cdb else ""
        root = self.database.connect("system", "oracle")
        root.execute(f'CREATE USER {self.reader.user} IDENTIFIED BY "{self.reader.password}"')
        for rights in (
            "CREATE SESSION, SET CONTAINER, LOGMINING, SELECT_CATALOG_ROLE",
            "SELECT ANY TABLE, FLASHBACK ANY TABLE",
            "EXECUTE ON SYS.DBMS_LOGMNR",
        ):
            root.execute(f"GRANT {rights} TO {self.reader.user}{everywhere}")
        root.close()

    def __enter__(self) -> Self:
        self.listener.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.listener.stop()
        if self.listener.crashes:
            raise AssertionError(f"the simulator failed:\n{self.listener.crashes[0]}")

    def readers_statements(self) -> set[str]:
        """Of every user whose name holds TAILRACE."""
        sent = self.database.statements
        return {sql for user in sent if "TAILRACE" in user for sql in sent[user]}
