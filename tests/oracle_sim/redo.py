"""Redo records, the logs that hold them, and the threads that write them."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import IntEnum
from typing import TYPE_CHECKING, Any, NamedTuple

from tests.oracle_sim.values import Column, Moment, Row, RowId

if TYPE_CHECKING:
    from tests.oracle_sim.containers import Container
    from tests.oracle_sim.tables import Table

Xid = tuple[int, int, int]


class Operation(IntEnum):
    INTERNAL = 0
    INSERT = 1
    DELETE = 2
    UPDATE = 3
    DDL = 5
    START = 6
    COMMIT = 7
    SEL_LOB_LOCATOR = 9
    LOB_WRITE = 10
    LOB_TRIM = 11
    LOB_ERASE = 29
    MISSING_SCN = 34
    ROLLBACK = 36
    XML_BEGIN = 68
    XML_WRITE = 70
    XML_END = 71
    STRING_BEGIN = 91
    STRING_WRITE = 92
    STRING_END = 93
    UNSUPPORTED = 255


class Cell(NamedTuple):
    """A logged value. `number` counts the table's stored columns of that time, from 1."""

    number: int
    column: Column
    value: Any


@dataclass(slots=True, eq=False)
class Record:
    """A change as it was logged. What LogMiner makes of it depends on the day it is mined."""

    operation: int
    rollback: bool = False
    # Filled by the transaction.
    scn: int = 0
    time: Moment | None = None
    xid: Xid = (0, 0, 0)
    start_scn: int = 0
    container: Container | None = None
    user: str | None = None
    # For a change to a row.
    table: Table | None = None
    version: int = 0
    object_id: int = 0
    partition: str | None = None
    rowid: RowId | None = None
    placeholder: bool = False
    sets: list[Cell] = field(default_factory=list)
    where: list[Cell] = field(default_factory=list)
    lob_offset: int = 1
    status: int = 0
    # Columns of V$LOGMNR_CONTENTS that are given and not derived, SQL_REDO among them.
    given: dict[str, Any] = field(default_factory=dict)
    # Filled by the thread, from `same_address_as` if that is set.
    address: str = ""
    same_address_as: Record | None = None
    # What the rows last mined from it depended on, and those rows.
    mined: tuple[object, list[Row]] | None = None


@dataclass(eq=False)
class Log:
    thread: int
    sequence: int
    group: int
    resetlogs_scn: int
    resetlogs_time: Moment
    first_scn: int
    first_time: Moment
    next_scn: int | None = None
    next_time: Moment | None = None
    records: list[Record] = field(default_factory=list)
    online: bool = True
    archived: bool = False
    # RMAN deleted the archived copy, and says so. Or someone removed its file behind Oracle's back.
    deleted: bool = False
    removed: bool = False
    # In no view for the moment.
    hidden: bool = False

    def members(self) -> list[str]:
        return [f"/u0{disk}/oradata/redo{self.group:02d}.log" for disk in (2, 3)]

    def archive_name(self, destination: int = 1) -> str:
        return f"/u04/arch{destination}/{self.thread}_{self.sequence}_{self.resetlogs_scn}.arc"

    def in_archive(self) -> bool:
        return self.archived and not self.deleted and not self.removed

    def append(self, record: Record) -> None:
        block, place = divmod(len(self.records), 3)
        own = f" 0x{self.sequence:06x}.{block + 2:08x}.{0x10 + place * 0x9C:04x} "
        twin = record.same_address_as
        record.address = twin.address if twin and twin.address[:9] == own[:9] else own
        self.records.append(record)

    def blocks(self) -> int:
        return len(self.records) // 3 + 2


@dataclass(eq=False)
class Thread:
    number: int
    groups: list[int]
    enable_scn: int
    logs: list[Log] = field(default_factory=list)
    closed_scn: int | None = None
    disabled: bool = False
    # While it is slow: the SCN that it has written up to, and the redo that waits.
    stalled_scn: int | None = None
    backlog: list[Record] = field(default_factory=list)

    @property
    def current(self) -> Log:
        return self.logs[-1]

    def write(self, record: Record) -> None:
        if self.stalled_scn is None:
            self.current.append(record)
        else:
            self.backlog.append(record)

    def catch_up(self) -> None:
        self.stalled_scn, waiting, self.backlog = None, self.backlog, []
        for record in waiting:
            self.write(record)
