"""The data dictionary. An ALL_ view has the objects that the user may reach, a DBA_ view all."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from tests.oracle_sim import values
from tests.oracle_sim.containers import SYSTEM_PRIVILEGES
from tests.oracle_sim.datatypes import FLOAT_SCALE
from tests.oracle_sim.system_views import SystemView, declare, y_n, yes_no
from tests.oracle_sim.tables import BLOCKS_PER_EXTENT, Segment, Table, TableColumn, View
from tests.oracle_sim.values import Column, Moment, Row

if TYPE_CHECKING:
    from tests.oracle_sim.session import Session

_EXTENT_BYTES = BLOCKS_PER_EXTENT * 8192


def _date(moment: Moment) -> Moment:
    return replace(moment, nanosecond=0, offset=None)


def _table(table: Table) -> Iterator[Row]:
    if table.dropped:
        return
    heap = not table.partition_key and not table.index_organized
    blocks = BLOCKS_PER_EXTENT * sum(len(segment.extents) for segment in table.segments)
    counted = table.counted_rows is not None
    yield (
        *("USERS" if heap and not table.temporary else None, None, None, "VALID"),
        yes_no(table.logging and not table.temporary) if heap else None,
        *(table.counted_rows, blocks if counted else None, 100 if counted else None),
        *(yes_no(table.partition_key), "IOT" if table.index_organized else None),
        *(y_n(table.temporary), "N", "NO", "ENABLED" if table.row_movement else "DISABLED"),
        "SYS$TRANSACTION" if table.temporary else None,
        *("DISABLED", "NO", "N/A" if table.partition_key else yes_no(blocks), "NO"),
    )


def _data_type(column: Column) -> Row:
    """DATA_TYPE to DATA_SCALE."""
    kind, precision, scale = column.type, column.precision, column.scale
    if scale == FLOAT_SCALE:
        kind, scale = "FLOAT", None
    elif kind.startswith("TIMESTAMP"):
        kind = kind.replace("TIMESTAMP", f"TIMESTAMP({scale})")
    elif kind == values.INTERVAL_YM:
        kind = f"INTERVAL YEAR({precision}) TO MONTH"
    elif kind == values.INTERVAL_DS:
        kind = f"INTERVAL DAY({precision}) TO SECOND({scale})"
    owner, size = ("SYS", 2000) if kind == "XMLTYPE" else (None, column.size)
    return kind, None, owner, size, precision, scale


def _column(column: TableColumn, visible: list[TableColumn]) -> Row:
    definition, kind = column.definition, column.definition.type
    string = kind in values.STRINGS
    charset = "NCHAR_CS" if kind in values.NATIONAL else "CHAR_CS" if kind in values.TEXTS else None
    return (
        *(column.name, *_data_type(definition), y_n(definition.nullable)),
        visible.index(column) + 1 if column in visible else None,
        *(column.default and len(column.default), column.default, charset),
        definition.characters or definition.size if string else 0,
        ("C" if definition.characters else "B") if string else None,
        *(yes_no(column.default_on_null), yes_no(column.identity)),
    )


def _columns(target: Table | View) -> Iterator[Row]:
    visible = [column for column in target.columns if not column.internal and not column.invisible]
    return (_column(column, visible) for column in target.columns if not column.internal)


def _all_columns(target: Table | View) -> Iterator[Row]:
    """An XMLTYPE column is virtual, and a hidden BLOB after it holds its data."""
    visible = [column for column in target.columns if not column.internal and not column.invisible]
    stored = internal = 0
    for column in target.columns:
        xml = column.definition.type == "XMLTYPE" and isinstance(target, Table)
        parts = [column]
        if xml:
            storage = values.plain_type("BLOB").named(f"SYS_NC{internal + 2:05d}$")
            parts.append(TableColumn(storage, internal=True))
        for part in parts:
            virtual = part.virtual or (xml and part is column)
            stored, internal = stored + (not virtual), internal + 1
            yield (
                *(*_column(part, visible), yes_no(part not in visible), yes_no(virtual)),
                *(None if virtual else stored, internal, part.name, yes_no(not part.internal)),
            )


def _constraints(table: Table) -> Iterator[Row]:
    for each in table.constraints:
        if each.kind == "I":
            continue
        condition = f'"{each.columns[0].name}" IS NOT NULL' if each.not_null else each.condition
        parent = each.parent and (each.parent[0].owner, each.parent[1].name, each.on_delete)
        yield (
            *(each.name, each.kind, condition, condition, *(parent or (None,) * 3)),
            "ENABLED" if each.enabled else "DISABLED",
            "DEFERRABLE" if each.deferrable else "NOT DEFERRABLE",
            "DEFERRED" if each.initially_deferred else "IMMEDIATE",
            "VALIDATED" if each.validated else "NOT VALIDATED",
            "GENERATED NAME" if each.generated_name else "USER NAME",
            *(None, each.index and table.owner, each.index and each.index.name),
        )


def _constraint_columns(table: Table) -> Iterator[Row]:
    for each in table.constraints:
        for position, column in enumerate(each.columns, 1):
            if each.kind != "I":
                yield each.name, column.name, None if each.kind == "C" else position


def _indexes(table: Table) -> Iterator[Row]:
    for index in table.indexes:
        kind = "FUNCTION-BASED NORMAL" if any(c.virtual for c in index.columns) else "NORMAL"
        yield (
            *(table.owner, index.name, "IOT - TOP" if _top_index(table) == index.name else kind),
            *("TABLE", "UNIQUE" if index.unique else "NONUNIQUE", "VALID", "NO", "VISIBLE"),
        )


def _index_columns(table: Table) -> Iterator[Row]:
    for index in table.indexes:
        for position, column in enumerate(index.columns, 1):
            yield table.owner, index.name, column.name, position, column.definition.size, "ASC"


def _log_groups(table: Table) -> Iterator[Row]:
    for group in table.log_groups:
        generated = "USER NAME" if group.columns else "GENERATED NAME"
        yield group.name, group.kind, "ALWAYS" if group.always else "CONDITIONAL", generated


def _log_group_columns(table: Table) -> Iterator[Row]:
    for group in table.log_groups:
        for position, column in enumerate(group.columns, 1):
            yield group.name, column.name, position, "LOG"


def _partitions(table: Table) -> Iterator[Row]:
    for position, segment in enumerate(table.segments, 1):
        if segment.partition:
            yield segment.partition, position, yes_no(table.logging)


def _top_index(table: Table) -> str | None:
    key = table.primary_key()
    return key.index.name if table.index_organized and key and key.index else None


def _objects(target: Table | View) -> Iterator[Row]:
    temporary = y_n(isinstance(target, Table) and target.temporary)
    rest = _date(target.created), _date(target.last_ddl), "VALID", temporary, "N", "N", "N"
    if isinstance(target, View):
        yield target.owner, target.name, None, target.object_id, None, "VIEW", *rest
        return
    if target.dropped:
        return
    first = target.segments[0].data_object_id
    data = None if target.partition_key or target.index_organized or target.temporary else first
    yield target.owner, target.name, None, target.object_id, data, "TABLE", *rest
    for each in target.segments if target.partition_key else ():
        ids = each.object_id, each.data_object_id
        yield target.owner, target.name, each.partition, *ids, "TABLE PARTITION", *rest
    for index in target.indexes:
        data = first if index.name == _top_index(target) else index.object_id
        yield target.owner, index.name, None, index.object_id, data, "INDEX", *rest


def _segments(session: Session) -> Iterator[tuple[Row, Segment]]:
    """A table has none until its first row. An index-organized one has its index's."""
    for table in session.container.tables():
        top = _top_index(table)
        for segment in table.segments:
            kind = ("INDEX" if top else "TABLE") + " PARTITION" * bool(segment.partition)
            if segment.extents and not table.temporary:
                yield (table.owner, top or table.name, segment.partition, kind, "USERS"), segment


