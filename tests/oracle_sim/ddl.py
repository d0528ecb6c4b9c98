"""DDL on tables, views, indexes and sequences, and the transaction that each leaves in the redo."""

from __future__ import annotations

import base64
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from tests.oracle_sim import constraints, dml, queries, relations, values
from tests.oracle_sim.alter_table import Alterer
from tests.oracle_sim.definitions import Definer, read_sequence
from tests.oracle_sim.errors import OraError, ora
from tests.oracle_sim.grammar import parse
from tests.oracle_sim.lexer import Reader
from tests.oracle_sim.redo import Operation, Record
from tests.oracle_sim.tables import Constraint, SchemaObject, Segment, Table, TableColumn, View

if TYPE_CHECKING:
    from tests.oracle_sim.session import Session

_OBJECT_TYPES = {"INDEX": 1, "TABLE": 2, "VIEW": 4, "SEQUENCE": 6}


def run(reader: Reader, session: Session) -> None:
    phrase = reader.accept(*_STATEMENTS)
    if not phrase:
        raise reader.refusal(900)
    if any(token.is_(";") or token.kind == "bind" for token in reader.tokens):
        raise ora(933, "a semicolon or a placeholder in DDL")
    session.commit()
    session.database.ddl_count += 1
    _STATEMENTS[phrase](reader, session)
    session.commit()


