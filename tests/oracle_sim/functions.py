"""Oracle's built-in functions."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from dataclasses import replace
from decimal import ROUND_CEILING, ROUND_DOWN, ROUND_FLOOR, Decimal
from functools import partial
from typing import TYPE_CHECKING, Any

from tests.oracle_sim import formats, values
from tests.oracle_sim.conversion import comparison_type, family, fit, from_hex, widest
from tests.oracle_sim.datatypes import read_type
from tests.oracle_sim.errors import ora
from tests.oracle_sim.formats import EXACT, Nls, number, rounded
from tests.oracle_sim.lexer import Reader
from tests.oracle_sim.operators import concatenation, refuse_longs, strict, text_type
from tests.oracle_sim.scopes import Expression, Statement, constant, derived
from tests.oracle_sim.storage_formats import stored
from tests.oracle_sim.values import Column, DaysSeconds, Moment, Row, RowId, YearsMonths, plain_type

if TYPE_CHECKING:
    from tests.oracle_sim.session import Session

Arguments = list[Expression]
Build = Callable[[Arguments, Statement], Expression]

# How `_simple` spells the types of parameters. "i" is a number cut to a Python int.
_PARAMETERS = {
    "s": values.VARCHAR,
    "n": values.NUMBER,
    "i": values.NUMBER,
    "r": values.ROWID,
    "b": values.RAW,
    "t": plain_type("TIMESTAMP"),
    "z": plain_type(values.TIMESTAMP_TZ),
    "x": plain_type("XMLTYPE"),
}
_SECONDS = {"DAY": 86400, "HOUR": 3600, "MINUTE": 60, "SECOND": 1}


def call(name: str, arguments: Arguments, statement: Statement) -> Expression:
    if name not in _FUNCTIONS:
        raise ora(904, f'"{name}"')
    fewest, most, build = _FUNCTIONS[name]
    if not fewest <= len(arguments) <= most:
        raise ora(909, name)
    refuse_longs(arguments)
    return build(arguments, statement)


def without_brackets(name: str, session: Session) -> Expression | None:
    database = session.database
    now, zoned = database.now(), replace(plain_type(values.TIMESTAMP_TZ), scale=6)
    local = now.in_zone(session.nls.zone)
    known = {
        "SYSDATE": (replace(now, nanosecond=0, offset=None), values.DATE),
        "SYSTIMESTAMP": (now, zoned),
        "CURRENT_DATE": (replace(local, nanosecond=0, offset=None), values.DATE),
        "CURRENT_TIMESTAMP": (local, zoned),
        "LOCALTIMESTAMP": (replace(local, offset=None), replace(zoned, type="TIMESTAMP", size=11)),
        "DBTIMEZONE": (formats.zone_text(database.dbtimezone), values.VARCHAR),
        "SESSIONTIMEZONE": (formats.zone_text(session.nls.zone), values.VARCHAR),
        "USER": (session.user, values.VARCHAR),
        "TRUE": (True, plain_type("BOOLEAN")),
        "FALSE": (False, plain_type("BOOLEAN")),
        "BINARY_FLOAT_NAN": (math.nan, plain_type("BINARY_FLOAT")),
        "BINARY_FLOAT_INFINITY": (math.inf, plain_type("BINARY_FLOAT")),
        "BINARY_DOUBLE_NAN": (math.nan, plain_type("BINARY_DOUBLE")),
        "BINARY_DOUBLE_INFINITY": (math.inf, plain_type("BINARY_DOUBLE")),
    }
    return constant(*known[name]) if name in known else None


def _simple(signature: str, result: str, compute: Callable[..., Any]) -> tuple[int, int, Build]:
    """Parameters after a "?" are optional. The result "text" is of the first argument's kind."""
    letters = signature.replace("?", "")

    def build(arguments: Arguments, statement: Statement) -> Expression:
        operands = [
            statement.cast(argument, _PARAMETERS[letter]).then(int if letter == "i" else None)
            for argument, letter in zip(arguments, letters, strict=False)
        ]
        kind = text_type(arguments[:1]) if result == "text" else plain_type(result)
        return strict(compute, kind, operands)

    return len(signature.partition("?")[0]), len(letters), build