def _segment_sizes(session: Session) -> Iterator[Row]:
    for head, segment in _segments(session):
        count = len(segment.extents)
        yield *head, count * _EXTENT_BYTES, count * BLOCKS_PER_EXTENT, count


def _extents(session: Session) -> Iterator[Row]:
    for head, segment in _segments(session):
        for number, (file, block) in enumerate(segment.extents):
            yield *head, number, file, block, _EXTENT_BYTES, BLOCKS_PER_EXTENT, file


def _users(session: Session) -> Iterator[Row]:
    created = session.database.resetlogs_time
    for user in session.container.users.values():
        yield user.name, user.id, created, yes_no(user.common), y_n(user.oracle_maintained)


def _held(names: Callable[[Session], set[str]], session: Session) -> Iterator[Row]:
    return ((name,) for name in sorted(session.container.held_by(session.user) & names(session)))


def _supplemental_logging(session: Session) -> Iterator[Row]:
    levels = session.container.supplemental
    kinds = "PRIMARY KEY", "UNIQUE", "FOREIGN KEY", "ALL"
    yield yes_no(levels), *(yes_no(kind in levels) for kind in kinds), "NO"


def _nls_parameters(session: Session) -> Iterable[Row]:
    return {
        "NLS_CHARACTERSET": session.database.charset,
        "NLS_NCHAR_CHARACTERSET": "AL16UTF16",
        "NLS_LANGUAGE": "AMERICAN",
        "NLS_TERRITORY": "AMERICA",
        "NLS_CALENDAR": "GREGORIAN",
        "NLS_DATE_FORMAT": "DD-MON-RR",
        "NLS_LENGTH_SEMANTICS": "BYTE",
        "NLS_RDBMS_VERSION": f"{session.database.release[0]}.0.0.0.0",
    }.items()