def _log(
    session: Session,
    text: str,
    target: SchemaObject,
    kind: str = "TABLE",
    *,
    name: str | None = None,
    depth: int = 0,
) -> None:
    """`name` is the target's name before the statement."""
    name, target.last_ddl = name or target.name, session.database.now()
    number = target.object_id
    statement = {
        **{"SEG_OWNER": target.owner, "SEG_NAME": name, "TABLE_NAME": name},
        **{"SEG_TYPE": _OBJECT_TYPES[kind], "SEG_TYPE_NAME": kind, "DATA_OBJ#": number},
        "DATA_OBJV#": target.version if isinstance(target, Table) else 1,
        "SQL_REDO": text,
        "INFO": f"USER DDL (PlSql=0 RecDep={depth})",
    }
    bookkeeping = {
        **{"SEG_OWNER": "SYS", "SEG_NAME": "OBJ$", "TABLE_NAME": "OBJ$", "DATA_OBJ#": 18},
        "ROW_ID": str(values.RowId(18, 1, 240 + number // 64, number % 64)),
        "SQL_REDO": f"""update "SYS"."OBJ$" set "STATUS" = '1' where "OBJ#" = '{number}'""",
    }
    records = [Record(Operation.INTERNAL), Record(Operation.DDL, given=statement)]
    session.begin().log([*records, Record(Operation.UPDATE, given=bookkeeping)])


def _new_object(reader: Reader, session: Session, privilege: str) -> tuple[Any, ...]:
    """The fields of a SchemaObject."""
    database, container = session.database, session.container
    owner, name = reader.qualified(session.schema)
    container.require(session.user, privilege if owner == session.user else "CREATE ANY TABLE")
    if owner not in container.users:
        raise ora(1918, owner)
    return owner, name, next(database.object_ids), database.now(), database.now()


def _require_free(target: SchemaObject, session: Session) -> None:
    if (target.owner, target.name) in session.container.objects:
        raise ora(955)


def _existing_table(reader: Reader, session: Session, verb: str) -> Table:
    table = session.container.table(*reader.qualified(session.schema))
    session.container.demand(session.user, verb, table)
    for transaction in session.database.transactions:
        if any(change.table is table for change in transaction.changes):
            raise ora(54)
    return table


@contextmanager
def _all_or_nothing(table: Table) -> Iterator[None]:
    """Clauses take effect as they are read, so a failure must put the definition back."""
    parts: list[Any] = [table, *table.columns, *table.constraints]
    saved = [
        {name: list(value) if isinstance(value, list) else value for name, value in vars(p).items()}
        for p in parts
    ]
    try:
        yield
    except OraError:
        for part, attributes in zip(parts, saved, strict=True):
            vars(part).update(attributes)
        raise


def _create_table(reader: Reader, session: Session, temporary: bool = False) -> None:
    table = Table(*_new_object(reader, session, "CREATE TABLE"))
    table.temporary = temporary
    _require_free(table, session)
    definer, rows = Definer(reader, table, session), []
    if reader.sees("("):
        reader.bracketed(definer.element)
    definer.table_options()
    if not table.columns:
        reader.expect("AS")
        query = queries.compile_query(parse(reader.text_until()), definer.statement)
        for column in query.columns:
            definer.add_column(TableColumn(replace(column, nullable=True)))
        rows = list(query.rows())
    reader.finish()
    key, object_id = table.primary_key(), table.object_id
    if table.index_organized:
        if not key or not key.index:
            raise ora(25175)
        object_id = key.index.object_id
        if key.generated_name:
            key.name = key.index.name = f"SYS_IOT_TOP_{table.object_id}"
    table.segments = table.segments or [Segment(object_id, object_id)]
    table.definition_scn = session.database.scn + 1
    session.container.objects[table.owner, table.name] = table
    _log(session, reader.sql, table)
    writer = dml.Writer(table, definer.statement)
    writer.logged = table.logging or session.database.force_logging
    for row in rows:
        writer.insert(dict(zip(table.columns, row, strict=True)))


def _alter_table(reader: Reader, session: Session) -> None:
    table = _existing_table(reader, session, "ALTER")
    name = table.name
    with _all_or_nothing(table):
        Alterer(reader, table, session).clauses()
    _log(session, reader.sql, table, name=name)


def _rename(reader: Reader, session: Session) -> None:
    table = _existing_table(reader, session, "ALTER")
    reader.expect("TO")
    old, new = table.name, reader.name()
    reader.finish()
    Alterer(reader, table, session).rename(new)
    _log(session, reader.sql, table, name=old)


def _truncate(reader: Reader, session: Session) -> None:
    table = _existing_table(reader, session, "DROP")
    reader.accept("DROP STORAGE", "REUSE STORAGE")
    reader.finish()
    Alterer(reader, table, session).truncate(table.segments)
    _log(session, reader.sql, table)


def _drop_table(reader: Reader, session: Session) -> None:
    table, container = _existing_table(reader, session, "DROP"), session.container
    cascade, purge = reader.accept("CASCADE CONSTRAINTS"), reader.accept("PURGE")
    reader.finish()
    for child, reference in list(constraints.references_to(table, container)):
        if child is not table and not cascade:
            raise ora(2449)
        child.constraints.remove(reference)
    table.constraints = [each for each in table.constraints if each.kind != "R"]
    name = table.name
    if purge or table.temporary:
        table.purged = True
        del container.objects[table.owner, name]
        _log(session, reader.sql, table)
        return
    binned = f"BIN${base64.b64encode(table.object_id.to_bytes(16, 'little')).decode()}$0"
    table.dropped = True
    Alterer(reader, table, session).rename(binned)
    renaming = f'ALTER TABLE "{table.owner}"."{name}" RENAME TO "{binned}"'
    _log(session, renaming, table, name=name, depth=1)
    _log(session, f'{reader.sql} AS "{binned}"', table, name=name)


def _purge_recycle_bin(reader: Reader, session: Session) -> None:
    reader.finish()
    for table in session.container.tables():
        if table.dropped and (table.owner == session.user or "DBA_" in reader.sql.upper()):
            table.purged = True
            del session.container.objects[table.owner, table.name]
            _log(session, f'drop table "{table.owner}"."{table.name}" purge', table, depth=1)


def _create_index(reader: Reader, session: Session, unique: bool = False) -> None:
    owner, name = reader.qualified(session.schema)
    reader.expect("ON")
    table = _existing_table(reader, session, "ALTER")
    definer = Definer(reader, table, session)

    def part() -> TableColumn:
        if reader.peek(1).is_(",", ")", "ASC"):
            column = table.column(reader.name())
            reader.accept("ASC")
            return column
        # Oracle indexes an expression, or a descending column, through a hidden virtual one.
        definition = values.UNTYPED.named(f"SYS_NC{len(table.columns) + 1:05d}$")
        text = reader.text_until(",", "DESC")
        reader.accept("DESC")
        definer.add_column(TableColumn(definition, default=text, virtual=True, internal=True))
        return table.columns[-1]

    with _all_or_nothing(table):
        index = definer.add_index(name, reader.bracketed(part), unique)
        reader.accept("LOCAL", "ONLINE")
        reader.finish()
        if unique:
            definer.enforce(Constraint(name, "I", index.columns))
    table.last_ddl = now = session.database.now()
    _log(session, reader.sql, SchemaObject(owner, name, index.object_id, now, now), "INDEX")


def _drop_index(reader: Reader, session: Session) -> None:
    owner, name = reader.qualified(session.schema)
    reader.finish()
    for table in session.container.tables():
        for index in table.indexes:
            if (table.owner, index.name) == (owner, name):
                session.container.demand(session.user, "ALTER", table)
                table.indexes.remove(index)
                rules = table.constraints
                table.constraints = [c for c in rules if (c.kind, c.name) != ("I", name)]
                gone = SchemaObject(owner, name, index.object_id, table.created, table.created)
                _log(session, reader.sql, gone, "INDEX")
                return
    raise ora(1418)


def _create_view(reader: Reader, session: Session, may_replace: bool = False) -> None:
    view = View(*_new_object(reader, session, "CREATE VIEW"))
    if not (
        may_replace and isinstance(session.container.objects.get((view.owner, view.name)), View)
    ):
        _require_free(view, session)
    view.column_names = reader.bracketed(reader.name) if reader.sees("(") else []
    reader.expect("AS")
    view.text = reader.text_until("WITH READ ONLY")
    reader.accept("WITH READ ONLY")
    reader.finish()
    fields = relations.view_relation(view, session.statement()).fields
    view.columns = [TableColumn(field.column) for field in fields]
    session.container.objects[view.owner, view.name] = view
    _log(session, reader.sql, view, "VIEW")


def _drop_view(reader: Reader, session: Session) -> None:
    view = session.container.objects.get(reader.qualified(session.schema))
    reader.finish()
    if not isinstance(view, View):
        raise ora(942)
    session.container.demand(session.user, "DROP", view)
    del session.container.objects[view.owner, view.name]
    _log(session, reader.sql, view, "VIEW")


def _create_sequence(reader: Reader, session: Session) -> None:
    sequence = SchemaObject(*_new_object(reader, session, "CREATE SEQUENCE"))
    numbers = read_sequence(reader)
    reader.finish()
    session.container.sequences[sequence.owner, sequence.name] = numbers
    _log(session, reader.sql, sequence, "SEQUENCE")


def _comment(reader: Reader, session: Session) -> None:
    on_column = reader.expect("TABLE", "COLUMN") == "COLUMN"
    path = [reader.name()]
    while reader.accept("."):
        path.append(reader.name())
    column = path.pop() if on_column else None
    owner, name = [session.schema, *path][-2:]
    target = session.container.objects.get((owner, name))
    if not isinstance(target, Table | View):
        raise ora(942)
    session.container.demand(session.user, "COMMENT", target)
    reader.expect("IS")
    text = reader.string() or None
    reader.finish()
    subjects: list[Any] = (
        [each for each in target.columns if each.name == column] if column else [target]
    )
    if not subjects:
        raise ora(904, column)
    subjects[0].comment = text
    _log(session, reader.sql, target)


_STATEMENTS: dict[str, Callable[[Reader, Session], None]] = {
    "CREATE TABLE": _create_table,
    "CREATE GLOBAL TEMPORARY TABLE": partial(_create_table, temporary=True),
    "ALTER TABLE": _alter_table,
    "RENAME": _rename,
    "TRUNCATE TABLE": _truncate,
    "DROP TABLE": _drop_table,
    "PURGE RECYCLEBIN": _purge_recycle_bin,
    "PURGE DBA_RECYCLEBIN": _purge_recycle_bin,
    "CREATE INDEX": _create_index,
    "CREATE UNIQUE INDEX": partial(_create_index, unique=True),
    "DROP INDEX": _drop_index,
    "CREATE VIEW": _create_view,
    "CREATE OR REPLACE VIEW": partial(_create_view, may_replace=True),
    "DROP VIEW": _drop_view,
    "CREATE SEQUENCE": _create_sequence,
    "COMMENT ON": _comment,
}