def _text_of(argument: Expression) -> str:
    """For the arguments that steer a conversion."""
    if not argument.constant or family(argument.type) != "CHAR":
        raise ora(3001, "a format that is not constant text")
    return argument.evaluate(()) or ""


def _nls(arguments: Arguments, statement: Statement) -> Nls:
    nls = statement.session.nls
    if len(arguments) < 3:
        return nls
    setting = _text_of(arguments[2]).upper()
    if match := re.fullmatch(r" *NLS_NUMERIC_CHARACTERS *= *'(..)' *", setting):
        return replace(nls, numeric_characters=match[1])
    if re.fullmatch(
        r" *NLS_(DATE_LANGUAGE|CALENDAR) *= *'?(AMERICAN|ENGLISH|GREGORIAN)'?", setting
    ):
        return nls
    raise ora(3001, setting)


def _to_char(result: Column, arguments: Arguments, statement: Statement) -> Expression:
    subject = arguments[0]
    if len(arguments) == 1:
        return statement.cast(subject, result).then(lambda text: text or None)
    mask, nls = _text_of(arguments[1]), _nls(arguments, statement)
    if family(subject.type) != "DATE":
        subject = statement.cast(subject, values.NUMBER)
        return subject.then(lambda value: formats.masked_number_text(value, mask, nls), result)
    column = subject.type
    if column.type == values.TIMESTAMP_LTZ:
        subject = subject.then(lambda value: value.in_zone(nls.zone))
    return subject.then(lambda value: formats.moment_text(value, column, mask, nls), result)


def _to_number(arguments: Arguments, statement: Statement) -> Expression:
    if len(arguments) == 1:
        return statement.cast(arguments[0], values.NUMBER)
    mask, nls = _text_of(arguments[1]).upper(), _nls(arguments, statement)
    if not re.fullmatch(r"(FM)?(0*X+|S?[09]*([.D][09]*)?)", mask):
        raise ora(1481, mask)

    def parse(text: str) -> Decimal:
        if "X" not in mask:
            return number(formats.parse_number(text, Nls() if "." in mask else nls))
        if not re.fullmatch(f" *[0-9A-Fa-f]{{1,{len(mask.removeprefix('FM'))}}}", text):
            raise ora(1722)
        return Decimal(int(text, 16))

    return statement.cast(arguments[0], values.VARCHAR).then(parse, values.NUMBER)


def _to_moment(kind: str, arguments: Arguments, statement: Statement) -> Expression:
    nls = _nls(arguments, statement)
    mask = _text_of(arguments[1]) if len(arguments) > 1 else nls.mask(kind)
    text = statement.cast(arguments[0], values.VARCHAR)
    return text.then(lambda value: formats.parse_moment(value, kind, mask, nls), plain_type(kind))


def _to(kind: str) -> tuple[int, int, Build]:
    return 1, 1, lambda arguments, statement: statement.cast(arguments[0], plain_type(kind))


def _cast(arguments: Arguments, statement: Statement) -> Expression:
    reader, database = Reader(_text_of(arguments[1])), statement.session.database
    target = read_type(reader, database.longest_string)
    reader.finish()
    if target.type in values.LOBS | values.LONGS:
        raise ora(932, "-", target.type)
    result = statement.cast(arguments[0], target)
    if target.type in values.STRINGS:
        result = result.then(lambda text: text[: target.characters or target.size])
    return result.then(lambda value: fit(value, target, database.codec))


def _serialize(arguments: Arguments, statement: Statement) -> Expression:
    if arguments[0].type.type != "XMLTYPE":
        raise ora(932, "XMLTYPE", arguments[0].type.type)
    reader = Reader(_text_of(arguments[1]) if len(arguments) > 1 else "CLOB")
    target = read_type(reader)
    reader.accept("NO INDENT")
    reader.finish()
    return arguments[0].then(str.encode if target.type == "BLOB" else None, target)


def _first_known(result: Column, arguments: Arguments, statement: Statement) -> Expression:
    readers = [statement.cast(argument, result).evaluate for argument in arguments]
    return derived(
        lambda row: next((value for read in readers if (value := read(row)) is not None), None),
        result,
        arguments,
    )


