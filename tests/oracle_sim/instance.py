"""The state that sessions share: containers, the SCN, transactions and redo threads."""

from __future__ import annotations

import bisect
import itertools
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, timezone
from typing import TYPE_CHECKING

from tests.oracle_sim.containers import Container, User
from tests.oracle_sim.errors import ora
from tests.oracle_sim.formats import Nls, parse_zone
from tests.oracle_sim.redo import Log, Thread, Xid
from tests.oracle_sim.storage_formats import CODECS
from tests.oracle_sim.tables import BLOCKS_PER_EXTENT
from tests.oracle_sim.values import Moment

if TYPE_CHECKING:
    from tests.oracle_sim.session import Session
    from tests.oracle_sim.transactions import Transaction

# As text these sort F, a, 0, + and in ROWID order 5, 26, 52, 62.
_DATA_FILES = 5, 52, 26, 62


@dataclass
class Trigger:
    """An action that waits for statements that match. `fired` counts its runs."""

    pattern: re.Pattern[str]
    action: Callable[[Session], object]
    after_rows: int | None
    times: int
    user: str | None
    fired: int = 0

    def cancel(self) -> None:
        self.times = self.fired


@dataclass
class Switches:
    """What a test may set at any time. Each is off, or as Oracle has it, by default."""

    # Bytes of SQL_REDO in a row, after which it goes on in the next (CSF).
    csf_size: int = 4000
    # Undo rows and ROLLBACK rows have XIDSQN 0xFFFFFFFF.
    partial_xids: bool = False
    # ROLLBACK rows have an all-zero RS_ID.
    zero_rollback_rs_ids: bool = False
    # Undo rows have no SQL_REDO.
    empty_undo_text: bool = False
    # UPDATE and DELETE give the table the alias "a".
    table_alias: bool = False
    # Strings declared over 4000 bytes come with their quotes not doubled.
    undoubled_quotes: bool = False
    # The rows of one INSERT .. SELECT share an address.
    array_inserts: bool = False
    # No row of an index-organized table has a real ROW_ID. Not confirmed on a real server.
    iot_placeholder_rowids: bool = False
    # This many reads of V$TRANSACTION that find a transaction show START_SCN 0.
    zero_start_scn_reads: int = 0
    # Reading CURRENT_SCN takes a new SCN. Without this it can be that of the last commit.
    current_scn_advances: bool = True
    # A flashback query this close in time to any DDL on its table fails with ORA-01466.
    ddl_blur_seconds: float = 0
    # A log switches by itself once it holds this many records.
    log_capacity: int | None = None
    # Each login fails with this code, such as 1034 or 12514.
    refuse_logins: int | None = None


