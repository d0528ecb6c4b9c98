"""V$LOGMNR_CONTENTS: the rows that redo records make under today's dictionary."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from tests.oracle_sim.errors import ora
from tests.oracle_sim.logminer import Mining
from tests.oracle_sim.redo import Operation, Record
from tests.oracle_sim.sql_redo import Speller
from tests.oracle_sim.system_views import SystemView, columns_of
from tests.oracle_sim.values import Row, RowId

if TYPE_CHECKING:
    from tests.oracle_sim.session import Session

_COLUMNS = columns_of(
    """SCN START_SCN COMMIT_SCN TIMESTAMP:date START_TIMESTAMP:date COMMIT_TIMESTAMP:date XIDUSN
    XIDSLT XIDSQN XID:raw PXIDUSN PXIDSLT PXIDSQN PXID:raw TX_NAME:256 OPERATION:32 OPERATION_CODE
    ROLLBACK SEG_OWNER:386 SEG_NAME:256 TABLE_NAME:386 SEG_TYPE SEG_TYPE_NAME:32 TABLE_SPACE:92
    ROW_ID:18 USERNAME:384 THREAD# SEQUENCE# RBASQN RBABLK RBABYTE DATA_OBJ# DATA_OBJV# DATA_OBJD#
    SQL_REDO:4000 RS_ID:32 SSN CSF INFO:64 STATUS CLIENT_ID:64 SRC_CON_NAME:384 SRC_CON_ID CON_ID"""
)
POSITIONS = {column.name: position for position, column in enumerate(_COLUMNS)}
_DEFAULTS: dict[str, Any] = {
    **dict.fromkeys(POSITIONS),
    **dict.fromkeys(("SEG_TYPE", "DATA_OBJ#", "DATA_OBJV#", "DATA_OBJD#", "SSN", "CSF"), 0),
    "SEQUENCE#": 1,
    "ROW_ID": "A" * 18,
}
_LABELS = {
    **{int(operation): operation.name for operation in Operation},
    **{68: "XML DOC BEGIN", 70: "XML DOC WRITE", 71: "XML DOC END"},
    **{91: "32K BEGIN", 92: "32K WRITE", 93: "32K END"},
}
_DELIMITED = {
    *(Operation.INSERT, Operation.DELETE, Operation.UPDATE, Operation.DDL),
    *(Operation.START, Operation.COMMIT, Operation.ROLLBACK),
}


def _rows(session: Session) -> Iterator[Row]:
    session.container.require(session.user, "LOGMINING")
    if not (mining := session.miner.mining):
        raise ora(1306)
    return _mine(session, mining, mining.records())


def _mine(session: Session, mining: Mining, found: Iterator[tuple[int, Record]]) -> Iterator[Row]:
    database = session.database
    own = None if session.container is database.root else session.container
    quirks = (
        *(database.csf_size, database.partial_xids, database.zero_rollback_rs_ids),
        *(database.empty_undo_text, database.table_alias, database.undoubled_quotes),
        database.iot_placeholder_rowids,
    )
    setting = repr((session.nls, mining.options, session.container.id, quirks))
    for thread, record in found:
        if own and record.container is not own:
            continue
        # Each pass reads its logs from their start, so the rows of the last one are kept.
        key = setting, database.ddl_count, record.start_scn < mining.first_scn
        if not record.mined or record.mined[0] != key:
            row = _describe(record, thread, session, mining)
            record.mined = key, _continued(row, database.csf_size, database.codec)
        yield from record.mined[1]


def _describe(record: Record, thread: int, session: Session, mining: Mining) -> dict[str, Any]:
    database, operation, container = session.database, record.operation, record.container
    assert container
    began_earlier = record.start_scn < mining.first_scn
    usn, slot, sequence = record.xid
    undoes = record.rollback or operation == Operation.ROLLBACK
    if undoes and (database.partial_xids or began_earlier):
        sequence = 0xFFFFFFFF
    address = record.address
    if operation == Operation.ROLLBACK and database.zero_rollback_rs_ids:
        address = " 0x000000.00000000.0000 "
    xid = {"XIDUSN": usn, "XIDSLT": slot, "XIDSQN": sequence}
    row = dict(_DEFAULTS)
    row |= xid | {f"P{name}": value for name, value in xid.items()}
    row["XID"] = row["PXID"] = struct.pack("<HHI", usn, slot, sequence)
    row["RBASQN"], row["RBABLK"], row["RBABYTE"] = (int(part, 16) for part in address.split("."))
    unlabelled = operation == Operation.SEL_LOB_LOCATOR and database.release >= (23,)
    row |= {
        "SCN": record.scn,
        "TIMESTAMP": record.time,
        "OPERATION": "INTERNAL" if unlabelled else _LABELS.get(operation, "INTERNAL"),
        "OPERATION_CODE": int(operation),
        "ROLLBACK": int(record.rollback),
        "USERNAME": "UNKNOWN" if began_earlier else record.user,
        "THREAD#": thread,
        "RS_ID": address,
        "STATUS": record.status,
        "SRC_CON_NAME": container.name,
        "SRC_CON_ID": container.id,
        "CON_ID": session.container.id,
    }
    if record.table:
        row |= _describe_change(record, session, mining)
    row |= record.given
    if row["SQL_REDO"] and operation in _DELIMITED and not mining.has("NO_SQL_DELIMITER"):
        row["SQL_REDO"] += ";"
    return row


def _describe_change(record: Record, session: Session, mining: Mining) -> dict[str, Any]:
    database, table, rowid = session.database, record.table, record.rowid
    assert table
    assert rowid
    present = any(segment.object_id == record.object_id for segment in table.segments)
    known = present and not table.purged and mining.has("DICT_FROM_ONLINE_CATALOG")
    named = known and record.version == table.version
    owner, name = (table.owner, table.name) if known else ("UNKNOWN", f"OBJ# {record.object_id}")
    partition = record.partition if known else None
    with_rowid = not mining.has("NO_ROWID_IN_STMT")
    speller = Speller(database, session.nls, record, f'"{owner}"."{name}"', named, with_rowid)
    if record.placeholder or (table.index_organized and database.iot_placeholder_rowids):
        rowid = RowId(rowid.data_object if record.operation != Operation.INSERT else 0, 0, 0, 0)
    return {
        "SEG_OWNER": owner,
        "SEG_NAME": f"{name},{partition}" if partition else name,
        "TABLE_NAME": name,
        "SEG_TYPE": (19 if partition else 2) if known else 0,
        "SEG_TYPE_NAME": ("TABPART" if partition else "TABLE") if known else None,
        "TABLE_SPACE": "USERS" if known else None,
        "ROW_ID": str(rowid),
        "DATA_OBJ#": record.object_id,
        "DATA_OBJV#": record.version,
        "DATA_OBJD#": record.rowid and record.rowid.data_object,
        "SQL_REDO": None if record.rollback and database.empty_undo_text else speller.text(),
        "STATUS": record.status if named else 2,
        "INFO": None
        if named
        else "Dictionary Version Mismatch"
        if known
        else "Dictionary Mismatch",
    }


def _continued(row: dict[str, Any], size: int, codec: str) -> list[Row]:
    """Cuts SQL_REDO into pieces of at most `size` bytes, though never inside a character."""
    text, start = row["SQL_REDO"] or "", 0
    rows: list[Row] = []
    while True:
        fitting = text[start : start + size].encode(codec, "replace")[:size].decode(codec, "ignore")
        end = start + max(len(fitting), 1)
        if end >= len(text):
            return [*rows, tuple((row | {"SQL_REDO": text[start:] or None}).values())]
        rows.append(tuple((row | {"SQL_REDO": text[start:end], "CSF": 1}).values()))
        start = end


VIEW = SystemView(_COLUMNS, _rows)
