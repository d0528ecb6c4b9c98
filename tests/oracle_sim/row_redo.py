"""Which redo records a change to a row leaves, in the orders recorded on real servers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from tests.oracle_sim import values
from tests.oracle_sim.redo import Cell, Operation, Record
from tests.oracle_sim.storage_formats import stored
from tests.oracle_sim.tables import Table, TableColumn
from tests.oracle_sim.values import Column, Row

if TYPE_CHECKING:
    from tests.oracle_sim.session import Session

# The most bytes of a LOB that stay in its row, and the most units in one write.
_INLINE_BYTES = 3964
_WRITE_UNITS = 8132
_UNSUPPORTED_TYPES = "BOOLEAN", "JSON", "VECTOR"
# Stands for a 32K string that follows in pieces.
EMPTY_STRING = object()


def is_extended(column: Column) -> bool:
    limit = 2000 if column.type == "RAW" else 4000
    return column.type in ("VARCHAR2", "NVARCHAR2", "RAW") and column.size > limit


def _is_scalar(column: Column) -> bool:
    return column.type not in values.LOBS | values.LONGS | {"XMLTYPE"} and not is_extended(column)


def _empty(column: Column) -> Any:
    return EMPTY_STRING if is_extended(column) else b"" if column.type == "BLOB" else ""


class RowRedo:
    def __init__(self, table: Table, session: Session):
        self.table, self.charset = table, session.database.charset
        self.numbers = {column: number for number, column in enumerate(table.stored_columns(), 1)}
        self.columns = [column for column in self.numbers if not column.internal]
        self.scalars = [column for column in self.columns if _is_scalar(column.definition)]
        kinds = {column.definition.type for column in self.columns}
        longest = max(len(name.encode()) for name in [table.name, *(c.name for c in self.columns)])
        self.ignored = table.temporary or "BFILE" in kinds
        self.unsupported = longest > 30 or not kinds.isdisjoint(_UNSUPPORTED_TYPES)
        self.levels = session.database.root.supplemental | session.container.supplemental

    def _identifying(self, assigned: list[TableColumn]) -> list[TableColumn]:
        """The columns whose old values supplemental logging puts in an UPDATE."""
        table, logged = self.table, set(assigned)
        kinds = {group.kind for group in table.log_groups} if self.levels else set()
        if "ALL" in self.levels or "ALL COLUMN LOGGING" in kinds:
            return self.scalars
        if "PRIMARY KEY" in self.levels or "PRIMARY KEY LOGGING" in kinds:
            mandatory = (
                each
                for each in table.constraints
                if each.kind in "UI" and not any(c.definition.nullable for c in each.columns)
            )
            key = table.primary_key() or next(mandatory, None)
            logged.update(key.columns if key else self.scalars)
        for group in table.log_groups if self.levels else ():
            if group.always or set(group.columns) & set(assigned):
                logged.update(group.columns)
        return [column for column in self.scalars if column in logged]

    def _cell(self, column: TableColumn, value: Any) -> Cell:
        return Cell(self.numbers[column], column.definition, value)

    def _cells(self, row: Row, columns: list[TableColumn]) -> list[Cell]:
        return [self._cell(column, row[column.slot]) for column in columns]

    def _record(self, operation: Operation, row: Row, **fields: Any) -> Record:
        table, segment = self.table, self.table.segment_for(row)
        record = Record(operation, table=table, version=table.version, rowid=row[0], **fields)
        record.object_id, record.partition = segment.object_id, segment.partition
        if self.unsupported:
            record.operation, record.status = Operation.UNSUPPORTED, 2
        elif not self.levels and not record.status:
            record.status = 3
        return record

    def _is_apart(self, column: TableColumn, row: Row) -> bool:
        """Whether the value is logged in pieces, and not in an INSERT or UPDATE."""
        value, definition = row[column.slot], column.definition
        if value is None or _is_scalar(definition) or definition.type in values.LONGS:
            return False
        size = len(stored(value, definition, self.charset))
        return definition.type == "XMLTYPE" or size > _INLINE_BYTES

    def insert(self, row: Row, assigned: list[TableColumn]) -> list[Record]:
        apart = [column for column in assigned if self._is_apart(column, row)]
        lobs = [column for column in self.columns if column.definition.type in values.LOBS]
        sets = [
            self._cell(c, _empty(c.definition) if c in lobs or c in apart else row[c.slot])
            for c in self.columns
            if c.definition.type != "XMLTYPE"
        ]
        first = self._record(Operation.INSERT, row, sets=sets)
        if self.unsupported or not (lobs or apart):
            return [first]
        return self._with_lobs(first, row, apart, lobs)

    def update(self, old: Row, new: Row, assigned: list[TableColumn]) -> list[Record]:
        apart = [column for column in assigned if self._is_apart(column, new)]
        lobs = [c for c in assigned if c.definition.type in values.LOBS and new[c.slot] is not None]
        sets = [
            self._cell(c, _empty(c.definition) if c in lobs else new[c.slot])
            for c in self.columns
            if c in assigned and c not in apart
        ]
        where = self._cells(old, self._identifying(assigned))
        status = 2 * any(column.definition.type in values.LONGS for column in assigned)
        first = self._record(Operation.UPDATE, old, sets=sets, where=where, status=status)
        if self.unsupported or not (lobs or apart):
            return [first]
        only_lobs = set(assigned) <= {*lobs, *apart}
        return self._with_lobs(None if apart and only_lobs else first, new, apart, lobs)

    def _with_lobs(
        self, first: Record | None, row: Row, apart: list[TableColumn], lobs: list[TableColumn]
    ) -> list[Record]:
        """Only the last record has the real ROW_ID. It sets the small LOBs, if there are any."""
        records, where = [first] if first else [], self._cells(row, self._identifying([]))
        for column in sorted(apart, key=lambda column: column.definition.type == "XMLTYPE"):
            pieces = self._pieces(row, column, row[column.slot], 1)
            if records and column.definition.type != "XMLTYPE":
                pieces[0].same_address_as = records[0]
            records += pieces
        for record in records:
            record.placeholder = True
        small = [c for c in lobs if c not in apart and row[c.slot] not in ("", b"")]
        if not small:
            return [*records, self._record(Operation.INTERNAL, row)]
        sets = self._cells(row, small)
        return [*records, self._record(Operation.UPDATE, row, sets=sets, where=where)]

    def _about(self, operation: Operation, row: Row, column: TableColumn, value: Any) -> Record:
        where = self._cells(row, self._identifying([]))
        return self._record(operation, row, sets=[self._cell(column, value)], where=where, status=2)

    def _pieces(self, row: Row, column: TableColumn, data: Any, offset: int) -> list[Record]:
        xml = column.definition.type == "XMLTYPE"
        begin, write = Operation.SEL_LOB_LOCATOR, Operation.LOB_WRITE
        if xml:
            begin, write = Operation.XML_BEGIN, Operation.XML_WRITE
        elif is_extended(column.definition):
            begin, write = Operation.STRING_BEGIN, Operation.STRING_WRITE
        records = [self._about(begin, row, column, None)]
        for start in range(0, len(data), _WRITE_UNITS):
            records.append(self._about(write, row, column, data[start : start + _WRITE_UNITS]))
            records[-1].lob_offset = offset + start
        if xml:
            records.append(self._about(Operation.XML_END, row, column, None))
            for record in records[1:]:
                record.same_address_as = records[0]
        elif begin == Operation.STRING_BEGIN:
            records.append(self._about(Operation.STRING_END, row, column, None))
        return records

    def lob_write(self, row: Row, column: TableColumn, data: Any, offset: int) -> list[Record]:
        return [*self._pieces(row, column, data, offset), self._record(Operation.INTERNAL, row)]

    def lob_cut(
        self, operation: Operation, row: Row, column: TableColumn, amount: int, offset: int = 1
    ) -> list[Record]:
        """A trim to that length, or an erasure of that amount."""
        cut = self._about(operation, row, column, amount)
        cut.placeholder, cut.lob_offset = True, offset
        locator = self._about(Operation.SEL_LOB_LOCATOR, row, column, None)
        return [locator, cut, self._record(Operation.INTERNAL, row)]

    def delete(self, row: Row) -> list[Record]:
        return [self._record(Operation.DELETE, row, where=self._cells(row, self.scalars))]

    def undo_insert(self, row: Row) -> Record:
        return self._record(Operation.DELETE, row, rollback=True)

    def undo_delete(self, row: Row) -> Record:
        return self._record(
            Operation.INSERT, row, rollback=True, sets=self._cells(row, self.scalars)
        )

    def undo_update(self, old: Row, assigned: list[TableColumn]) -> Record:
        sets = [
            self._cell(c, _empty(c.definition) if self._is_apart(c, old) else old[c.slot])
            for c in assigned
        ]
        return self._record(Operation.UPDATE, old, rollback=True, sets=sets)