class Instance(Switches):
    def __init__(
        self,
        *,
        name: str = "ORCL",
        service: str | None = None,
        cdb: bool = False,
        pdbs: tuple[str, ...] | list[str] = ("PDB1",),
        threads: int = 1,
        charset: str = "AL32UTF8",
        max_string_size: str = "STANDARD",
        archivelog: bool = True,
        supplemental_logging: bool = True,
        force_logging: bool = False,
        version: str = "19.21.0.0.0",
        dbtimezone: str = "+00:00",
        server_zone: str = "+00:00",
        dbid: int = 1623456789,
        first_scn: int = 2_000_000,
        undo_retention: int = 900,
    ):
        """Each PDB is a service of its own name. `server_zone` is the zone of SYSDATE."""
        super().__init__()
        self.lock = threading.RLock()
        self.name, self.service, self.dbid = name.upper(), (service or name).upper(), dbid
        self.cdb, self.version = cdb, version
        self.release = tuple(int(part) for part in version.split("."))
        self.charset, self.codec = charset, CODECS[charset]
        self.max_string_size = max_string_size.upper()
        self.longest_string = 32767 if self.max_string_size == "EXTENDED" else 4000
        self.archivelog, self.force_logging = archivelog, force_logging
        self.dbtimezone, self.server_zone = parse_zone(dbtimezone), parse_zone(server_zone)
        self.undo_retention = undo_retention
        # What a new session starts with.
        self.default_nls = Nls()
        self.statements: dict[str, set[str]] = {}
        self.sessions: list[Session] = []
        self.transactions: list[Transaction] = []
        self.triggers: list[Trigger] = []

        self.first_scn = self.scn = first_scn
        self.oldest_undo_scn = 0
        self._scn_times = [(self.scn, self.now())]
        self.object_ids = itertools.count(73424)
        self.serial_numbers = itertools.count(8001)
        self.ddl_count = 0
        self._extent_numbers = itertools.count()
        self._xid_numbers = itertools.count()

        self.root = Container("CDB$ROOT", 1) if cdb else Container(self.name, 0)
        plugged = [Container(pdb.upper(), i) for i, pdb in enumerate(pdbs, 3)] if cdb else []
        self.containers = [self.root, *plugged]
        if supplemental_logging:
            self.root.supplemental.add("MIN")
        for number, user in (0, "SYS"), (9, "SYSTEM"):
            admin = User(user, "oracle", number, oracle_maintained=True, common=cdb)
            for container in self.containers:
                container.users[user], container.grants[user] = admin, {"DBA"}

        self.archiver_paused = False
        # The TYPE of each archive destination, by DEST_ID.
        self.destinations = {1: "LOCAL"}
        self.resetlogs_scn, self.resetlogs_time = self.scn, self.date()
        self._group_numbers = itertools.count(1)
        self.threads: dict[int, Thread] = {}
        for _ in range(threads):
            self.add_thread()

    def instance_name(self, thread: int) -> str:
        return self.name + (str(thread) if len(self.threads) > 1 else "")

    def now(self) -> Moment:
        zone = timezone(timedelta(minutes=self.server_zone))
        return Moment.of(datetime.now(UTC).astimezone(zone))

    def date(self) -> Moment:
        return replace(self.now(), nanosecond=0, offset=None)

    def advance_scn(self, by: int = 1) -> int:
        """A real SCN can jump by millions, with no redo behind it."""
        with self.lock:
            self.scn += by
            self._scn_times.append((self.scn, self.now()))
            return self.scn

    def time_of(self, scn: int) -> Moment:
        if not self.first_scn <= scn <= self.scn:
            raise ora(8181)
        return self._scn_times[bisect.bisect(self._scn_times, scn, key=lambda at: at[0]) - 1][1]

    def new_extent(self) -> tuple[int, int]:
        turn, file = divmod(next(self._extent_numbers), len(_DATA_FILES))
        return _DATA_FILES[file], 128 + turn * BLOCKS_PER_EXTENT

    def new_xid(self, container: Container) -> Xid:
        """An undo slot holds one transaction at a time."""
        busy = {each.xid[:2] for each in self.transactions if each.container is container}
        while True:
            number = next(self._xid_numbers)
            slot = number % 10 + 1, number // 10 % 34
            if slot not in busy:
                return *slot, 600 + number // 340

    def logs(self) -> list[Log]:
        return [log for thread in self.threads.values() for log in thread.logs]

    def add_thread(self) -> int:
        """Enables one more RAC thread from now on, and returns its number."""
        with self.lock:
            groups = list(itertools.islice(self._group_numbers, 3))
            thread = Thread(len(self.threads) + 1, groups, self.scn)
            self.threads[thread.number] = thread
            self._open_log(thread, 1)
            return thread.number

    def switch_log(self, thread: int = 1) -> int:
        """Returns the sequence of the log that it closed."""
        with self.lock:
            writer = self.threads[thread]
            closed = self._close_log(writer)
            self._open_log(writer, closed.sequence + 1)
            return closed.sequence

    def _close_log(self, thread: Thread) -> Log:
        thread.catch_up()
        for transaction in self.transactions:
            if transaction.thread is thread:
                transaction.flush()
        log = thread.current
        log.next_scn, log.next_time = self.advance_scn(), self.date()
        log.archived = self.archivelog and not self.archiver_paused
        return log

    def _open_log(self, thread: Thread, sequence: int) -> None:
        online = [log for log in thread.logs if log.online]
        if len(online) == len(thread.groups):
            if online[0].archived or not self.archivelog:
                online.pop(0).online = False
            else:
                # Oracle would hang until the archiver caught up.
                thread.groups.append(next(self._group_numbers))
        group = min(set(thread.groups) - {log.group for log in online})
        incarnation = self.resetlogs_scn, self.resetlogs_time
        thread.logs.append(Log(thread.number, sequence, group, *incarnation, self.scn, self.date()))
