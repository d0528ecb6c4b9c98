"""A connection: runs statements, and hands out their rows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from tests.oracle_sim import administration, conversion, ddl, dml, plsql, queries, values
from tests.oracle_sim.containers import Container
from tests.oracle_sim.errors import ora
from tests.oracle_sim.grammar import parse
from tests.oracle_sim.lexer import Reader, tokenize
from tests.oracle_sim.logminer import LogMiner
from tests.oracle_sim.redo import Xid
from tests.oracle_sim.scopes import Statement
from tests.oracle_sim.storage_formats import stored
from tests.oracle_sim.tables import Snapshot
from tests.oracle_sim.transactions import Transaction
from tests.oracle_sim.values import Column, Result, Row

if TYPE_CHECKING:
    from tests.oracle_sim.instance import Instance, Trigger

Binds = Sequence[Any] | Mapping[str, Any] | None


@lru_cache(maxsize=4096)
def _outline(sql: str) -> tuple[str, list[str]]:
    """The first word, and the placeholders in order of first appearance."""
    tokens = tokenize(sql)
    names = list(dict.fromkeys(token.text for token in tokens if token.kind == "bind"))
    return tokens[0].text if tokens else "", names


def _by_name(sql: str, binds: Binds) -> dict[str, Any]:
    names = _outline(sql)[1]
    if isinstance(binds, Mapping):
        given = {str(name).upper().removeprefix(":"): value for name, value in binds.items()}
    else:
        given = dict(zip([*names, ""], binds or (), strict=False))
    if given.keys() - set(names):
        raise ora(1036)
    if len(given) < len(names):
        raise ora(1008)
    return given


class Session:
    def __init__(
        self, database: Instance, user: str, container: Container, service: str, thread: int
    ):
        self.database, self.service = database, service
        self.container: Container = container
        self.user = self.schema = user
        self.thread = thread
        self.id = next(database.serial_numbers)
        self.nls = database.default_nls
        self.miner = LogMiner(self)
        self.transaction: Transaction | None = None
        # Redo stays in a private strand until a commit, a log switch or `flush_redo`.
        self.holds_redo = False
        # The XID of the next transaction, to have one in two PDBs.
        self.next_xid: Xid | None = None
        self._ended_with: int | None = None

    def execute(self, sql: str, binds: Binds = None) -> Result:
        """`binds` go by name, or by the first appearance of each placeholder."""
        database = self.database
        with database.lock:
            self._require_connected()
            database.statements.setdefault(self.user, set()).add(sql)
            triggers = [
                trigger
                for trigger in database.triggers
                if trigger.user in (None, self.user) and trigger.pattern.search(sql)
            ]
        self._fire(triggers, None)
        with database.lock:
            self._require_connected()
            result = self.run(sql, _by_name(sql, binds))
        if result.columns:
            result.rows = self._fetch(result.rows, result, triggers)
        return result

    def rows(self, sql: str, binds: Binds = None) -> list[Row]:
        return list(self.execute(sql, binds).rows)

    def commit(self) -> None:
        with self.database.lock:
            self._require_connected()
            if self.transaction:
                self.transaction.commit()

    def rollback(self) -> None:
        with self.database.lock:
            self._require_connected()
            if self.transaction:
                self.transaction.rollback()

    def close(self) -> None:
        """Rolls back what is open."""
        self.kill(1012)

    def kill(self, code: int = 28) -> None:
        """Rolls back. The next call fails with the code, and later ones with ORA-03114."""
        with self.database.lock:
            if self in self.database.sessions:
                self.rollback()
                self.database.sessions.remove(self)
                self._ended_with = code

    def to_text(self, value: Any, column: Column) -> str | None:
        return None if value is None else conversion.to_text(value, column, self.nls)

    def stored(self, value: Any, column: Column) -> bytes:
        """`stored`, in this database's character set and time zone."""
        return stored(value, column, self.database.charset, self.database.dbtimezone)

    def hold_redo(self) -> None:
        """Makes this session's redo reach the log late, with its old SCNs."""
        self.holds_redo = True

    def flush_redo(self) -> None:
        with self.database.lock:
            self.holds_redo = False
            if self.transaction:
                self.transaction.flush()

    def append_lob(self, table: str, column: str, where: str, data: str | bytes) -> None:
        """Appends to one row's LOB, so that the redo holds only the fragment."""
        self.execute(
            f"DECLARE loc {'BLOB' if isinstance(data, bytes) else 'CLOB'}; BEGIN"
            f" SELECT {column} INTO loc FROM {table} WHERE {where} FOR UPDATE;"
            " DBMS_LOB.WRITEAPPEND(loc, :amount, :data); END;",
            [len(data), data],
        )

    def begin(self) -> Transaction:
        self.transaction = self.transaction or Transaction(self)
        return self.transaction

    def statement(self, binds: dict[str, Any] | None = None) -> Statement:
        changes = len(self.transaction.changes) if self.transaction else 0
        snapshot = Snapshot(self.database.scn, self.transaction, changes)
        return Statement(self, binds or {}, snapshot, self.schema, self.user)

    def run(self, sql: str, binds: dict[str, Any]) -> Result:
        """Runs one statement under the lock. A query's rows are as the engine holds them."""
        verb, statement, count = _outline(sql)[0], self.statement(binds), 0
        if verb in ("SELECT", "WITH", "("):
            query = queries.compile_query(parse(sql), statement)
            columns = [
                replace(column, type="VARCHAR2") if column.type == "NULL" else column
                for column in query.columns
            ]
            return Result(columns, query.rows())
        if verb in ("INSERT", "UPDATE", "DELETE"):
            count = dml.run(sql, statement)
        elif verb in ("BEGIN", "DECLARE", "CALL"):
            plsql.run(Reader(sql), statement)
        elif not administration.run(Reader(sql), self):
            ddl.run(Reader(sql), self)
        return Result([], iter(()), count)

    def _require_connected(self) -> None:
        if code := self._ended_with:
            self._ended_with = 3114
            raise ora(code)

    def _fire(self, triggers: list[Trigger], after_rows: int | None) -> None:
        for trigger in triggers:
            with self.database.lock:
                due = trigger.after_rows == after_rows and trigger.fired < trigger.times
                trigger.fired += due
            if due:
                trigger.action(self)

    def _fetch(self, rows: Iterator[Row], result: Result, triggers: list[Trigger]) -> Iterator[Row]:
        zone = self.nls.zone
        exports: dict[str, conversion.Convert] = {
            "NUMBER": Decimal,
            "ROWID": str,
            "UROWID": str,
            values.TIMESTAMP_LTZ: lambda value: value.in_zone(zone),
        }
        changes = [(i, exports[c.type]) for i, c in enumerate(result.columns) if c.type in exports]
        while True:
            with self.database.lock:
                self._require_connected()
                row = next(rows, None)
            if row is None:
                return
            self._fire(triggers, result.rowcount)
            cells = list(row)
            for position, export in changes:
                if cells[position] is not None:
                    cells[position] = export(cells[position])
            result.rowcount += 1
            yield tuple(cells)
