"""INSERT, UPDATE and DELETE."""

from __future__ import annotations

import re
from collections.abc import Callable
from operator import itemgetter
from typing import Any

from tests.oracle_sim import constraints, expressions, joins, queries, relations, values
from tests.oracle_sim.conversion import fit
from tests.oracle_sim.errors import ora
from tests.oracle_sim.grammar import Node, only, parse, parse_expression
from tests.oracle_sim.redo import Record
from tests.oracle_sim.row_redo import RowRedo
from tests.oracle_sim.scopes import Evaluate, Expression, Scope, Statement, constant
from tests.oracle_sim.tables import Table, TableColumn
from tests.oracle_sim.transactions import Change
from tests.oracle_sim.values import Row


def run(sql: str, statement: Statement) -> int:
    """Returns how many rows it changed."""
    node, session = parse(sql), statement.session
    target = node.this.this if node.this.key == "schema" else node.this
    table = session.container.table(target.db or statement.schema, target.name)
    session.container.demand(statement.user, node.key.upper(), table)
    writer = Writer(table, statement)
    with writer.transaction.atomically():
        if node.key == "insert":
            direct = bool(re.search(r"/\*\+\s*APPEND\b", sql, re.IGNORECASE))
            writer.logged = table.logging or session.database.force_logging or not direct
            return _insert(node, writer)
        only(node, "this", "expressions", "where")
        scope = Scope(statement)
        rows = list(joins.compile_from(target, node, scope)())
        if node.key == "delete":
            writer.delete(rows)
            return len(rows)
        columns = _distinct([table.column(each.this.name) for each in node.expressions])
        readers = [
            writer.assignment(column, each.expression, scope)
            for column, each in zip(columns, node.expressions, strict=True)
        ]
        for row in rows:
            writer.update(row, {c: read(row) for c, read in zip(columns, readers, strict=True)})
        return len(rows)


def _distinct(columns: list[TableColumn]) -> list[TableColumn]:
    if len(set(columns)) < len(columns):
        raise ora(957)
    return columns


def _insert(node: Node, writer: Writer) -> int:
    only(node, "this", "expression")
    table, source, statement = writer.table, node.expression, writer.statement
    columns = _distinct([table.column(name.name) for name in node.this.expressions])
    columns = columns or table.visible_columns()
    scope = Scope(statement)
    if source.key == "values":
        if len(source.expressions) > 1:
            raise ora(933, "several rows in VALUES")
        rows: list[Row] = [()]
        sources = source.expressions[0].expressions
    else:
        query = queries.compile_query(source, statement)
        rows = list(query.rows())
        sources = [Expression(itemgetter(i), column) for i, column in enumerate(query.columns)]
    if len(sources) != len(columns):
        raise ora(913 if len(sources) > len(columns) else 947)
    readers = {c: writer.assignment(c, s, scope) for c, s in zip(columns, sources, strict=True)}
    for column in table.stored_columns():
        if column not in readers:
            readers[column] = default_of(column, statement)
    for row in rows:
        writer.insert({column: read(row) for column, read in readers.items()})
    return len(rows)


def storing(column: TableColumn, source: Expression, statement: Statement) -> Evaluate:
    definition, codec = column.definition, statement.session.database.codec
    converted = statement.cast(source, definition)
    return converted.then(lambda value: fit(value, definition, codec)).evaluate


def default_of(column: TableColumn, statement: Statement) -> Evaluate:
    source = constant(None, values.UNTYPED)
    if sequence := column.identity:
        source = Expression(lambda _: next(sequence), values.NUMBER)
    elif column.default and not column.virtual:
        source = expressions.value_of(parse_expression(column.default), Scope(statement))
    return storing(column, source, statement)


def row_scope(table: Table, statement: Statement) -> Scope:
    return Scope(statement, fields=relations.table_fields(table, table.name))


def virtual_value(table: Table, column: TableColumn, statement: Statement) -> Evaluate:
    source = expressions.value_of(
        parse_expression(column.default or ""), row_scope(table, statement)
    )
    return storing(column, source, statement)