def _led_by(arguments: Arguments) -> Column:
    """NVL, DECODE and GREATEST convert to the type of their first value, with room for any."""
    first = arguments[0].type
    if first.type == "NULL" or first.type in values.STRINGS:
        return text_type(arguments[:1])
    return widest([each.type for each in arguments if family(each.type) == family(first)])


def _nvl(arguments: Arguments, statement: Statement) -> Expression:
    typed = [argument for argument in arguments if argument.type.type != "NULL"]
    return _first_known(_led_by(typed or arguments), arguments, statement)


def _coalesce(arguments: Arguments, statement: Statement) -> Expression:
    return _first_known(widest([argument.type for argument in arguments]), arguments, statement)


def _nvl2(arguments: Arguments, statement: Statement) -> Expression:
    result, test = _led_by(arguments[1:]), arguments[0].evaluate
    known, unknown = (statement.cast(argument, result).evaluate for argument in arguments[1:])
    return derived(lambda row: (unknown if test(row) is None else known)(row), result, arguments)


def _decode(arguments: Arguments, statement: Statement) -> Expression:
    subject, *rest = arguments
    default = rest.pop() if len(rest) % 2 else constant(None, values.UNTYPED)
    result, common = _led_by([*rest[1::2], default]), _led_by(rest[::2])
    probe, *searches = (statement.key(statement.cast(e, common)) for e in [subject, *rest[::2]])
    outcomes = [statement.cast(outcome, result) for outcome in [*rest[1::2], default]]

    def evaluate(row: Row) -> Any:
        value = probe.evaluate(row)
        found = (i for i, search in enumerate(searches) if search.evaluate(row) == value)
        return outcomes[next(found, -1)].evaluate(row)

    return derived(evaluate, result, arguments)


def _nullif(arguments: Arguments, statement: Statement) -> Expression:
    left, right = arguments
    a, b = statement.key(left, right.type).evaluate, statement.key(right, left.type).evaluate
    result = widest([left.type])
    return derived(lambda row: None if a(row) == b(row) else left.evaluate(row), result, arguments)


def _extreme(pick: Callable[..., Any], arguments: Arguments, statement: Statement) -> Expression:
    result = _led_by(arguments)
    comparison_type(result, result)
    key = Moment.instant if family(result) == "DATE" else None
    operands = [statement.cast(argument, result) for argument in arguments]
    return strict(lambda *found: pick(found, key=key), result, operands)


def _length(in_bytes: bool, arguments: Arguments, statement: Statement) -> Expression:
    subject, charset = arguments[0], statement.session.database.charset
    if subject.type.type != "BLOB":
        subject = statement.cast(subject, text_type(arguments))
    if in_bytes and subject.type.type in ("CLOB", "NCLOB") and charset == "AL32UTF8":
        raise ora(932, "CHAR", subject.type.type)
    measured = (
        subject.then(lambda text: stored(text, subject.type, charset)) if in_bytes else subject
    )
    return measured.then(len, values.NUMBER)


def _trunc(arguments: Arguments, statement: Statement) -> Expression:
    if family(arguments[0].type) == "DATE" and len(arguments) == 1:
        day = statement.cast(arguments[0], values.DATE)
        return day.then(lambda value: Moment(value.year, value.month, value.day))
    cut = _simple("n?i", "NUMBER", lambda n, places=0: number(rounded(n, places, ROUND_DOWN)))
    return cut[2](arguments, statement)


def _extract(arguments: Arguments, statement: Statement) -> Expression:
    unit, subject = _text_of(arguments[0]).lower(), arguments[1]
    if unit not in ("year", "month", "day", "hour", "minute") or family(subject.type) != "DATE":
        raise ora(3001, f"EXTRACT {unit} from {subject.type.type}")
    return subject.then(
        lambda value: getattr(value if value.offset is None else value.in_zone(0), unit),
        values.NUMBER,
    )


def _utc(arguments: Arguments, statement: Statement) -> Expression:
    source = arguments[0].type
    if source.type not in values.MOMENTS - {"DATE"}:
        raise ora(932, "TIMESTAMP", source.type)
    return statement.cast(arguments[0], _PARAMETERS["z"]).then(
        lambda value: replace(value.in_zone(0), offset=None),
        Column("", "TIMESTAMP", scale=source.scale, size=11),
    )


