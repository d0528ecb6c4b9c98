"""Tables: their definition, their segments, and every version of their rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from tests.oracle_sim import values
from tests.oracle_sim.errors import ora
from tests.oracle_sim.values import Column, Moment, Row, RowId

if TYPE_CHECKING:
    from tests.oracle_sim.transactions import Transaction

# Far smaller than Oracle's, so that a few thousand rows make many ranges.
BLOCKS_PER_EXTENT = 8
ROWS_PER_BLOCK = 16


@dataclass(eq=False)
class TableColumn:
    """`slot` is its place in a stored row, for good. Slot 0 holds the ROWID."""

    definition: Column
    slot: int = 0
    default: str | None = None
    default_on_null: bool = False
    identity: Iterator[int] | None = None
    identity_always: bool = False
    virtual: bool = False
    invisible: bool = False
    # SET UNUSED, or made for an index.
    internal: bool = False
    comment: str | None = None

    @property
    def name(self) -> str:
        return self.definition.name


@dataclass(eq=False)
class Constraint:
    """`kind` is P, U, R or C as in the dictionary, or I for a unique index on its own."""

    name: str
    kind: str
    columns: list[TableColumn]
    generated_name: bool = False
    condition: str | None = None
    not_null: bool = False
    parent: tuple[Table, Constraint] | None = None
    on_delete: str = "NO ACTION"
    deferrable: bool = False
    initially_deferred: bool = False
    enabled: bool = True
    validated: bool = True
    index: Index | None = None
    # The rows that have, or once had, each key.
    holders: dict[Row, set[RowId]] = field(default_factory=dict)

    def key(self, row: Row) -> Row:
        return tuple([_key_part(row[column.slot]) for column in self.columns])


def _key_part(value: Any) -> Any:
    return value.instant() if isinstance(value, Moment) else value


@dataclass(eq=False)
class Index:
    name: str
    object_id: int
    columns: list[TableColumn]
    unique: bool


@dataclass
class LogGroup:
    """`kind` is spelled as in ALL_LOG_GROUPS. Only a user's own group lists columns."""

    name: str
    kind: str
    always: bool = True
    columns: list[TableColumn] = field(default_factory=list)


@dataclass(eq=False)
class Segment:
    """A table's storage, or one partition's. `bound` is None for MAXVALUE."""

    object_id: int
    data_object_id: int
    partition: str | None = None
    bound: Any = None
    extents: list[tuple[int, int]] = field(default_factory=list)
    used: int = 0
    freed: list[RowId] = field(default_factory=list)

    def allocate(self, new_extent: Callable[[], tuple[int, int]]) -> RowId:
        if self.freed:
            return self.freed.pop()
        blocks, slot = divmod(self.used, ROWS_PER_BLOCK)
        if not self.used % (BLOCKS_PER_EXTENT * ROWS_PER_BLOCK):
            self.extents.append(new_extent())
        self.used += 1
        file, first_block = self.extents[-1]
        return RowId(self.data_object_id, file, first_block + blocks % BLOCKS_PER_EXTENT, slot)

    def renew(self, data_object_id: int) -> None:
        self.data_object_id, self.extents, self.used, self.freed = data_object_id, [], 0, []


@dataclass(slots=True)
class Version:
    """`row` is None once deleted. `number` counts the changes of its transaction."""

    transaction: Transaction
    number: int
    row: Row | None


class Snapshot(NamedTuple):
    """Shows what had committed by `scn`, and the first changes of the reader's own transaction."""

    scn: int
    transaction: Transaction | None
    changes: int

    def see(self, versions: list[Version]) -> Row | None:
        for version in reversed(versions):
            writer = version.transaction
            if writer is self.transaction and version.number < self.changes:
                return version.row
            if writer.commit_scn is not None and writer.commit_scn <= self.scn:
                return version.row
        return None


@dataclass(eq=False)
class SchemaObject:
    owner: str
    name: str
    object_id: int
    created: Moment
    last_ddl: Moment
    comment: str | None = None
    # (grantee, privilege)
    grants: set[tuple[str, str]] = field(default_factory=set)


@dataclass(eq=False)
class View(SchemaObject):
    text: str = ""
    column_names: list[str] = field(default_factory=list)
    columns: list[TableColumn] = field(default_factory=list)


