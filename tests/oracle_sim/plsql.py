"""Anonymous blocks: SQL statements, and calls to DBMS_LOGMNR, DBMS_LOB and DBMS_STATS."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from tests.oracle_sim import dml, expressions, logminer, values
from tests.oracle_sim.conversion import converter
from tests.oracle_sim.datatypes import read_type
from tests.oracle_sim.errors import ora
from tests.oracle_sim.grammar import parse_expression
from tests.oracle_sim.lexer import END, Reader
from tests.oracle_sim.redo import Operation, Record
from tests.oracle_sim.row_redo import RowRedo
from tests.oracle_sim.scopes import Expression, Scope, Statement
from tests.oracle_sim.tables import Table, TableColumn
from tests.oracle_sim.values import Row, RowId

# "#" marks an integer, and "@" a LOB variable. Parameters after "?" are optional.
_SIGNATURES = {
    "DBMS_LOGMNR.ADD_LOGFILE": "LOGFILENAME ? #OPTIONS",
    "DBMS_LOGMNR.REMOVE_LOGFILE": "LOGFILENAME",
    "DBMS_LOGMNR.START_LOGMNR": "? #STARTSCN #ENDSCN STARTTIME ENDTIME DICTFILENAME #OPTIONS",
    "DBMS_LOGMNR.END_LOGMNR": "",
    "DBMS_LOB.WRITE": "@LOB_LOC #AMOUNT #OFFSET BUFFER",
    "DBMS_LOB.WRITEAPPEND": "@LOB_LOC #AMOUNT BUFFER",
    "DBMS_LOB.TRIM": "@LOB_LOC #NEWLEN",
    "DBMS_LOB.ERASE": "@LOB_LOC #AMOUNT ? #OFFSET",
    "DBMS_STATS.GATHER_TABLE_STATS": "OWNNAME TABNAME",
}
_SQL = "INSERT", "UPDATE", "DELETE", "COMMIT", "ROLLBACK", "SAVEPOINT"
_CONSTANT = re.compile(r"'[^']*'|(?:\bSYS\s*\.\s*)?\bDBMS_LOGMNR\s*\.\s*(\w+)", re.IGNORECASE)


@dataclass
class _Block:
    statement: Statement
    locators: dict[str, tuple[Table, TableColumn, RowId] | None] = field(default_factory=dict)


def run(reader: Reader, statement: Statement) -> None:
    """Like Oracle, it compiles the whole block before it runs any of it."""
    block = _Block(statement)
    if reader.accept("CALL"):
        steps = [_call(reader, block)]
    else:
        if reader.accept("DECLARE"):
            while not reader.sees("BEGIN"):
                block.locators[reader.name()] = None
                if read_type(reader).type not in values.LOBS or not reader.accept(";"):
                    raise ora(6550, "only LOB variables are simulated")
        reader.expect("BEGIN")
        steps = []
        while not reader.accept("END ;"):
            if reader.peek() is END or reader.sees("END"):
                raise ora(6550, 'PLS-00103: Encountered the symbol "end-of-file"')
            steps.append(_step(reader, block))
            if not reader.accept(";"):
                raise ora(6550, f'PLS-00103: Encountered the symbol "{reader.peek().text}"')
    reader.finish()
    for step in steps:
        step()


def _step(reader: Reader, block: _Block) -> Callable[[], object]:
    session, binds = block.statement.session, block.statement.binds
    if reader.accept("NULL"):
        return lambda: None
    if reader.sees(*_SQL):
        sql = reader.text_until(";")
        return lambda: session.run(sql, binds)
    if not reader.accept("SELECT"):
        return _call(reader, block)
    column = reader.name()
    reader.expect("INTO")
    variable = reader.name()
    reader.expect("FROM")
    owner, name = reader.qualified(session.schema)
    where = reader.text_until("FOR UPDATE", ";")
    reader.expect("FOR UPDATE")

    def select_locator() -> None:
        rows = list(session.run(f'SELECT ROWID FROM "{owner}"."{name}" {where}', binds).rows)
        if len(rows) != 1:
            raise ora(1427 if rows else 1403)
        table = session.container.table(owner, name)
        block.locators[variable] = table, table.column(column), rows[0][0]

    return select_locator


def _call(reader: Reader, block: _Block) -> Callable[[], object]:
    session = block.statement.session
    reader.accept("SYS .")
    package, procedure = reader.qualified("")
    rights = {"EXECUTE_CATALOG_ROLE", "EXECUTE ON DBMS_LOGMNR"}
    barred = package == "DBMS_LOGMNR" and not rights & session.container.held_by(session.user)
    if barred or f"{package}.{procedure}" not in _SIGNATURES:
        raise ora(6550, f"PLS-00201: identifier '{package}.{procedure}' must be declared")
    arguments = _arguments(reader, _SIGNATURES[f"{package}.{procedure}"], block)
    if package == "DBMS_LOB":
        return lambda: _edit_lob(procedure, arguments, block)
    if package == "DBMS_STATS":
        table = session.container.table(arguments["OWNNAME"].upper(), arguments["TABNAME"].upper())
        return lambda: setattr(table, "counted_rows", len(table.latest_rows()))
    miner, given = session.miner, arguments.get
    if given("STARTTIME") or given("ENDTIME") or given("DICTFILENAME"):
        raise ora(3001, "mining by time or with a dictionary file")
    actions: dict[str, Callable[[], object]] = {
        "ADD_LOGFILE": lambda: miner.add_logfile(arguments["LOGFILENAME"], given("OPTIONS")),
        "REMOVE_LOGFILE": lambda: miner.remove_logfile(arguments["LOGFILENAME"]),
        "START_LOGMNR": lambda: miner.start(given("STARTSCN"), given("ENDSCN"), given("OPTIONS")),
        "END_LOGMNR": miner.end,
    }
    return actions[procedure]


def _arguments(reader: Reader, signature: str, block: _Block) -> dict[str, Any]:
    kinds = {word.lstrip("#@"): word[0] for word in signature.split() if word != "?"}
    wrong = ora(6550, "PLS-00306: wrong number or types of arguments")
    found: dict[str, Any] = {}

    def argument() -> None:
        name = list(kinds)[len(found)] if len(found) < len(kinds) else ""
        if reader.peek(1).is_("=>"):
            name = reader.name()
            reader.take()
        if name not in kinds or name in found:
            raise wrong
        if kinds[name] == "@":
            found[name] = reader.name()
            return
        value = _value(reader.text_until(","), block.statement)
        if kinds[name] == "#":
            value = value.then(converter(value.type, values.NUMBER, block.statement.session.nls))
        found[name] = value.then(int if kinds[name] == "#" else None).evaluate(())

    if not reader.accept("( )") and reader.sees("("):
        reader.bracketed(argument)
    if not {word.lstrip("#@") for word in signature.partition("?")[0].split()} <= found.keys():
        raise wrong
    return found


def _value(text: str, statement: Statement) -> Expression:
    def number(match: re.Match[str]) -> str:
        if match[1] and match[1].upper() not in logminer.CONSTANTS:
            raise ora(6550, f"PLS-00302: component '{match[1]}' must be declared")
        return str(logminer.CONSTANTS[match[1].upper()]) if match[1] else match[0]

    return expressions.value_of(parse_expression(_CONSTANT.sub(number, text)), Scope(statement))


def _edit_lob(procedure: str, arguments: dict[str, Any], block: _Block) -> None:
    if not (locator := block.locators.get(arguments["LOB_LOC"])):
        raise ora(22275)
    table, column, rowid = locator
    row: Row = table.rows[rowid][-1].row or ()
    if (old := row[column.slot]) is None:
        raise ora(22275)
    filler = b"\0" if isinstance(old, bytes) else " "
    amount = arguments.get("AMOUNT", 0)
    offset = len(old) + 1 if procedure == "WRITEAPPEND" else arguments.get("OFFSET", 1)
    data = arguments.get("BUFFER", filler * min(amount, len(old) - offset + 1))[:amount]
    new = old[: offset - 1].ljust(offset - 1, filler) + data + old[offset - 1 + len(data) :]
    if procedure == "TRIM":
        new = old[: arguments["NEWLEN"]]

    def records(redo: RowRedo) -> list[Record]:
        if procedure == "TRIM":
            return redo.lob_cut(Operation.LOB_TRIM, row, column, len(new))
        if procedure == "ERASE":
            return redo.lob_cut(Operation.LOB_ERASE, row, column, len(data), offset)
        return redo.lob_write(row, column, data, offset)

    writer = dml.Writer(table, block.statement)
    with writer.transaction.atomically():
        writer.edit_lob(row, column, new, records)