def _context(arguments: Arguments, statement: Statement) -> Expression:
    session, database = statement.session, statement.session.database
    if _text_of(arguments[0]).upper() != "USERENV":
        return constant(None, values.VARCHAR)
    known = {
        "CON_NAME": session.container.name,
        "CON_ID": session.container.id,
        "CDB_NAME": database.name if database.cdb else "",
        "DB_NAME": session.container.name if session.container.id > 2 else database.name,
        "DB_UNIQUE_NAME": database.name,
        "DATABASE_ROLE": "PRIMARY",
        "SERVICE_NAME": session.service,
        "INSTANCE": session.thread,
        "INSTANCE_NAME": database.instance_name(session.thread),
        "SESSION_USER": session.user,
        "CURRENT_USER": session.user,
        "CURRENT_SCHEMA": session.schema,
        "SID": session.id,
        "ISDBA": "FALSE",
        "LANGUAGE": f"AMERICAN_AMERICA.{database.charset}",
        "NLS_DATE_FORMAT": session.nls.date_format,
    }
    name = _text_of(arguments[1]).upper()
    if name not in known:
        raise ora(2003, name)
    return constant(str(known[name]) or None, replace(values.VARCHAR, size=256))


def _scn_to_timestamp(arguments: Arguments, statement: Statement) -> Expression:
    scn, database = statement.cast(arguments[0], values.NUMBER), statement.session.database
    return scn.then(lambda n: replace(database.time_of(n), offset=None), _PARAMETERS["t"])


def _substr(text: Any, start: int, length: int | None = None) -> Any:
    first = max(start - 1, 0) if start >= 0 else len(text) + start
    return text[first:][: length if length is None else max(length, 0)] if first >= 0 else None


def _padding(text: str, length: int, pad: str) -> str:
    return (pad * length)[: max(length - len(text), 0)]


def _unistr(text: str) -> str:
    units = re.sub(
        r"\\(\\|[0-9A-Fa-f]{4})", lambda m: chr(int(m[1], 16)) if m[1][1:] else m[1], text
    )
    return units.encode("utf-16-be", "surrogatepass").decode("utf-16-be", "surrogatepass")


def _whole(how: str) -> tuple[int, int, Build]:
    return _simple("n", "NUMBER", lambda n: number(rounded(n, 0, how)))