def _family(
    name: str, spec: str, rows: Callable[[Any], Iterable[Row]], of: Any = Table, keyed: bool = True
) -> dict[str, SystemView]:
    """With `keyed`, each row begins with the owner and name of its table or view."""

    def read(everything: bool, session: Session) -> Iterator[Row]:
        container = session.container
        for target in container.objects.values():
            if isinstance(target, of) and (everything or container.may_see(session.user, target)):
                head = (target.owner, target.name) if keyed else ()
                yield from (head + row for row in rows(target))

    return {
        f"ALL_{name}": declare(spec, partial(read, False)),
        f"DBA_{name}": declare(spec, partial(read, True)),
    }


_KEY = "OWNER:128 TABLE_NAME:128"
_FOREIGN_KEY = "TABLE_OWNER:128 TABLE_NAME:128"
_TABLE = f"""{_KEY} TABLESPACE_NAME:30 CLUSTER_NAME:128 IOT_NAME:128 STATUS:8 LOGGING:3 NUM_ROWS
    BLOCKS AVG_ROW_LEN PARTITIONED:3 IOT_TYPE:12 TEMPORARY:1 SECONDARY:1 NESTED:3 ROW_MOVEMENT:8
    DURATION:15 COMPRESSION:8 DROPPED:3 SEGMENT_CREATED:3 EXTERNAL:3"""
_COLUMN = f"""{_KEY} COLUMN_NAME:128 DATA_TYPE:128 DATA_TYPE_MOD:3 DATA_TYPE_OWNER:128 DATA_LENGTH
    DATA_PRECISION DATA_SCALE NULLABLE:1 COLUMN_ID DEFAULT_LENGTH DATA_DEFAULT:long
    CHARACTER_SET_NAME:44 CHAR_LENGTH CHAR_USED:1 DEFAULT_ON_NULL:3 IDENTITY_COLUMN:3"""
_SEGMENT = "OWNER:128 SEGMENT_NAME:128 PARTITION_NAME:128 SEGMENT_TYPE:18 TABLESPACE_NAME:30"
_USER = "USERNAME:128 USER_ID CREATED:date COMMON:3 ORACLE_MAINTAINED:1"