@dataclass(eq=False)
class Table(SchemaObject):
    columns: list[TableColumn] = field(default_factory=list)
    constraints: list[Constraint] = field(default_factory=list)
    indexes: list[Index] = field(default_factory=list)
    log_groups: list[LogGroup] = field(default_factory=list)
    segments: list[Segment] = field(default_factory=list)
    partition_key: TableColumn | None = None
    index_organized: bool = False
    temporary: bool = False
    logging: bool = True
    row_movement: bool = False
    # In the recycle bin, or gone altogether.
    dropped: bool = False
    purged: bool = False
    # DATA_OBJV#
    version: int = 1
    # A flashback query cannot reach below it.
    definition_scn: int = 0
    # NUM_ROWS, which only DBMS_STATS sets.
    counted_rows: int | None = None
    width: int = 1
    rows: dict[RowId, list[Version]] = field(default_factory=dict)

    def column(self, name: str) -> TableColumn:
        for column in self.columns:
            if column.name == name and not column.internal:
                return column
        raise ora(904, f'"{name}"')

    def visible_columns(self) -> list[TableColumn]:
        return [column for column in self.columns if not column.internal and not column.invisible]

    def stored_columns(self) -> list[TableColumn]:
        return [column for column in self.columns if not column.virtual]

    def primary_key(self) -> Constraint | None:
        return next((each for each in self.constraints if each.kind == "P"), None)

    def layout(self) -> list[tuple[Column, bool]]:
        """Each slot's column, and whether `*` leaves it out. No name reaches a dead slot."""
        slots = [(values.UNTYPED, True)] * self.width
        if not self.index_organized:
            slots[0] = (replace(values.ROWID, name="ROWID", nullable=False), True)
        for column in self.columns:
            if not column.internal:
                slots[column.slot] = (column.definition, column.invisible)
        return slots

    def partition(self, name: str) -> Segment:
        for segment in self.segments:
            if segment.partition == name:
                return segment
        raise ora(2149)

    def segment_for(self, row: Row) -> Segment:
        if not self.partition_key:
            return self.segments[0]
        value = _key_part(row[self.partition_key.slot])
        for segment in self.segments:
            if segment.bound is None or (value is not None and value < _key_part(segment.bound)):
                return segment
        raise ora(14400)

    def add_version(self, rowid: RowId, version: Version) -> None:
        self.rows.setdefault(rowid, []).append(version)
        if version.row:
            for constraint in self.constraints:
                if constraint.kind != "C":
                    constraint.holders.setdefault(constraint.key(version.row), set()).add(rowid)

    def reindex(self) -> None:
        history, self.rows = self.rows, {}
        for constraint in self.constraints:
            constraint.holders = {}
        for rowid, versions in history.items():
            for version in versions:
                self.add_version(rowid, version)

    def rewrite(self, change: Callable[[Row], Row]) -> None:
        for versions in self.rows.values():
            for version in versions:
                version.row = version.row and change(version.row)

    def latest_rows(self) -> list[Row]:
        return [row for versions in self.rows.values() if versions and (row := versions[-1].row)]

    def scanner(self, snapshot: Snapshot) -> Callable[[dict[int, Any]], Iterator[Row]]:
        """Reads rows lazily, through an index if the slots wanted cover one. DDL leaves it be."""
        history, width = self.rows, self.width
        indexed = [(each, each.holders) for each in self.constraints if each.kind != "C"]

        def scan(wanted: dict[int, Any]) -> Iterator[Row]:
            for constraint, holders in indexed:
                if all(column.slot in wanted and _exact(column) for column in constraint.columns):
                    key = tuple(_key_part(wanted[column.slot]) for column in constraint.columns)
                    rowids = sorted(holders.get(key, ()))
                    break
            else:
                rowids = [wanted[0]] if 0 in wanted else list(history)
            for rowid in rowids:
                if row := snapshot.see(history.get(rowid, [])):
                    yield row[:width]

        return scan


def _exact(column: TableColumn) -> bool:
    """Whether values that SQL finds equal are equal to Python."""
    return column.definition.type not in values.FLOATS | {"CHAR", "NCHAR"}
