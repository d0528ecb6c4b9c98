"""The simulated database as tests see it: logins, and the misdeeds that take an action.

The misdeeds that are merely on or off are attributes, listed in `instance.Switches`.
"""

import re
from collections.abc import Callable
from typing import Any

from tests.oracle_sim.errors import FATAL_TO_SESSION, ora
from tests.oracle_sim.instance import Instance, Trigger
from tests.oracle_sim.logminer_contents import POSITIONS
from tests.oracle_sim.redo import Log, Operation, Record, Xid
from tests.oracle_sim.session import Session


class Database(Instance):
    """Takes the options of `Instance`. The DBA is system, with the password "oracle"."""

    def connect(
        self, user: str, password: str, service: str | None = None, *, thread: int = 1
    ) -> Session:
        """`thread` picks the RAC instance."""
        with self.lock:
            if self.refuse_logins:
                raise ora(self.refuse_logins)
            services = {self.service: self.root, **{pdb.name: pdb for pdb in self.containers[1:]}}
            service = (service or self.service).upper()
            if service not in services:
                raise ora(12514)
            container = services[service]
            account = container.users.get(user[1:-1] if user.startswith('"') else user.upper())
            if account and account.locked:
                raise ora(28000)
            if not account or account.password != password:
                raise ora(1017)
            if account.expired:
                raise ora(28001)
            if "CREATE SESSION" not in container.held_by(account.name):
                raise ora(1045, account.name)
            self.sessions.append(Session(self, account.name, container, service, thread))
            return self.sessions[-1]

    def on_next(
        self,
        pattern: str,
        action: Callable[[], object],
        *,
        after_rows: int | None = None,
        times: int = 1,
        user: str | None = None,
    ) -> Trigger:
        """Runs `action`, without the lock, when a statement matches the regular expression.

        That is before the statement starts or, with `after_rows`, between that many rows and the
        next. A query that has no next row leaves the trigger for a later one.
        """
        return self._arm(pattern, lambda _: action(), after_rows, times, user)

    def fail_next(
        self,
        pattern: str,
        code: int,
        *,
        after_rows: int | None = None,
        times: int = 1,
        user: str | None = None,
    ) -> Trigger:
        """Like `on_next`, but raises that ORA- error. One such as 3113 also ends the session."""

        def fail(session: Session) -> None:
            if code in FATAL_TO_SESSION:
                session.kill(3114)
            raise ora(code)

        return self._arm(pattern, fail, after_rows, times, user)

    def _arm(
        self,
        pattern: str,
        action: Callable[[Session], object],
        after_rows: int | None,
        times: int,
        user: str | None,
    ) -> Trigger:
        compiled = re.compile(pattern, re.IGNORECASE | re.DOTALL)
        trigger = Trigger(compiled, action, after_rows, times, user and user.upper())
        with self.lock:
            self.triggers.append(trigger)
        return trigger

    def kill_sessions(self, user: str | None = None, code: int = 3113) -> None:
        """Rolls back all sessions, or one user's. The next call of each fails with the code."""
        with self.lock:
            for session in list(self.sessions):
                if not user or session.user == user.upper():
                    session.kill(code)

    def commit_together(self, *sessions: Session) -> int:
        """Commits the sessions in this order at one SCN, and returns it."""
        with self.lock:
            scn = self.advance_scn()
            for session in sessions:
                if session.transaction:
                    session.transaction.commit(scn)
            return scn

    def expire_undo(self) -> None:
        """Flashback queries at any SCN so far fail with ORA-01555, the running ones too."""
        self.oldest_undo_scn = self.advance_scn()

    def log(self, sequence: int, thread: int = 1) -> Log:
        return next(log for log in self.threads[thread].logs[::-1] if log.sequence == sequence)

    def pause_archiver(self) -> None:
        """Logs that fill from now on stay online: neither CURRENT nor archived."""
        self.archiver_paused = True

    def resume_archiver(self) -> None:
        with self.lock:
            self.archiver_paused = False
            for log in self.logs():
                log.archived = self.archivelog and log.next_scn is not None

    def hide_log(self, sequence: int, thread: int = 1, *, hidden: bool = True) -> None:
        """Takes a log out of all views, or puts it back: a hole that heals."""
        self.log(sequence, thread).hidden = hidden

    def overwrite_log(self, sequence: int, thread: int = 1) -> None:
        """Switches until the log's group is reused. Who mines it by that name gets ORA-00310."""
        with self.lock:
            self.resume_archiver()
            while self.log(sequence, thread).online:
                self.switch_log(thread)

    def delete_log(self, sequence: int, thread: int = 1) -> None:
        """Overwrites a log and deletes its archived copy as RMAN does, leaving STATUS 'D'."""
        with self.lock:
            self.overwrite_log(sequence, thread)
            self.log(sequence, thread).deleted = True

    def remove_log_file(self, sequence: int, thread: int = 1) -> None:
        """The same with `rm`: STATUS stays 'A', and ADD_LOGFILE fails with ORA-01284."""
        with self.lock:
            self.overwrite_log(sequence, thread)
            self.log(sequence, thread).removed = True

    def add_archive_destination(self, *, standby: bool = False) -> None:
        """Gives each archived log one more row. A standby's NAME is not a file."""
        with self.lock:
            self.destinations[len(self.destinations) + 1] = "PHYSICAL" if standby else "LOCAL"

    def stall_thread(self, thread: int) -> None:
        """The thread writes no redo, and its LAST_REDO_CHANGE# stands still, until it resumes."""
        with self.lock:
            self.threads[thread].stalled_scn = self.scn
            self.advance_scn()

    def resume_thread(self, thread: int) -> None:
        with self.lock:
            self.threads[thread].catch_up()

    def close_thread(self, thread: int, *, disable: bool = False) -> None:
        """Shuts one RAC instance down. Its last log is archived, and no other follows."""
        with self.lock:
            for session in list(self.sessions):
                if session.thread == thread:
                    session.kill(1089)
            writer = self.threads[thread]
            writer.closed_scn, writer.disabled = self._close_log(writer).next_scn, disable

    def open_thread(self, thread: int) -> None:
        """Starts it again, with a gap in SCNs but none in sequences."""
        with self.lock:
            writer = self.threads[thread]
            self.advance_scn(100)
            writer.enable_scn = self.scn if writer.disabled else writer.enable_scn
            writer.closed_scn, writer.disabled = None, False
            self._open_log(writer, writer.current.sequence + 1)

    def resetlogs(self) -> None:
        """Begins a new incarnation at sequence 1, and ends all sessions. The rows stay."""
        with self.lock:
            self.kill_sessions()
            for thread in self.threads.values():
                self._close_log(thread)
            self.resume_archiver()
            for log in self.logs():
                log.online = False
            self.resetlogs_scn, self.resetlogs_time = self.advance_scn(), self.date()
            for thread in self.threads.values():
                self._open_log(thread, 1)

    def append_redo(
        self,
        operation: int,
        sql_redo: str | None = None,
        *,
        xid: Xid = (0, 0, 0),
        table: str | None = None,
        pdb: str | None = None,
        thread: int = 1,
        **columns: Any,
    ) -> int:
        """Writes a made-up row of V$LOGMNR_CONTENTS at a new SCN, which it returns.

        `table`, as "OWNER.NAME", fills the names and object ids. Other columns go by their own
        names: `ROLLBACK=1`, `ROW_ID=...`, `SCN=...`.
        """
        if unknown := columns.keys() - POSITIONS.keys():
            raise ValueError(f"V$LOGMNR_CONTENTS has no {unknown}")
        with self.lock:
            container = {each.name: each for each in self.containers}[
                pdb.upper() if pdb else self.root.name
            ]
            given: dict[str, Any] = {"SQL_REDO": sql_redo}
            if table:
                target = container.table(*table.split("."))
                segment = target.segments[0]
                given |= {"SEG_OWNER": target.owner, "DATA_OBJV#": target.version}
                given |= {"TABLE_NAME": target.name, "SEG_NAME": target.name}
                given |= {"DATA_OBJ#": segment.object_id, "DATA_OBJD#": segment.data_object_id}
            scn = columns.get("SCN") or self.advance_scn()
            record = Record(operation, scn=scn, start_scn=scn, time=self.date(), xid=xid)
            record.container, record.given = container, given | columns
            self.threads[thread].write(record)
            return scn

    def phantom_start(self, pdb: str | None = None, thread: int = 1) -> int:
        """A START row with an all-zero XID, which never ends."""
        return self.append_redo(
            Operation.START, "set transaction read write", pdb=pdb, thread=thread
        )

    def missing_scn(self, pdb: str | None = None, thread: int = 1) -> int:
        """The row by which LogMiner tells of a hole in the redo."""
        return self.append_redo(Operation.MISSING_SCN, pdb=pdb, thread=thread, STATUS=1291)
