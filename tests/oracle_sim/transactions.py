"""A transaction: its changes to rows, their undoing, and the redo for both."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from tests.oracle_sim import constraints
from tests.oracle_sim.errors import OraError, ora
from tests.oracle_sim.redo import Operation, Record
from tests.oracle_sim.tables import Table, Version
from tests.oracle_sim.values import Row, RowId

if TYPE_CHECKING:
    from tests.oracle_sim.session import Session


class Change(NamedTuple):
    table: Table
    rowid: RowId
    old: Row | None
    new: Row | None
    undo: list[Record]


class Transaction:
    """Exists from the first DML or SAVEPOINT, and shows in the views from its first change."""

    def __init__(self, session: Session):
        self.session, self.database = session, session.database
        self.container = session.container
        self.thread = self.database.threads[session.thread]
        self.xid = (0, 0, 0)
        self.start_scn = 0
        self.start_time = self.database.date()
        self.commit_scn: int | None = None
        self.changes: list[Change] = []
        self.savepoints: dict[str, int] = {}
        # SET CONSTRAINTS ALL, if it was run.
        self.all_deferred: bool | None = None
        self._strand: list[Record] = []

    def log(self, records: list[Record]) -> None:
        database, session = self.database, self.session
        if not self.start_scn:
            self.xid, session.next_xid = session.next_xid or database.new_xid(self.container), None
            self.start_scn = database.advance_scn()
            database.transactions.append(self)
            start = Record(Operation.START, given={"SQL_REDO": "set transaction read write"})
            records = [start, *records]
        time = database.date()
        for record in records:
            record.scn, record.time = database.scn, time
            record.xid, record.start_scn = self.xid, self.start_scn
            record.container, record.user = self.container, session.user
        self._strand += records
        if not session.holds_redo:
            self.flush()
        if database.log_capacity and len(self.thread.current.records) >= database.log_capacity:
            database.switch_log(self.thread.number)

    def flush(self) -> None:
        for record in self._strand:
            self.thread.write(record)
        self._strand = []

    def apply(self, change: Change, redo: list[Record]) -> None:
        versions = change.table.rows.get(change.rowid)
        writer = versions[-1].transaction if versions else self
        if writer is not self and writer.commit_scn is None:
            # Oracle would wait, and a test with one thread would never end.
            raise ora(54, "another transaction has changed the row")
        self.log(redo)
        change.table.add_version(change.rowid, Version(self, len(self.changes), change.new))
        self.changes.append(change)

    @contextmanager
    def atomically(self) -> Iterator[None]:
        """Checks constraints at the end of a statement, and undoes one that fails."""
        mark = len(self.changes)
        if self.start_scn:
            self.database.advance_scn()
        try:
            yield
            constraints.check(self.changes[mark:], self, deferred=False)
        except OraError:
            self.undo(mark)
            raise

    def undo(self, mark: int) -> None:
        while len(self.changes) > mark:
            change = self.changes.pop()
            change.table.rows[change.rowid].pop()
            self.log(change.undo)

    def rollback_to(self, savepoint: str) -> None:
        if savepoint not in self.savepoints:
            raise ora(1086, savepoint)
        mark = self.savepoints[savepoint]
        self.undo(mark)
        self.savepoints = {name: at for name, at in self.savepoints.items() if at <= mark}

    def rollback(self) -> None:
        self.undo(0)
        self._end(Operation.ROLLBACK, None)

    def commit(self, scn: int | None = None) -> None:
        try:
            constraints.check(self.changes, self, deferred=True)
        except OraError as error:
            self.rollback()
            raise OraError(2091, f"transaction rolled back\n{error}") from None
        self._end(Operation.COMMIT, scn)
        for table, rowid, *_ in (change for change in self.changes if not change.new):
            # A later insert takes the ROWID again.
            for segment in table.segments:
                if segment.data_object_id == rowid.data_object:
                    segment.freed.append(rowid)
        self.changes = []

    def _end(self, operation: Operation, scn: int | None) -> None:
        self.session.transaction = None
        if not self.start_scn:
            return
        scn = scn or self.database.advance_scn()
        if operation == Operation.COMMIT:
            self.commit_scn = scn
        self.log([Record(operation, given={"SQL_REDO": operation.name.lower()})])
        self.flush()
        self.database.transactions.remove(self)
