"""The V$ views, but for V$LOGMNR_CONTENTS."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from tests.oracle_sim.redo import Log
from tests.oracle_sim.system_views import declare, yes_no
from tests.oracle_sim.values import Row

if TYPE_CHECKING:
    from tests.oracle_sim.containers import Container
    from tests.oracle_sim.instance import Instance
    from tests.oracle_sim.session import Session

_LOG_BYTES = 200 * 2**20
# NEXT_CHANGE# of the CURRENT log.
_ENDLESS = 2**64 - 1


def _dbid(database: Instance, container: Container) -> int:
    return database.dbid + container.id * (container.id > 1)


def _database(session: Session) -> Iterator[Row]:
    database = session.database
    levels = database.root.supplemental
    minimal = "YES" if "MIN" in levels else "IMPLICIT" if levels else "NO"
    scn = database.advance_scn() if database.current_scn_advances else database.scn
    yield (
        *(database.dbid, database.name, database.name, database.resetlogs_time),
        *(database.resetlogs_scn, database.resetlogs_time),
        "ARCHIVELOG" if database.archivelog else "NOARCHIVELOG",
        *(database.threads[1].current.first_scn, "READ WRITE", "PRIMARY"),
        *(yes_no(database.force_logging), 13, "Linux x86 64-bit", scn, minimal),
        *(yes_no(level in levels) for level in ("PRIMARY KEY", "UNIQUE", "FOREIGN KEY", "ALL")),
        *(yes_no(database.cdb), 0, _dbid(database, session.container)),
    )


def _instance(session: Session) -> Iterator[Row]:
    database, thread = session.database, session.thread
    yield (
        *(thread, database.instance_name(thread), "localhost"),
        *(f"{database.release[0]}.0.0.0.0", database.version, database.resetlogs_time, "OPEN"),
        *(yes_no(len(database.threads) > 1), thread, "ACTIVE", 0),
    )


def _version(session: Session) -> Iterator[Row]:
    major = session.database.release[0]
    banner = f"Oracle Database {major}{'ai' if major >= 23 else 'c'} Enterprise Edition"
    banner += f" Release {major}.0.0.0.0 - Production"
    yield banner, f"{banner}\nVersion {session.database.version}", banner, 0


def _parameters(session: Session) -> Iterator[Row]:
    database = session.database
    settings = {
        "cluster_database": str(len(database.threads) > 1).upper(),
        "compatible": f"{database.release[0]}.0.0",
        "db_block_size": "8192",
        "db_name": database.name,
        "enable_goldengate_replication": "FALSE",
        "max_string_size": database.max_string_size,
        "undo_management": "AUTO",
        "undo_retention": str(database.undo_retention),
    }
    return ((name, value, value) for name, value in settings.items())


def _threads(session: Session) -> Iterator[Row]:
    database = session.database
    for thread in database.threads.values():
        log, closed = thread.current, thread.closed_scn
        yield (
            *(thread.number, "CLOSED" if closed else "OPEN"),
            *("DISABLED" if thread.disabled else "PUBLIC", len(thread.groups)),
            *(database.instance_name(thread.number), log.group, log.sequence),
            *(closed or log.first_scn, log.first_time, thread.enable_scn),
            *(closed if thread.disabled else 0, log.sequence, log.blocks()),
            *(closed or thread.stalled_scn or database.scn, database.date(), 0),
        )


def _groups(session: Session) -> Iterator[Log]:
    """The log in each group. One that is unused has sequence 0."""
    database = session.database
    for thread in database.threads.values():
        logs = {log.group: log for log in thread.logs if log.online}
        for group in thread.groups:
            unused = Log(thread.number, 0, group, 0, database.resetlogs_time, 0, database.date())
            if not logs.get(group, unused).hidden:
                yield logs.get(group, unused)


def _online_logs(session: Session) -> Iterator[Row]:
    for log in _groups(session):
        head = log.group, log.thread, log.sequence, _LOG_BYTES, 512, len(log.members())
        if not log.sequence:
            yield *head, "YES", "UNUSED", 0, None, 0, None, 0
            continue
        status = "CURRENT" if not log.next_scn else "INACTIVE" if log.archived else "ACTIVE"
        span = log.first_scn, log.first_time, log.next_scn or _ENDLESS, log.next_time
        yield *head, yes_no(log.archived), status, *span, 0


def _log_files(session: Session) -> Iterator[Row]:
    for log in _groups(session):
        for member in log.members():
            yield log.group, None, "ONLINE", member, "NO", 0


def _archived_logs(session: Session) -> Iterator[Row]:
    database = session.database
    logs = [log for log in database.logs() if log.archived and not log.hidden]
    logs.sort(key=lambda log: log.next_scn or 0)
    copies = ((log, *each) for log in logs for each in database.destinations.items())
    for number, (log, destination, kind) in enumerate(copies, 1):
        name = log.archive_name(destination) if kind == "LOCAL" else "standby"
        yield (
            *(number, None if log.deleted else name, destination, log.thread, log.sequence),
            *(log.resetlogs_scn, log.resetlogs_time, log.first_scn, log.first_time),
            *(log.next_scn, log.next_time, log.blocks(), 512, yes_no(kind != "LOCAL"), "YES", "NO"),
            *(yes_no(log.deleted), "D" if log.deleted else "A", log.next_time, "NO", "NO", "NO", 0),
        )


def _destinations(session: Session) -> Iterator[Row]:
    database = session.database
    for number in range(1, 11):
        kind = database.destinations.get(number)
        place = f"/u04/arch{number}" if kind == "LOCAL" else kind and "standby"
        status = "VALID" if kind else "INACTIVE"
        yield number, f"LOG_ARCHIVE_DEST_{number}", status, kind or "LOCAL", place, None, 0


def _transactions(everywhere: bool, session: Session) -> Iterator[Row]:
    database = session.database
    found = [
        each
        for each in database.transactions
        if session.container in (database.root, each.container)
        and (everywhere or each.thread.number == session.thread)
    ]
    unset = bool(found and database.zero_start_scn_reads)
    database.zero_start_scn_reads -= unset
    for each in found:
        scn = 0 if unset else each.start_scn
        yield (
            *[each.thread.number] * everywhere,
            *(*each.xid, struct.pack("<HHI", *each.xid), "ACTIVE", each.start_time),
            *(scn % 2**32, scn >> 32, scn, len(each.changes), each.container.id),
        )


def _mined_logs(session: Session) -> Iterator[Row]:
    for name, log in session.miner.files:
        yield (
            *(log.sequence, name, log.first_time, log.next_time, session.database.dbid),
            *(log.resetlogs_scn, log.thread, log.sequence, log.first_scn, log.next_scn or _ENDLESS),
            *("NO", "NO", "ONLINE" if name in log.members() else "ARCHIVED", None, 0),
        )


def _containers(lowest_id: int, session: Session) -> Iterator[Row]:
    database = session.database
    for each in database.containers:
        if each.id >= lowest_id and session.container in (database.root, each):
            yield each.id, _dbid(database, each), each.name, "READ WRITE"


def _pdb_incarnations(session: Session) -> Iterator[Row]:
    for each in session.database.containers[1:]:
        if session.container in (session.database.root, each):
            for number, scn in enumerate([1, *each.resetlogs_scns]):
                yield number, scn, each.id


_TRANSACTION = """XIDUSN XIDSLOT XIDSQN XID:raw STATUS:16 START_DATE:date START_SCNB START_SCNW
    START_SCN USED_UREC CON_ID"""
_CONTAINER = "CON_ID DBID NAME:128 OPEN_MODE:10"

VIEWS = {
    "V$DATABASE": declare(
        """DBID NAME:9 DB_UNIQUE_NAME:30 CREATED:date RESETLOGS_CHANGE# RESETLOGS_TIME:date
        LOG_MODE:12 CHECKPOINT_CHANGE# OPEN_MODE:20 DATABASE_ROLE:16 FORCE_LOGGING:39 PLATFORM_ID
        PLATFORM_NAME:101 CURRENT_SCN SUPPLEMENTAL_LOG_DATA_MIN:8 SUPPLEMENTAL_LOG_DATA_PK:3
        SUPPLEMENTAL_LOG_DATA_UI:3 SUPPLEMENTAL_LOG_DATA_FK:3 SUPPLEMENTAL_LOG_DATA_ALL:3 CDB:3
        CON_ID CON_DBID""",
        _database,
    ),
    "V$INSTANCE": declare(
        """INSTANCE_NUMBER INSTANCE_NAME:16 HOST_NAME:64 VERSION:17 VERSION_FULL:17
        STARTUP_TIME:date STATUS:12 PARALLEL:3 THREAD# DATABASE_STATUS:17 CON_ID""",
        _instance,
    ),
    "V$VERSION": declare("BANNER:80 BANNER_FULL:160 BANNER_LEGACY:80 CON_ID", _version),
    "V$PARAMETER": declare("NAME:80 VALUE:4000 DISPLAY_VALUE:4000", _parameters),
    "V$THREAD": declare(
        """THREAD# STATUS:6 ENABLED:8 GROUPS INSTANCE:80 CURRENT_GROUP# SEQUENCE# CHECKPOINT_CHANGE#
        CHECKPOINT_TIME:date ENABLE_CHANGE# DISABLE_CHANGE# LAST_REDO_SEQUENCE# LAST_REDO_BLOCK
        LAST_REDO_CHANGE# LAST_REDO_TIME:date CON_ID""",
        _threads,
    ),
    "V$LOG": declare(
        """GROUP# THREAD# SEQUENCE# BYTES BLOCKSIZE MEMBERS ARCHIVED:3 STATUS:16 FIRST_CHANGE#
        FIRST_TIME:date NEXT_CHANGE# NEXT_TIME:date CON_ID""",
        _online_logs,
    ),
    "V$LOGFILE": declare(
        "GROUP# STATUS:7 TYPE:7 MEMBER:513 IS_RECOVERY_DEST_FILE:3 CON_ID", _log_files
    ),
    "V$ARCHIVED_LOG": declare(
        """RECID NAME:513 DEST_ID THREAD# SEQUENCE# RESETLOGS_CHANGE# RESETLOGS_TIME:date
        FIRST_CHANGE# FIRST_TIME:date NEXT_CHANGE# NEXT_TIME:date BLOCKS BLOCK_SIZE STANDBY_DEST:3
        ARCHIVED:3 APPLIED:9 DELETED:3 STATUS:1 COMPLETION_TIME:date DICTIONARY_BEGIN:3
        DICTIONARY_END:3 IS_RECOVERY_DEST_FILE:3 CON_ID""",
        _archived_logs,
    ),
    "V$ARCHIVE_DEST_STATUS": declare(
        "DEST_ID DEST_NAME:256 STATUS:9 TYPE:16 DESTINATION:256 ERROR:256 CON_ID", _destinations
    ),
    "V$TRANSACTION": declare(_TRANSACTION, partial(_transactions, False)),
    "GV$TRANSACTION": declare(f"INST_ID {_TRANSACTION}", partial(_transactions, True)),
    "V$LOGMNR_LOGS": declare(
        """LOG_ID FILENAME:512 LOW_TIME:date HIGH_TIME:date DB_ID RESET_SCN THREAD_ID THREAD_SQN
        LOW_SCN NEXT_SCN DICTIONARY_BEGIN:3 DICTIONARY_END:3 TYPE:7 INFO:32 STATUS""",
        _mined_logs,
    ),
    "V$CONTAINERS": declare(_CONTAINER, partial(_containers, 0)),
    "V$PDB_INCARNATION": declare("PDB_INCARNATION# BEGIN_RESETLOGS_SCN CON_ID", _pdb_incarnations),
    "V$PDBS": declare(_CONTAINER, partial(_containers, 3)),
}
