"""Spells a row's redo record as SQL_REDO, under the mining session's NLS settings."""

import re
from dataclasses import dataclass

from tests.oracle_sim import values
from tests.oracle_sim.conversion import to_text
from tests.oracle_sim.formats import Nls
from tests.oracle_sim.instance import Instance
from tests.oracle_sim.redo import Cell, Operation, Record
from tests.oracle_sim.row_redo import EMPTY_STRING, is_extended
from tests.oracle_sim.storage_formats import stored

_CONSTRUCTORS = {
    "TIMESTAMP": "TO_TIMESTAMP",
    values.TIMESTAMP_TZ: "TO_TIMESTAMP_TZ",
    values.TIMESTAMP_LTZ: "TO_TIMESTAMP_TZ",
    values.INTERVAL_YM: "TO_YMINTERVAL",
    values.INTERVAL_DS: "TO_DSINTERVAL",
}
_LOB_SUFFIXES = {"CLOB": "c", "BLOB": "b", "NCLOB": "nc"}
_LOB_DECLARATIONS = (
    "DECLARE\n loc_c CLOB;\n buf_c VARCHAR2(32767);\n loc_b BLOB;\n buf_b RAW(32767);\n"
    " loc_nc NCLOB;\n buf_nc NVARCHAR2(32767);\n e_len NUMBER;\nBEGIN\n"
)
_UNISTR_LENGTH = 800


def _quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _escaped(match: re.Match[str]) -> str:
    units = match.group().encode("utf-16-be", "surrogatepass").hex("\\", 2).upper()
    return "\\" + ("\\" if match.group() == "\\" else units)


def _unistr(text: str) -> str:
    pieces = (text[at : at + _UNISTR_LENGTH] for at in range(0, len(text), _UNISTR_LENGTH))
    escaped = (re.sub(r"[^\x00-\x5b\x5d-\x7f]", _escaped, piece) for piece in pieces)
    return " || ".join(f"UNISTR({_quoted(piece)})" for piece in escaped)


@dataclass
class Speller:
    """`target` is the table's quoted name. Without `named` the dictionary is of no use."""

    database: Instance
    nls: Nls
    record: Record
    target: str
    named: bool
    with_rowid: bool

    def text(self) -> str | None:
        record, alias = self.record, " a" if self.database.table_alias else ""
        prefix = "a." if alias else ""
        match record.operation:
            case Operation.INSERT:
                names = ",".join(map(self._name, record.sets))
                literals = ",".join(map(self._literal, record.sets))
                return f"insert into {self.target}({names}) values ({literals})"
            case Operation.UPDATE:
                sets = (f"{prefix}{self._name(c)} = {self._literal(c)}" for c in record.sets)
                return f"update {self.target}{alias} set {', '.join(sets)}{self._where(prefix)}"
            case Operation.DELETE:
                return f"delete from {self.target}{alias}{self._where(prefix)}"
            case Operation.UNSUPPORTED:
                return "Unsupported"
            case Operation.INTERNAL:
                return None
            case Operation.XML_BEGIN | Operation.XML_WRITE | Operation.XML_END:
                return self._in_pieces("XML DOC", "XML_REDO")
            case Operation.STRING_BEGIN:
                name = self._name(self.record.sets[0])
                update = f"update {self.target} a set a.{name} = :DATA{self._where('a.')};"
                quoted = update.replace("'", "''")
                return f"DECLARE\n TempLob CLOB;\n Stmt CLOB;\nBEGIN\n Stmt := '{quoted}';"
            case Operation.STRING_WRITE | Operation.STRING_END:
                # No capture shows the text of these rows, so they follow those of XML.
                return self._in_pieces("32K", "32K_REDO")
        return self._lob_block()

    def _name(self, cell: Cell) -> str:
        return f'"{cell.column.name}"' if self.named else f'"COL {cell.number}"'

    def _literal(self, cell: Cell) -> str:
        database, (_, column, value) = self.database, cell
        kind = column.type
        if value is None:
            return "NULL"
        if value is EMPTY_STRING:
            return "'LM_EMPTY_STRING'"
        if value in ("", b""):
            return "EMPTY_BLOB()" if kind == "BLOB" else "EMPTY_CLOB()"
        if not self.named or kind in values.BINARIES:
            raw = stored(value, column, database.charset, database.dbtimezone)
            return f"HEXTORAW('{raw.hex()}')"
        if kind == "UROWID":
            return "Unsupported Type"
        if kind in ("NCHAR", "NVARCHAR2") or (kind == "NCLOB" and not value.isascii()):
            return _unistr(value)
        text = to_text(value, column, self.nls)
        if kind == "DATE":
            return f"TO_DATE('{text}', '{self.nls.date_format}')"
        if kind in _CONSTRUCTORS:
            return f"{_CONSTRUCTORS[kind]}('{text}')"
        return f"'{text}'" if database.undoubled_quotes and is_extended(column) else _quoted(text)

    def _where(self, prefix: str = "") -> str:
        record = self.record
        tests = [
            f"{self._name(cell)} {'IS NULL' if cell.value is None else '= ' + self._literal(cell)}"
            for cell in record.where
        ]
        undoes_insert = record.rollback and record.operation == Operation.DELETE
        if undoes_insert or (self.with_rowid and not record.placeholder):
            tests.append(f"ROWID = '{record.rowid}'")
        return " where " + " and ".join(prefix + test for test in tests) if tests else ""

    def _in_pieces(self, label: str, variable: str) -> str:
        cell = self.record.sets[0]
        if self.record.operation == Operation.XML_BEGIN:
            return f"{label} BEGIN:  select {self._name(cell)} from {self.target}{self._where()}"
        if cell.value is None:
            return f"{label} END"
        return f"{variable} := {self._literal(cell)}\n amount: {len(cell.value)}"

    def _lob_block(self) -> str | None:
        """From 23ai each row has the whole block. Before, the locator's row has its head."""
        record, cell = self.record, self.record.sets[0]
        suffix, offset = _LOB_SUFFIXES[cell.column.type], record.lob_offset
        head = f"{_LOB_DECLARATIONS} select {self._name(cell)} into loc_{suffix}"
        head += f" from {self.target}{self._where()} for update;\n"
        whole = self.database.release >= (23,)
        if record.operation == Operation.SEL_LOB_LOCATOR:
            return None if whole else head
        if record.operation == Operation.LOB_WRITE:
            body = f" buf_{suffix} := {self._literal(cell)};\n"
            body += f" dbms_lob.write(loc_{suffix}, {len(cell.value)}, {offset}, buf_{suffix});\n"
        elif record.operation == Operation.LOB_TRIM:
            body = f" dbms_lob.trim(loc_{suffix}, {cell.value});\n"
        else:
            body = f" e_len := {cell.value};\n dbms_lob.erase(loc_{suffix}, e_len, {offset});\n"
        return f"{head}{body}END;" if whole else body