VIEWS = {
    **_family("TABLES", _TABLE, _table),
    **_family(
        "ALL_TABLES",
        f"{_TABLE} OBJECT_ID_TYPE:16 TABLE_TYPE_OWNER:128 TABLE_TYPE:128",
        lambda table: [(*row, None, None, None) for row in _table(table)],
    ),
    **_family(
        "VIEWS",
        "OWNER:128 VIEW_NAME:128 TEXT_LENGTH TEXT:long TEXT_VC:4000",
        lambda view: [(len(view.text), view.text, view.text[:4000])],
        View,
    ),
    **_family(
        "OBJECTS",
        """OWNER:128 OBJECT_NAME:128 SUBOBJECT_NAME:128 OBJECT_ID DATA_OBJECT_ID OBJECT_TYPE:23
        CREATED:date LAST_DDL_TIME:date STATUS:7 TEMPORARY:1 GENERATED:1 SECONDARY:1
        ORACLE_MAINTAINED:1""",
        _objects,
        Table | View,
        keyed=False,
    ),
    **_family("TAB_COLUMNS", _COLUMN, _columns, Table | View),
    **_family(
        "TAB_COLS",
        f"""{_COLUMN} HIDDEN_COLUMN:3 VIRTUAL_COLUMN:3 SEGMENT_COLUMN_ID INTERNAL_COLUMN_ID
        QUALIFIED_COL_NAME:4000 USER_GENERATED:3""",
        _all_columns,
        Table | View,
    ),
    **_family(
        "CONSTRAINTS",
        f"""{_KEY} CONSTRAINT_NAME:128 CONSTRAINT_TYPE:1 SEARCH_CONDITION:long
        SEARCH_CONDITION_VC:4000 R_OWNER:128 R_CONSTRAINT_NAME:128 DELETE_RULE:9 STATUS:8
        DEFERRABLE:14 DEFERRED:9 VALIDATED:13 GENERATED:14 RELY:4 INDEX_OWNER:128 INDEX_NAME:128""",
        _constraints,
    ),
    **_family(
        "CONS_COLUMNS", f"{_KEY} CONSTRAINT_NAME:128 COLUMN_NAME:4000 POSITION", _constraint_columns
    ),
    **_family(
        "INDEXES",
        f"""{_FOREIGN_KEY} OWNER:128 INDEX_NAME:128 INDEX_TYPE:27 TABLE_TYPE:11 UNIQUENESS:9
        STATUS:8 PARTITIONED:3 VISIBILITY:9""",
        _indexes,
    ),
    **_family(
        "IND_COLUMNS",
        f"""{_FOREIGN_KEY} INDEX_OWNER:128 INDEX_NAME:128 COLUMN_NAME:4000 COLUMN_POSITION
        COLUMN_LENGTH DESCEND:4""",
        _index_columns,
    ),
    **_family(
        "LOG_GROUPS",
        f"{_KEY} LOG_GROUP_NAME:128 LOG_GROUP_TYPE:28 ALWAYS:11 GENERATED:14",
        _log_groups,
    ),
    **_family(
        "LOG_GROUP_COLUMNS",
        f"{_KEY} LOG_GROUP_NAME:128 COLUMN_NAME:4000 POSITION LOGGING_PROPERTY:6",
        _log_group_columns,
    ),
    **_family(
        "TAB_PARTITIONS",
        f"{_FOREIGN_KEY} PARTITION_NAME:128 PARTITION_POSITION LOGGING:7",
        _partitions,
    ),
    **_family(
        "TAB_COMMENTS",
        f"{_KEY} TABLE_TYPE:11 COMMENTS:4000",
        lambda target: [(type(target).__name__.upper(), target.comment)],
        Table | View,
    ),
    **_family(
        "COL_COMMENTS",
        f"{_KEY} COLUMN_NAME:128 COMMENTS:4000",
        lambda target: [(c.name, c.comment) for c in target.columns if not c.internal],
        Table | View,
    ),
    # No statement here makes one of these.
    **_family(
        "NESTED_TABLES", f"{_KEY} PARENT_TABLE_NAME:128 PARENT_TABLE_COLUMN:4000", lambda _: []
    ),
    **_family("EXTERNAL_TABLES", f"{_KEY} TYPE_OWNER:3 TYPE_NAME:128", lambda _: []),
    **_family("MVIEWS", "OWNER:128 MVIEW_NAME:128 CONTAINER_NAME:128", lambda _: []),
    "ALL_USERS": declare(_USER, _users),
    "DBA_USERS": declare(_USER, _users),
    "DBA_SEGMENTS": declare(f"{_SEGMENT} BYTES BLOCKS EXTENTS", _segment_sizes),
    "DBA_EXTENTS": declare(
        f"{_SEGMENT} EXTENT_ID FILE_ID BLOCK_ID BYTES BLOCKS RELATIVE_FNO", _extents
    ),
    "DBA_SUPPLEMENTAL_LOGGING": declare(
        "MINIMAL:3 PRIMARY_KEY:3 UNIQUE_INDEX:3 FOREIGN_KEY:3 ALL_COLUMN:3 PROCEDURAL:3",
        _supplemental_logging,
    ),
    "SESSION_PRIVS": declare("PRIVILEGE:40", partial(_held, lambda _: SYSTEM_PRIVILEGES)),
    "SESSION_ROLES": declare(
        "ROLE:128", partial(_held, lambda session: session.container.roles - {"PUBLIC"})
    ),
    "NLS_DATABASE_PARAMETERS": declare("PARAMETER:128 VALUE:64", _nls_parameters),
    "DUAL": declare("DUMMY:1", lambda _: [("X",)]),
}