class Writer:
    """Writes the rows of one table for one statement."""

    def __init__(self, table: Table, statement: Statement):
        self.table, self.statement = table, statement
        self.database = statement.session.database
        self.transaction = statement.session.begin()
        self.redo = RowRedo(table, statement.session)
        self.logged = True
        self._first_insert: Record | None = None
        self._virtuals = [
            (c, virtual_value(table, c, statement)) for c in table.columns if c.virtual
        ]
        scope = row_scope(table, statement)
        self._checks = [
            (each.name, expressions.condition(parse_expression(each.condition), scope))
            for each in table.constraints
            if each.condition and each.enabled
        ]

    def assignment(self, column: TableColumn, source: Node, scope: Scope) -> Evaluate:
        """`source` is a node or an Expression."""
        default = default_of(column, self.statement)
        if not isinstance(source, Expression):
            if source.key in ("var", "column") and source.sql() == "DEFAULT":
                return default
            source = expressions.value_of(source, scope)
        if column.virtual or column.identity_always:
            raise ora(54013 if column.virtual else 32795)
        read = storing(column, source, self.statement)
        if column.default_on_null:
            return lambda row: default(row) if (value := read(row)) is None else value
        return read

    def _completed(self, base: Row, assigned: dict[TableColumn, Any], null_error: int) -> Row:
        table, cells = self.table, list(base)
        for column, value in assigned.items():
            cells[column.slot] = value
        for column, compute in self._virtuals:
            cells[column.slot] = compute(tuple(cells))
        row = tuple(cells)
        for column in table.columns:
            if row[column.slot] is None and not column.definition.nullable:
                raise ora(null_error, f'"{table.owner}"."{table.name}"."{column.name}"')
        for name, test in self._checks:
            if test(row) is False:
                raise ora(2290, f"{table.owner}.{name}")
        return row

    def _apply(self, old: Row | None, new: Row | None, redo: list[Record], undo: Record) -> None:
        silent = not self.logged or self.redo.ignored
        change = Change(self.table, (old or new or ())[0], old, new, [] if silent else [undo])
        self.transaction.apply(change, [] if silent else redo)

    def insert(self, assigned: dict[TableColumn, Any]) -> None:
        row = self._completed((None,) * self.table.width, assigned, 1400)
        row = (self.table.segment_for(row).allocate(self.database.new_extent), *row[1:])
        redo = self.redo.insert(row, list(assigned))
        if self.database.array_inserts and len(redo) == 1:
            redo[0].same_address_as = self._first_insert
            self._first_insert = self._first_insert or redo[0]
        self._apply(None, row, redo, self.redo.undo_insert(row))

    def update(self, old: Row, assigned: dict[TableColumn, Any]) -> None:
        table, new = self.table, self._completed(old, assigned, 1407)
        if table.segment_for(new) is table.segment_for(old):
            redo = self.redo.update(old, new, list(assigned))
            self._apply(old, new, redo, self.redo.undo_update(old, list(assigned)))
            return
        if not table.row_movement:
            raise ora(14402)
        self._apply(old, None, self.redo.delete(old), self.redo.undo_delete(old))
        self.insert({column: new[column.slot] for column in table.stored_columns()})

    def delete(self, rows: list[Row]) -> None:
        for row in rows:
            self._apply(row, None, self.redo.delete(row), self.redo.undo_delete(row))
        for child, reference in constraints.references_to(self.table, self.transaction.container):
            for row in rows if reference.on_delete != "NO ACTION" else ():
                orphans = constraints.orphans(child, reference, row, self.transaction)
                writer = Writer(child, self.statement)
                if reference.on_delete == "CASCADE":
                    writer.delete(orphans)
                else:
                    for orphan in orphans:
                        writer.update(orphan, dict.fromkeys(reference.columns))

    def edit_lob(
        self, old: Row, column: TableColumn, value: Any, redo: Callable[[RowRedo], list[Record]]
    ) -> None:
        new = self._completed(old, {column: value}, 1407)
        self._apply(old, new, redo(self.redo), self.redo.undo_update(old, [column]))