_FUNCTIONS: dict[str, tuple[int, int, Build]] = {
    "TO_CHAR": (1, 3, partial(_to_char, values.VARCHAR)),
    "TO_NCHAR": (1, 3, partial(_to_char, values.NVARCHAR)),
    "TO_NUMBER": (1, 3, _to_number),
    "TO_DATE": (1, 3, partial(_to_moment, "DATE")),
    "TO_TIMESTAMP": (1, 3, partial(_to_moment, "TIMESTAMP")),
    "TO_TIMESTAMP_TZ": (1, 3, partial(_to_moment, values.TIMESTAMP_TZ)),
    "TO_YMINTERVAL": _to(values.INTERVAL_YM),
    "TO_DSINTERVAL": _to(values.INTERVAL_DS),
    "TO_BINARY_FLOAT": _to("BINARY_FLOAT"),
    "TO_BINARY_DOUBLE": _to("BINARY_DOUBLE"),
    "TO_CLOB": _to("CLOB"),
    "TO_NCLOB": _to("NCLOB"),
    "TO_BLOB": _to("BLOB"),
    "CHARTOROWID": _to("ROWID"),
    "XMLTYPE": _to("XMLTYPE"),
    "CAST": (2, 2, _cast),
    "XMLSERIALIZE": (1, 2, _serialize),
    "XMLTYPE.GETCLOBVAL": _simple("x", "CLOB", str),
    "XMLTYPE.GETSTRINGVAL": _simple("x", "VARCHAR2", str),
    "NVL": (2, 2, _nvl),
    "NVL2": (3, 3, _nvl2),
    "COALESCE": (2, 255, _coalesce),
    "NULLIF": (2, 2, _nullif),
    "DECODE": (3, 255, _decode),
    "GREATEST": (1, 255, partial(_extreme, max)),
    "LEAST": (1, 255, partial(_extreme, min)),
    "CONCAT": (2, 2, concatenation),
    "LENGTH": (1, 1, partial(_length, False)),
    "LENGTHB": (1, 1, partial(_length, True)),
    "DBMS_LOB.GETLENGTH": (1, 1, partial(_length, False)),
    "TRUNC": (1, 2, _trunc),
    "EXTRACT": (2, 2, _extract),
    "SYS_EXTRACT_UTC": (1, 1, _utc),
    "SYS_CONTEXT": (2, 2, _context),
    "SCN_TO_TIMESTAMP": (1, 1, _scn_to_timestamp),
    "EMPTY_CLOB": _simple("", "CLOB", str),
    "EMPTY_BLOB": _simple("", "BLOB", bytes),
    "BFILENAME": _simple("ss", "BFILE", lambda folder, name: f"{folder}/{name}"),
    "UPPER": _simple("s", "text", str.upper),
    "LOWER": _simple("s", "text", str.lower),
    "TRIM": _simple("s", "text", lambda text: text.strip(" ")),
    "LTRIM": _simple("s?s", "text", lambda text, these=" ": text.lstrip(these)),
    "RTRIM": _simple("s?s", "text", lambda text, these=" ": text.rstrip(these)),
    "SUBSTR": _simple("si?i", "text", _substr),
    "REPLACE": _simple("ss?s", "text", lambda text, old, new="": text.replace(old, new)),
    "RPAD": _simple("si?s", "text", lambda text, n, pad=" ": text[:n] + _padding(text, n, pad)),
    "LPAD": _simple("si?s", "text", lambda text, n, pad=" ": _padding(text, n, pad) + text[:n]),
    "INSTR": _simple("ss", "NUMBER", lambda text, part: text.find(part) + 1),
    "CHR": _simple("i", "VARCHAR2", chr),
    "UNISTR": _simple("s", "NVARCHAR2", _unistr),
    "HEXTORAW": _simple("s", "RAW", from_hex),
    "RAWTOHEX": _simple("b", "VARCHAR2", lambda raw: raw.hex().upper()),
    "ROWIDTOCHAR": _simple("r", "VARCHAR2", str),
    "DBMS_ROWID.ROWID_CREATE": _simple("iiiii", "ROWID", lambda _, *fields: RowId(*fields)),
    "DBMS_ROWID.ROWID_OBJECT": _simple("r", "NUMBER", lambda rowid: rowid.data_object),
    "DBMS_ROWID.ROWID_RELATIVE_FNO": _simple("r", "NUMBER", lambda rowid: rowid.file),
    "DBMS_ROWID.ROWID_BLOCK_NUMBER": _simple("r", "NUMBER", lambda rowid: rowid.block),
    "ABS": _simple("n", "NUMBER", lambda n: Decimal(n).copy_abs()),
    "SIGN": _simple("n", "NUMBER", lambda n: (n > 0) - (n < 0)),
    "MOD": _simple("nn", "NUMBER", lambda a, b: number(EXACT.remainder(a, b)) if b else a),
    "POWER": _simple("nn", "NUMBER", lambda a, b: number(EXACT.power(a, b))),
    "BITAND": _simple("ii", "NUMBER", lambda a, b: a & b),
    "ROUND": _simple("n?i", "NUMBER", lambda n, places=0: number(rounded(n, places))),
    "FLOOR": _whole(ROUND_FLOOR),
    "CEIL": _whole(ROUND_CEILING),
    "FROM_TZ": _simple(
        "ts", values.TIMESTAMP_TZ, lambda at, zone: replace(at, offset=formats.parse_zone(zone, at))
    ),
    "NUMTOYMINTERVAL": _simple(
        "is", values.INTERVAL_YM, lambda n, unit: YearsMonths.of(n * 12 ** (unit.upper() == "YEAR"))
    ),
    "NUMTODSINTERVAL": _simple(
        "ns",
        values.INTERVAL_DS,
        lambda n, unit: DaysSeconds.of(int(n * _SECONDS[unit.upper()] * values.SECOND)),
    ),
}
