"""The clauses of ALTER TABLE."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import replace

from tests.oracle_sim import constraints, values
from tests.oracle_sim.administration import logging_levels
from tests.oracle_sim.conversion import family, fit
from tests.oracle_sim.datatypes import FLOAT_SCALE
from tests.oracle_sim.definitions import GROUP_TYPES, INLINE_CONSTRAINTS, Definer
from tests.oracle_sim.errors import ora
from tests.oracle_sim.lexer import END, tokenize
from tests.oracle_sim.tables import Constraint, Segment, TableColumn, Version
from tests.oracle_sim.values import Column, Row


class Alterer(Definer):
    def clauses(self) -> None:
        reader, table = self.reader, self.table
        actions: dict[str, Callable[[], object]] = {
            "ADD": self._add_elements,
            "MODIFY": lambda: self._one_or_many(self._modify),
            "DROP COLUMN": lambda: self._drop_columns([table.column(reader.name())]),
            "DROP UNUSED COLUMNS": lambda: self._drop_columns([]),
            "DROP CONSTRAINT": lambda: self._drop_constraint(self._constraint(reader.name())),
            "DROP PRIMARY KEY": lambda: self._drop_constraint(table.primary_key()),
            "DROP SUPPLEMENTAL LOG": self._drop_log_group,
            "DROP PARTITION": self._drop_partition,
            "DROP": lambda: self._drop_columns(self.column_list()),
            "SET UNUSED COLUMN": lambda: self._set_unused([table.column(reader.name())]),
            "SET UNUSED": lambda: self._set_unused(self.column_list()),
            "RENAME COLUMN": self._rename_column,
            "RENAME TO": lambda: self.rename(reader.name()),
            "TRUNCATE PARTITION": lambda: self.truncate([table.partition(reader.name())]),
            "MOVE": self._move,
            "SHRINK SPACE": lambda: reader.accept("COMPACT"),
            "ENABLE CONSTRAINT": lambda: self._switch_constraint(True),
            "DISABLE CONSTRAINT": lambda: self._switch_constraint(False),
        }
        while True:
            if not self.storage_option():
                actions[reader.expect(*actions)]()
            reader.accept("CASCADE CONSTRAINTS", "CASCADE")
            reader.accept("UPDATE GLOBAL INDEXES", "UPDATE INDEXES", "ONLINE")
            if reader.peek() is END:
                return

    def _redefined(self) -> None:
        self.table.definition_scn = self.database.scn + 1

    def _one_or_many(self, clause: Callable[[], None]) -> None:
        if self.reader.sees("("):
            self.reader.bracketed(clause)
        else:
            clause()

    def _add_elements(self) -> None:
        table = self.table
        columns, rules = len(table.columns), len(table.constraints)
        if self.reader.sees("PARTITION"):
            self.partition()
        else:
            self._one_or_many(self.element)
        if len(table.columns) > columns:
            table.version += 1
        elif len(table.constraints) > rules:
            self._redefined()

    def _modify(self) -> None:
        reader, table = self.reader, self.table
        column = table.column(reader.name())
        if not reader.sees("DEFAULT", "VISIBLE", "INVISIBLE", *INLINE_CONSTRAINTS):
            self._retype(column, self.data_type())
        if phrase := reader.accept("VISIBLE", "INVISIBLE"):
            column.invisible = phrase == "INVISIBLE"
        self.default(column)
        if reader.accept("NULL"):
            rules = table.constraints
            table.constraints = [c for c in rules if not (c.not_null and column in c.columns)]
            self.settle_nullability()
        while reader.sees(*INLINE_CONSTRAINTS):
            self.constraint(column)
        table.version += 1
        self._redefined()

    def _retype(self, column: TableColumn, new: Column) -> None:
        old, slot = column.definition, column.slot
        new = replace(new, name=old.name, nullable=old.nullable)
        present = [row[slot] for row in self.table.latest_rows() if row[slot] is not None]
        if present and old.type != new.type and {old.type, new.type} - values.STRINGS:
            raise ora(1439)
        if present and family(old) != "CHAR" and any(map(operator.lt, _room(new), _room(old))):
            raise ora(1440)
        for value in present:
            fit(value, new, self.database.codec)
        live = {id(row) for row in self.table.latest_rows()}

        def refit(row: Row) -> Row:
            if row[slot] is None or id(row) not in live:
                return row
            return (*row[:slot], fit(row[slot], new, self.database.codec), *row[slot + 1 :])

        self.table.rewrite(refit)
        self.table.reindex()
        column.definition = new

    def _set_unused(self, columns: list[TableColumn]) -> None:
        table, now = self.table, self.database.date()
        for column in columns:
            for rule in [each for each in table.constraints if _involves(each, column)]:
                self._drop_constraint(rule)
            table.indexes = [index for index in table.indexes if column not in index.columns]
            name = f"SYS_C{table.columns.index(column) + 1:05d}_{now.year % 100:02d}"
            name += f"{now.month:02d}{now.day:02d}{now.hour:02d}:{now.minute:02d}:{now.second:02d}$"
            column.definition = replace(column.definition, name=name, nullable=True)
            column.internal, column.identity, column.default = True, None, None
            if column.virtual:
                table.columns.remove(column)
        table.version += 1
        self._redefined()

    def _drop_columns(self, columns: list[TableColumn]) -> None:
        """It takes the unused columns along."""
        self._set_unused(columns)
        self.table.columns = [c for c in self.table.columns if c.virtual or not c.internal]

    def _rename_column(self) -> None:
        column = self.table.column(self.reader.name())
        self.reader.expect("TO")
        name = self.reader.name()
        if any(other.name == name for other in self.table.columns):
            raise ora(957)
        if any(column.name in _names_in(each.condition) for each in self.table.constraints):
            raise ora(3001, "renaming a column that a check constraint names")
        column.definition = column.definition.named(name)
        self.table.version += 1

    def rename(self, name: str) -> None:
        table, objects = self.table, self.session.container.objects
        if (table.owner, name) in objects:
            raise ora(955)
        objects[table.owner, name] = objects.pop((table.owner, table.name))
        table.name = name

    def _constraint(self, name: str) -> Constraint | None:
        rules = self.table.constraints
        return next((each for each in rules if each.name == name and each.kind != "I"), None)

    def _drop_constraint(self, rule: Constraint | None) -> None:
        table = self.table
        if not rule:
            raise ora(2443)
        for child, reference in list(constraints.references_to(table, self.session.container)):
            if reference.parent == (table, rule):
                if not self.reader.sees("CASCADE"):
                    raise ora(2449)
                child.constraints.remove(reference)
        table.constraints.remove(rule)
        if rule.index and rule.index in table.indexes and rule.index.name == rule.name:
            table.indexes.remove(rule.index)
        self.settle_nullability()

    def _switch_constraint(self, enabled: bool) -> None:
        if not (rule := self._constraint(self.reader.name())):
            raise ora(2443)
        rule.enabled = rule.validated = enabled
        self.enforce(rule)

    def _drop_log_group(self) -> None:
        reader, table = self.reader, self.table
        if reader.expect("DATA", "GROUP") == "GROUP":
            wanted = [reader.name()]
        else:
            wanted = [GROUP_TYPES[level] for level in logging_levels(reader)]
        for each in wanted:
            kept = [group for group in table.log_groups if each not in (group.name, group.kind)]
            if len(kept) == len(table.log_groups):
                raise ora(32587, each)
            table.log_groups = kept

    def truncate(self, segments: list[Segment]) -> None:
        """Leaves no redo for the rows."""
        table, emptied = self.table, {segment.data_object_id for segment in segments}
        for child, _ in constraints.references_to(table, self.session.container):
            if child is not table and child.latest_rows():
                raise ora(2266)
        table.rows = {at: row for at, row in table.rows.items() if at.data_object not in emptied}
        table.reindex()
        for segment in segments:
            segment.renew(next(self.database.object_ids))
        self._redefined()

    def _drop_partition(self) -> None:
        segment = self.table.partition(self.reader.name())
        self.truncate([segment])
        self.table.segments.remove(segment)

    def _move(self) -> None:
        """Gives each row a new ROWID, with no redo."""
        table = self.table
        latest = [versions[-1] for versions in table.rows.values() if versions]
        table.rows = {}
        table.reindex()
        for segment in table.segments:
            segment.renew(next(self.database.object_ids))
        for version in latest:
            if row := version.row:
                rowid = table.segment_for(row).allocate(self.database.new_extent)
                table.add_version(rowid, Version(version.transaction, 0, (rowid, *row[1:])))
        self._redefined()


def _room(column: Column) -> tuple[int, int]:
    """The digits before the point, and after it."""
    if column.scale in (None, FLOAT_SCALE):
        return 126, 130
    scale = column.scale or 0
    return (column.precision or 38) - (scale if column.type == "NUMBER" else 0), scale


def _names_in(condition: str | None) -> set[str]:
    return {token.text for token in tokenize(condition or "") if token.kind != "string"}


def _involves(rule: Constraint, column: TableColumn) -> bool:
    return column in rule.columns or column.name in _names_in(rule.condition)
