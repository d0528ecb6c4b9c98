"""DBMS_LOGMNR: a session's list of logs, its range, and the records that they yield."""

from __future__ import annotations

import heapq
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import TYPE_CHECKING, NamedTuple

from tests.oracle_sim.errors import ora
from tests.oracle_sim.redo import Log, Record

if TYPE_CHECKING:
    from tests.oracle_sim.session import Session

CONSTANTS = {
    "NEW": 1,
    "REMOVEFILE": 2,
    "ADDFILE": 3,
    "COMMITTED_DATA_ONLY": 2,
    "SKIP_CORRUPTION": 4,
    "DDL_DICT_TRACKING": 8,
    "DICT_FROM_ONLINE_CATALOG": 16,
    "DICT_FROM_REDO_LOGS": 32,
    "NO_SQL_DELIMITER": 64,
    "PRINT_PRETTY_SQL": 512,
    "CONTINUOUS_MINE": 1024,
    "NO_ROWID_IN_STMT": 2048,
}
_SIMULATED = "SKIP_CORRUPTION", "DICT_FROM_ONLINE_CATALOG", "NO_SQL_DELIMITER", "NO_ROWID_IN_STMT"


class LogFile(NamedTuple):
    name: str
    log: Log

    def require_readable(self) -> None:
        log = self.log
        if self.name in log.members():
            if not log.online:
                raise ora(310, log.sequence + 3, log.sequence)
        elif not log.in_archive():
            raise ora(308, self.name)


class Mining(NamedTuple):
    """What START_LOGMNR settled."""

    files: list[LogFile]
    first_scn: int
    last_scn: int | None
    options: int

    def has(self, option: str) -> bool:
        return bool(self.options & CONSTANTS[option])

    def records(self) -> Iterator[tuple[int, Record]]:
        """Each record with its thread, as the logs stand now. A thread keeps its own order."""
        files = sorted(self.files, key=lambda file: file.log.sequence)
        extents = [(file, len(file.log.records)) for file in files]
        threads = [
            self._read([each for each in extents if each[0].log.thread == thread])
            for thread in sorted({file.log.thread for file in files})
        ]
        return iter(heapq.merge(*threads, key=lambda found: found[1].scn))

    def _read(self, extents: list[tuple[LogFile, int]]) -> Iterator[tuple[int, Record]]:
        first, last = self.first_scn, self.last_scn or 2**64
        for file, length in extents:
            log = file.log
            if log.first_scn > last or (log.next_scn or 2**64) <= first:
                continue
            file.require_readable()
            for record in islice(log.records, length):
                if first <= record.scn <= last:
                    file.require_readable()
                    yield log.thread, record


class LogMiner:
    def __init__(self, session: Session):
        self.session, self.database = session, session.database
        self.files: list[LogFile] = []
        self.mining: Mining | None = None

    def _in_pdb(self) -> bool:
        self.session.container.require(self.session.user, "LOGMINING")
        return self.session.container is not self.database.root

    def _open(self, name: str) -> Log:
        database = self.database
        local = [number for number, kind in database.destinations.items() if kind == "LOCAL"]
        for log in database.logs():
            if log.online and name in log.members():
                return log
            if log.in_archive() and name in map(log.archive_name, local):
                return log
        raise ora(1284, name)

    def add_logfile(self, name: str, options: int | None = None) -> None:
        if self._in_pdb():
            raise ora(65040)
        if options == CONSTANTS["REMOVEFILE"]:
            self.remove_logfile(name)
            return
        if options == CONSTANTS["NEW"]:
            self.files, self.mining = [], None
        log = self._open(name)
        if any(file.log is log for file in self.files):
            raise ora(1289, name)
        if any(file.log.resetlogs_scn != log.resetlogs_scn for file in self.files):
            raise ora(1287, name)
        self.files.append(LogFile(name, log))

    def remove_logfile(self, name: str) -> None:
        if name not in [file.name for file in self.files]:
            raise ora(1290, name)
        self.files = [file for file in self.files if file.name != name]

    def start(self, first: int | None, last: int | None, options: int | None) -> None:
        self.mining = None
        mining = Mining([], first or 0, last, options or 0)
        if mining.has("DICT_FROM_ONLINE_CATALOG") and (
            mining.has("DDL_DICT_TRACKING") or mining.has("DICT_FROM_REDO_LOGS")
        ):
            raise ora(1298)
        if mining.has("DICT_FROM_REDO_LOGS"):
            raise ora(1371)
        if mining.options & ~sum(CONSTANTS[name] for name in _SIMULATED):
            raise ora(3001, f"LogMiner options {options}")
        if last and last < mining.first_scn:
            raise ora(1281)
        if self._in_pdb():
            self.files = self._choose_logs(mining.first_scn, last)
        if not self.files:
            raise ora(1292)
        logs = sorted((file.log for file in self.files), key=lambda log: (log.thread, log.sequence))
        # A thread that is absent altogether goes unnoticed.
        for before, after in pairwise(logs):
            in_range = after.first_scn > mining.first_scn and (before.next_scn or 0) <= (
                last or 2**64
            )
            if before.thread == after.thread and before.sequence + 1 != after.sequence and in_range:
                raise ora(1291)
        lowest = min(log.first_scn for log in logs)
        if first and not lowest <= first < max(log.next_scn or 2**64 for log in logs):
            raise ora(1291)
        self.mining = mining._replace(files=list(self.files), first_scn=first or lowest)

    def _choose_logs(self, first: int, last: int | None) -> list[LogFile]:
        if self.database.release < (19, 10):
            raise ora(65040)
        if not first or first > self.database.scn:
            raise ora(1281 if first else 1292)
        files = []
        for log in self.database.logs():
            if (log.next_scn or 2**64) <= first or log.first_scn > (last or 2**64):
                continue
            if log.archived and log.removed:
                raise ora(1284, log.archive_name())
            if log.hidden or not (log.online or log.in_archive()):
                raise ora(1291)
            files.append(LogFile(log.archive_name() if log.in_archive() else log.members()[0], log))
        return files

    def end(self) -> None:
        if not self.files:
            raise ora(1307)
        self.files, self.mining = [], None
